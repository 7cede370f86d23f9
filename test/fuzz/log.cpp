// The input is a job's log. Its first byte chooses the objective, and the size of its pieces.
#include "metrics/objective.hpp"
#include "platform/registry.hpp"
#include "target.hpp"

#include <cmath>

namespace ztune {
namespace {

Spec spec_with(std::string_view reading) {
    return parse_spec({"/spec.yaml", fmt::format(R"(
job: {{local: {{command: '${{{{ v }}}}'}}}}
parameters: {{v: [1]}}
objective: {{direction: minimize, {}}}
metrics: {{m: {{regex: 'm=(\S+)', take: max}}}}
)",
                                                 reading)});
}

ObjectiveResult read(const Spec& spec, std::string_view log, std::size_t piece) {
    LogReader reader(spec);
    for (std::size_t at = 0; at < log.size(); at += piece) {
        reader.feed(log.substr(at, piece));
    }
    return evaluate_objective(spec, {}, {reader.finish()}, {});
}

} // namespace
} // namespace ztune

void ztune::fuzz(std::string_view input) {
    static const std::vector<Spec> specs{
        spec_with("regex: 'v={number}'"),
        spec_with("regex: 'v=([0-9.]+)', take: mean"),
        spec_with("regex: '([-0-9.,]+) s', take: median, skip: 1"),
        spec_with(R"(regex: 'v=\s*(?<value>\S+)\nend', multiline: true, take: harmonic_mean)"),
        spec_with(R"(regex: '\bv=\s*{number} s', stop_after: 3)"),
        spec_with("regex: '{number}it/s', take: mean, min_readings: 2"),
        spec_with(R"(regex: '(?<step>\d+).*?{number}', unit: ms)"),
    };
    if (input.empty()) {
        return;
    }
    const auto choice = static_cast<unsigned char>(input[0]);
    const Spec& spec = specs[choice % specs.size()];
    const std::string_view log = input.substr(1);
    unrefused("any log can be read", [&] {
        const ObjectiveResult whole = read(spec, log, input.size());
        const ObjectiveResult pieces = read(spec, log, 1 + (choice / specs.size()));
        insist(whole.value.has_value() != whole.failure.has_value(), "a value or a reason");
        insist(std::isfinite(whole.value.value_or(0)), "a value is finite");
        insist(whole.value == pieces.value && whole.metrics == pieces.metrics &&
                   whole.caveats == pieces.caveats,
               "the size of the pieces changes nothing");
    });
}
