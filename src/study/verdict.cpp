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
                               bool has_value, bool value_is_gone) {
    const bool others_matter = !has_value || !read.first_rank || spec.logs == LogChoice::last;
    if (status.logs_missing && others_matter) {
        return Failure{
            Reason::lost,
            "the job succeeded, but its pods or files went before they were read: log lost"};
    }
    if (value_is_gone) {
        return Failure{Reason::lost,
                       "the job succeeded, but what is left of its log lacks its value"};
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

Gap gap_in(const Run& run, const std::string& stream) {
    const auto position = run.positions.find(stream);
    return position != run.positions.end() ? position->second.gap : Gap::none;
}

/// A log's start is only suspected to be gone, so that is told only where it would matter.
std::string gaps_of(const Spec& spec, const Run& run, bool has_value) {
    const auto needs_start = [](const Reading& reading) {
        return reading.take != Take::last || reading.stop_after > 0;
    };
    const bool start_matters = !has_value || spec.objective.exec ||
                               needs_start(spec.objective.reading.value_or(Reading{})) ||
                               std::ranges::any_of(spec.metrics, needs_start, &Metric::reading);
    Strings lines;
    for (const auto& [stream, position] : run.positions) {
        if (position.gap == Gap::middle) {
            lines.push_back(fmt::format("part of the log of {} is gone for good, as it was rotated "
                                        "while it was not being read, so readings may be missing",
                                        stream));
        } else if (position.gap == Gap::start && start_matters && stream == run.stream) {
            lines.push_back(fmt::format("the log of {} was not read from its start, which is gone "
                                        "for good if it was rotated meanwhile",
                                        stream));
        }
    }
    return join(lines, "; ");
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
    // What becomes of a job once it has given enough readings is no part of its trial.
    const bool enough = !logs.empty() && logs[0].objective.enough;
    const bool lacks_last = !logs.empty() && logs[0].ends_in_gap &&
                            spec.objective.reading.value_or(Reading{}).take == Take::last;
    const bool value_is_gone =
        gap_in(run, run.stream) == Gap::middle && (!result.value || lacks_last);
    const auto failure = status.failure
                             ? status.failure
                             : unsound(spec, status, read, result.value.has_value(), value_is_gone);
    if (failure && !enough) {
        result = {{}, explained(*failure, logs), result.metrics, {}};
    } else if (result.value && !enough) {
        std::ranges::move(doubts(status, read), std::back_inserter(result.warnings));
        if (const auto wanted = spec.objective.stop_after();
            wanted > 0 && logs.at(0).objective.kept < wanted) {
            result.warnings.push_back(
                fmt::format("the job ended after {} readings, fewer than the {} of stop_after",
                            logs.at(0).objective.kept, wanted));
        }
    }
    run.note = gaps_of(spec, run, result.value.has_value());
    if (result.failure && !run.note.empty()) {
        result.failure->message += "; " + std::exchange(run.note, {});
    } else if (!run.note.empty()) {
        result.warnings.push_back(run.note);
    }
    run.state = result.value ? State::complete : State::failed;
    run.value = result.value;
    run.failure = result.failure;
    run.metrics = result.metrics;
    return result.warnings;
}

} // namespace ztune
