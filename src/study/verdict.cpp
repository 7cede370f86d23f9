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

/// Why the value from the log that was `read`, or the lack of one, is not the job's result
/// although the job succeeded.
std::optional<Failure> unsound(const Spec& spec, const JobStatus& status, const Stream& read,
                               bool has_value) {
    const bool others_matter = !has_value || !read.first_rank || spec.logs == LogChoice::last;
    if (status.logs_missing && others_matter) {
        return Failure{
            Reason::lost,
            "the job succeeded, but its pods or files went before they were read: log lost"};
    }
    for (const Stream& stream : status.streams) {
        if (stream.crash && !stream.superseded && (!has_value || stream.name == read.name)) {
            return stream.crash;
        }
    }
    return std::nullopt;
}

Strings doubts(const JobStatus& status, const Stream& read) {
    Strings lines;
    if (read.unfinished) {
        lines.push_back(fmt::format(
            "{} was still running when the job ended, so its log may lack its last readings",
            read.name));
    }
    if (!status.held_by.empty()) {
        lines.push_back(
            fmt::format("the program ended, but the sidecar {} did not, so ztune ends the job",
                        join(status.held_by, " and ")));
    }
    for (const Stream& stream : status.streams) {
        if (stream.crash) {
            lines.push_back("the job succeeded, though " + stream.crash->message);
        }
    }
    return lines;
}

} // namespace

Strings conclude(const Spec& spec, const JobStatus& status, std::vector<LogFindings> logs,
                 const Point& point, Run& run) {
    order_logs(spec, logs);
    run.has_log = !logs.empty();
    run.stream = logs.empty() ? "" : logs[0].stream;
    const auto found = std::ranges::find(status.streams, run.stream, &Stream::name);
    const Stream read = found != status.streams.end() ? *found : Stream{};
    run.node = read.node;

    Score result = score(spec, point, logs, status.run_time);
    const auto failure =
        status.failure ? status.failure : unsound(spec, status, read, result.value.has_value());
    if (failure) {
        result = {{}, explained(*failure, logs), result.metrics, {}};
    } else if (result.value) {
        std::ranges::move(doubts(status, read), std::back_inserter(result.warnings));
    }
    run.state = result.value ? State::complete : State::failed;
    run.value = result.value;
    run.failure = result.failure;
    run.metrics = result.metrics;
    return result.warnings;
}

} // namespace ztune
