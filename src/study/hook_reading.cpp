#include "study/hook_reading.hpp"

#include "extract/capture.hpp"
#include "extract/score.hpp"
#include "study/run_isolator.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// A hook's units are converted only to the spec's own, so that no study's units are needed.
double converted(const Quantity& quantity, const Objective& objective, const HookCall& call) {
    Reading reading{std::string(number_placeholder)};
    reading.unit = objective.value.text() == "reading" ? objective.unit : "";
    if (quantity.unit && reading.unit.empty()) {
        call.blame(fmt::format("it printed a number in {}; print it without a unit, or set "
                               "objective.unit to convert it",
                               quantity.unit->text));
    }
    UnitConverter converter(reading, Prepared::of(reading.regex)->pattern, {});
    const auto number = converter.convert(quantity);
    if (!number) {
        call.blame(converter.mismatch(quantity));
    }
    return *number;
}

/// Libraries print banners, so only the last line counts.
double number_in(const std::string& output, const Objective& objective, const HookCall& call) {
    const Strings lines = split(trim(valid_utf8(output)), "\r\n");
    const std::string line = lines.empty() ? "" : lines.back();
    const LogValue value = read_capture(line, {{0, line.size()}, {0, line.size()}}, {});
    if (!value.is_number()) {
        call.blame(line.empty() ? "it printed nothing"
                                : fmt::format("its last line, '{}', is no number", excerpt(line)));
    }
    return converted(value.quantity, objective, call);
}

constexpr std::string_view culprit = "objective.exec: ";

Hook reader_of(const Spec& spec, const fs::path& log, const Json& input) {
    Hook hook = following_outputs(spec, input["trial"]["name"].text(), input["outputs"].texts());
    hook.words.push_back(fs::absolute(log).string());
    return hook;
}

} // namespace

Found read_with_hook(const Spec& spec, const fs::path& log, const Json& input, bool& hung) {
    int running = 0;
    HookCall call(reader_of(spec, log, input), input, spec.hook_timeout, running);
    try {
        return {1, number_in(call.wait(), spec.objective, call), {}, {}};
    } catch (const Error& error) {
        hung = call.has_hung();
        return {0, {}, std::string(culprit) + error.what(), {}};
    }
}

HookReading::HookReading(Workshop& shop, const RunLogs& logs, Json input,
                         const std::vector<LogFindings>& findings)
    : shop_(&shop), logs_(&logs), input_(std::move(input)) {
    std::vector<LogFindings> ordered = findings;
    order_logs(*shop.spec, ordered);
    for (const LogFindings& log : ordered) {
        if (left_.empty() || shop.spec->logs == LogChoice::automatic) {
            left_.insert(left_.begin(), log.stream);
        }
    }
}

bool HookReading::poll(std::vector<LogFindings>& findings) {
    for (; !left_.empty(); call_.reset()) {
        Found& found = std::ranges::find(findings, left_.back(), &LogFindings::stream)->objective;
        if (!call_) {
            call_.emplace(reader_of(*shop_->spec, logs_->path(left_.back()), input_), input_,
                          shop_->spec->hook_timeout, shop_->hooks_running);
        }
        try {
            const auto output = call_->poll();
            if (!output) {
                return false;
            }
            found.value = number_in(*output, shop_->spec->objective, *call_);
            found.readings = 1;
            left_.clear();
        } catch (const Error& error) {
            found.problem = std::string(culprit) + error.what();
            left_.resize(call_->has_hung() ? 0 : left_.size() - 1);
        }
    }
    return true;
}

} // namespace ztune
