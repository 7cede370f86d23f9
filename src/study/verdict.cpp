#include "study/verdict.hpp"

#include "extract/score.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

Failure explained(Failure failure, const std::vector<LogFindings>& logs) {
    if (failure.reason != Reason::exit_code) {
        return failure;
    }
    if (std::ranges::any_of(logs, &LogFindings::out_of_memory)) {
        return {Reason::oom, failure.message + ", out of GPU memory"};
    }
    // The message names the pod that failed, where there are several.
    const auto own = std::ranges::find_if(logs, [&](const LogFindings& log) {
        return log.stream.empty() || contains(failure.message, " " + log.stream + " ");
    });
    if (own != logs.end() && !own->last_line.empty()) {
        failure.message += fmt::format("; its last line is '{}'", own->last_line);
    }
    return failure;
}

} // namespace

Strings conclude(const Spec& spec, const JobStatus& status, std::vector<LogFindings> logs,
                 Trial& trial) {
    order_logs(spec, logs);
    Run& run = trial.run();
    run.has_log = !logs.empty();
    run.stream = logs.empty() ? "" : logs[0].stream;
    const auto stream = std::ranges::find(status.streams, run.stream, &Stream::name);
    const bool known = stream != status.streams.end();
    run.node = known ? stream->node : "";

    Score result = score(spec, trial.point, logs, status.run_time);
    if (status.failure) {
        result = {{}, explained(*status.failure, logs), result.metrics, {}};
    } else if (status.logs_missing && (!result.value || spec.logs != LogChoice::automatic)) {
        result.value.reset();
        result.failure = {Reason::lost, "the job succeeded, but its pods or files went before "
                                        "they were read: log lost"};
    } else if (status.logs_missing) {
        result.warnings.push_back(
            fmt::format("some of the job's logs were gone, so {} was read", run.stream));
    } else if (known && stream->unfinished && result.value) {
        result.warnings.push_back(fmt::format("{} was still running when the job ended, so its log "
                                              "may lack its last readings",
                                              run.stream));
    }
    run.state = result.value ? State::complete : State::failed;
    run.value = result.value;
    run.failure = result.failure;
    run.metrics = result.metrics;
    return result.warnings;
}

} // namespace ztune
