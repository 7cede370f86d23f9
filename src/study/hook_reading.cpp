#include "study/hook_reading.hpp"

#include "extract/capture.hpp"
#include "extract/score.hpp"
#include "util/log.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// Libraries print banners, so only the last line counts.
double number_in(const std::string& output, const HookCall& call) {
    const Strings lines = split(trim(valid_utf8(output)), "\r\n");
    const std::string line = lines.empty() ? "" : lines.back();
    const Capture capture = read_capture(line, {0, line.size()}, {0, line.size()});
    if (!capture.number) {
        call.blame(line.empty() ? "it printed nothing"
                                : fmt::format("its last line, '{}', is no number", excerpt(line)));
    }
    return *capture.number;
}

constexpr std::string_view culprit = "objective.exec: ";

Hook reader_of(const Spec& spec, const fs::path& log) {
    Hook hook = spec.objective.exec.value_or(Hook{});
    hook.words.push_back(fs::absolute(log).string());
    return hook;
}

/// Where a part of the log is gone, the message must stay.
bool lacks_only_its_reading(const Run& run) {
    const std::string message = run.failure.value_or(Failure{}).message;
    return run.failed_by(Reason::no_match) && run.has_log && contains(message, culprit) &&
           !contains(message, "gone for good");
}

Score score_with(const Spec& spec, const Trial& trial, const Run& run, double reading) {
    LogFindings log;
    log.objective.value = reading;
    for (const Metric& metric : spec.metrics) {
        const auto found = run.metrics.find(metric.name);
        log.metrics.emplace_back().value =
            found != run.metrics.end() ? found->second : std::nullopt;
    }
    return score(spec, trial.point, {log}, std::nullopt);
}

} // namespace

Found read_with_hook(const Spec& spec, const fs::path& log, const Json& input, bool& hung) {
    int running = 0;
    HookCall call(reader_of(spec, log), input, spec.hook_timeout, running);
    try {
        return {1, number_in(call.wait(), call), {}, {}};
    } catch (const Error& error) {
        hung = call.has_hung();
        return {0, {}, std::string(culprit) + error.what(), {}};
    }
}

void read_failures_again(const Spec& spec, Store& store, const std::string& study_id,
                         const fs::path& logs) {
    for (Trial& trial : spec.objective.exec ? store.trials(study_id) : std::vector<Trial>()) {
        for (Run& run : trial.runs) {
            if (!lacks_only_its_reading(run)) {
                continue;
            }
            bool hung = false;
            const auto reading = read_with_hook(spec, logs / log_file_name(trial.number, run),
                                                describe_run(trial, run), hung)
                                     .value;
            if (hung) {
                return; // it probably would for the others
            }
            run.value = reading ? score_with(spec, trial, run, *reading).value : std::nullopt;
            if (run.value) {
                run.state = State::complete;
                run.failure.reset();
                store.save_trials(study_id, {&trial});
                log_note(fmt::format("objective.exec now reads {} from the saved log of trial {}",
                                     *run.value, trial.number));
            }
        }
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
            call_.emplace(reader_of(*shop_->spec, logs_->path(left_.back())), input_,
                          shop_->spec->hook_timeout, shop_->hooks_running);
        }
        try {
            const auto output = call_->poll();
            if (!output) {
                return false;
            }
            found.value = number_in(*output, *call_);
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
