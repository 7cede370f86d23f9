// The input is a spec's file.
#include "platform/registry.hpp"
#include "search/suggester.hpp"
#include "spec/fingerprint.hpp"
#include "target.hpp"
#include "util/unicode.hpp"

void ztune::fuzz(std::string_view input) {
    const Spec spec = parse_spec({"/spec.yaml", decode_text_file(input)});
    unrefused("a spec that is accepted can be used", [&] {
        const Json meaning = spec_fingerprint(spec);
        insist(Json::parse(meaning.dump()).is_object(), "its meaning is JSON");
        History history;
        for (int trial = 0; trial < 3; ++trial) {
            if (const auto point = suggest(spec, 1, history)) {
                const Point stored = Point::from_stored(Json::parse(point->to_stored().dump()));
                insist(stored.key() == point->key(), "a point is stored as it ran");
                insist(is_feasible(spec, *point), "a point is legal");
                history.emplace_back().point = *point;
            }
        }
        insist(!history.empty() || !spec.constraints.empty(), "its space has a point");
    });
}
