#include "search/search_helpers.hpp"

using namespace ztune;

TEST_CASE("with every sampler, a Suggester agrees with suggest however the outcomes change") {
    for (const std::string sampler : all_samplers) {
        const Spec spec = search_spec(
            "{a: [x, y, z], b: {type: int, low: 1, high: 4, when: {a: [x, z]}}, c: {type: int, "
            "low: 0, high: 4}}",
            sampler, "constraints: [b + c != 5]\nenqueue: [{a: z}, {a: y, c: 2}, {a: z}]");
        Random random(1, 0);
        Suggester suggester(spec, 7);
        History history;
        while (const auto point = suggester.ask()) {
            REQUIRE(point->key() == suggest(spec, 7, history).value_or(Point()).key());
            REQUIRE(point->key() == suggester.ask().value_or(Point()).key());
            history.emplace_back().point = *point;
            suggester.tell(suggester.trial_count(), history.back());
            for (int changes = 0; changes < 2; ++changes) {
                const std::size_t number = random.below(history.size());
                Observation& observation = history[number];
                observation.outcome = static_cast<Outcome>(random.below(6));
                observation.loss = scrambled_loss(observation.point);
                suggester.tell(number, {{}, observation.outcome, observation.loss, {}});
            }
        }
        CHECK(history.size() == 37);
        CHECK(distinct_points(history) == 37);
    }
}
