#include "study/hooks/objective_hook.hpp"

#include "metrics/capture.hpp"
#include "metrics/objective.hpp"
#include "study/jobs/run_isolator.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// Converts a hook's value to `objective.unit`. The units of the study's other readings are not
/// used.
double convert_hook_value(const Quantity& quantity, const Objective& objective,
                          const HookCall& call) {
    MetricPattern reading{std::string(number_placeholder)};
    reading.unit = objective.value.text() == "reading" ? objective.unit : "";
    if (quantity.unit && reading.unit.empty()) {
        call.fail_with(fmt::format("it printed a number in {}; print it without a unit, or set "
                                   "objective.unit to convert it",
                                   quantity.unit->text));
    }
    UnitConverter converter(reading, CachedPattern::get(reading.regex)->pattern, {});
    const auto number = converter.convert(quantity);
    if (!number) {
        call.fail_with(converter.mismatch(quantity));
    }
    return *number;
}

/// Libraries print banners, so only the last line counts.
double parse_hook_output(const std::string& output, const Objective& objective,
                         const HookCall& call) {
    const Strings lines = split(trim(valid_utf8(output)), "\r\n");
    const std::string line = lines.empty() ? "" : lines.back();
    const LogValue value = read_capture(line, {{0, line.size()}, {0, line.size()}}, {});
    if (!value.is_number()) {
        call.fail_with(line.empty()
                           ? "it printed nothing"
                           : fmt::format("its last line, '{}', is not a number", excerpt(line)));
    }
    return convert_hook_value(value.quantity, objective, call);
}

constexpr std::string_view hook_error_prefix = "objective.exec: ";

Hook objective_hook_for(const Spec& spec, const fs::path& log, const Json& input) {
    Hook hook =
        hook_with_run_outputs(spec, input["trial"]["name"].text(), input["outputs"].texts());
    hook.argv.push_back(fs::absolute(log).string());
    return hook;
}

} // namespace

PatternResult run_objective_hook(const Spec& spec, const fs::path& log, const Json& input,
                                 bool& timed_out) {
    int running = 0;
    HookCall call(objective_hook_for(spec, log, input), input, spec.hook_timeout, running);
    try {
        return {1, parse_hook_output(call.wait(), spec.objective, call), {}, {}};
    } catch (const Error& error) {
        timed_out = call.timed_out();
        return {0, {}, std::string(hook_error_prefix) + error.what(), {}};
    }
}

ObjectiveHook::ObjectiveHook(StudyContext& context, const RunLogs& logs, Json input,
                             const std::vector<ParsedLog>& parsed_logs)
    : context_(&context), logs_(&logs), input_(std::move(input)) {
    std::vector<ParsedLog> ordered = parsed_logs;
    order_logs(*context.spec, ordered);
    for (const ParsedLog& log : ordered) {
        if (streams_left_.empty() || context.spec->logs == LogChoice::automatic) {
            streams_left_.insert(streams_left_.begin(), log.stream);
        }
    }
}

bool ObjectiveHook::poll(std::vector<ParsedLog>& parsed_logs) {
    for (; !streams_left_.empty(); call_.reset()) {
        PatternResult& found =
            std::ranges::find(parsed_logs, streams_left_.back(), &ParsedLog::stream)->objective;
        if (!call_) {
            call_.emplace(
                objective_hook_for(*context_->spec, logs_->path(streams_left_.back()), input_),
                input_, context_->spec->hook_timeout, context_->hooks_running);
        }
        try {
            const auto output = call_->poll();
            if (!output) {
                return false;
            }
            found.value = parse_hook_output(*output, context_->spec->objective, *call_);
            found.count = 1;
            streams_left_.clear();
        } catch (const Error& error) {
            found.problem = std::string(hook_error_prefix) + error.what();
            streams_left_.resize(call_->timed_out() ? 0 : streams_left_.size() - 1);
        }
    }
    return true;
}

} // namespace ztune
