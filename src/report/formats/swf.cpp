// Writes the Standard Workload Format (SWF) 2.2 of the Parallel Workloads Archive.
#include "report/caveats.hpp"
#include "report/formats.hpp"
#include "report/metric_changes.hpp"
#include "report/shared_text.hpp"
#include "util/masking.hpp"

#include <fmt/chrono.h>

#include <set>

namespace ztune {
namespace {

constexpr std::string_view swf_unknown = "-1";

/// Returns a header line. Bytes that are not printable ASCII are written as `\xNN`.
std::string swf_header(std::string_view key, std::string_view text) {
    std::string line = fmt::format("; {}: ", key);
    for (const char c : masker().mask(text)) {
        const auto byte = static_cast<unsigned char>(c);
        line += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
    }
    return line + "\n";
}

std::string swf_date(Time time) {
    return fmt::format("{0:%a %b %d %H:%M:%S} UTC {0:%Y}",
                       fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

/// Formats a duration to the millisecond. A negative duration becomes 0, because the scheduler's
/// clock may be behind the local clock.
std::string swf_seconds(const std::optional<Duration>& time) {
    if (!time) {
        return std::string(swf_unknown);
    }
    const auto count =
        std::chrono::round<std::chrono::milliseconds>(std::max(*time, Duration::zero())).count();
    return count % 1000 == 0 ? std::to_string(count / 1000)
                             : fmt::format("{}.{:03}", count / 1000, count % 1000);
}

std::string swf_count(std::int64_t number) {
    return number > 0 ? std::to_string(number) : std::string(swf_unknown);
}

std::string_view swf_status(const Run& run) {
    if (!run.ended()) {
        return swf_unknown;
    }
    if (run.state == RunState::complete) {
        return "1";
    }
    return run.state == RunState::failed ? "0" : "5";
}

/// Returns the study's result and caveats as `Note` headers, since SWF has no fields for them.
std::string result_notes(const StudySummary& summary) {
    Strings notes{fmt::format("The objective is {}.",
                              column_title(summary.spec.objective.name, summary.unit)),
                  best_result_line(summary), gain_line(summary)};
    std::ranges::move(metric_lines(summary), std::back_inserter(notes));
    for (const Caveat& caveat : study_caveats(summary, compute_insights(summary))) {
        notes.push_back("Caveat " + format_with_kind(caveat));
    }
    for (const std::string& line : run_caveat_lines(summary)) {
        notes.push_back("Caveat on " + line);
    }
    std::string text;
    for (const std::string& note : notes) {
        text += note.empty() ? "" : swf_header("Note", note);
    }
    return text;
}

class SwfWriter {
public:
    explicit SwfWriter(const StudySummary& summary) : summary_(&summary) {
        for (const Trial& trial : summary.trials) {
            for (const Run& run : trial.runs) {
                if (!run.job_id.empty()) {
                    runs_.push_back(&run);
                }
            }
        }
        std::ranges::stable_sort(runs_, {}, &Run::submitted);
        for (const Run* const run : runs_) {
            counts_cpus_ = counts_cpus_ || run->resources.cpus > 0;
            if (!run->resources.queue.empty() && !has(queues_, run->resources.queue)) {
                queues_.push_back(run->resources.queue);
            }
        }
    }

    [[nodiscard]] std::string text() const {
        std::string text = headers() + result_notes(*summary_);
        for (std::size_t number = 0; const Run* const run : runs_) {
            text += job_line(++number, *run);
        }
        return text;
    }

private:
    [[nodiscard]] int processors(const Run& run) const {
        return counts_cpus_ ? run.resources.cpus : run.gpus;
    }

    /// Returns the most processors that were in use at once, or that any one job requested.
    [[nodiscard]] std::int64_t max_processors() const {
        std::int64_t peak = 0;
        std::map<Time, std::int64_t> changes;
        for (const Run* const run : runs_) {
            peak = std::max<std::int64_t>(peak, processors(*run));
            if (run->started) {
                changes[*run->started] += processors(*run);
                changes[run->finished.value_or(Time::max())] -= processors(*run);
            }
        }
        for (std::int64_t held = 0; const auto& [time, change] : changes) {
            peak = std::max(peak, held += change);
        }
        return peak;
    }

    [[nodiscard]] std::string computer() const {
        constexpr std::size_t max_names = 8;
        std::set<std::string> nodes;
        for (const Run* const run : runs_) {
            nodes.insert(run->node);
        }
        nodes.erase("");
        if (nodes.size() > max_names) {
            return fmt::format("{} and {} other nodes", *nodes.begin(), nodes.size() - 1);
        }
        return nodes.empty() ? "unknown" : join({nodes.begin(), nodes.end()}, ", ");
    }

    [[nodiscard]] std::string time_headers() const {
        const Time first = runs_.front()->submitted;
        Time last = runs_.back()->submitted;
        for (const Run* const run : runs_) {
            last = std::max(last, run->finished.value_or(last));
        }
        return swf_header("UnixStartTime",
                          std::to_string(std::chrono::system_clock::to_time_t(first))) +
               swf_header("TimeZoneString", "UTC") + swf_header("StartTime", swf_date(first)) +
               swf_header("EndTime", swf_date(last));
    }

    [[nodiscard]] std::string headers() const {
        const std::string count = std::to_string(runs_.size());
        std::string text = swf_header("Version", "2.2") + swf_header("Computer", computer()) +
                           swf_header("Information", "the jobs of the study " + summary_->study) +
                           swf_header("Conversion", "ztune") + swf_header("MaxJobs", count) +
                           swf_header("MaxRecords", count) + swf_header("Preemption", "No") +
                           (runs_.empty() ? "" : time_headers());
        if (const std::int64_t peak = max_processors(); peak > 0) {
            text +=
                swf_header("MaxProcs", std::to_string(peak)) +
                swf_header("Note", fmt::format("Processors are the {} that a job asked for. "
                                               "MaxProcs is the most that this study held at once.",
                                               counts_cpus_ ? "CPUs" : "GPUs"));
        }
        if (!queues_.empty()) {
            text += swf_header("MaxQueues", std::to_string(queues_.size()));
        }
        for (std::size_t number = 0; const std::string& queue : queues_) {
            text += swf_header("Queue", fmt::format("{} {}", ++number, queue));
        }
        return text + swf_header("Note", "Requested time is wall-clock time.") +
               swf_header("Note", "The status is that of the trial. A trial that was stopped early "
                                  "counts as cancelled.");
    }

    [[nodiscard]] std::string job_line(std::size_t number, const Run& run) const {
        const ResourceRequest& request = run.resources;
        const auto between = [](const std::optional<Time>& from, const std::optional<Time>& to) {
            return swf_seconds(from && to ? std::optional(*to - *from) : std::nullopt);
        };
        const auto queue = std::ranges::find(queues_, request.queue);
        // These fields are always -1 (unknown): CPU time, memory used, group, partition, preceding
        // job and think time.
        return fmt::format(
            "{} {} {} {} {} -1 -1 {} {} {} {} 1 -1 1 {} -1 -1 -1\n", number,
            between(runs_.front()->submitted, run.submitted), between(run.submitted, run.started),
            swf_seconds(run.started && run.finished ? std::optional(run.run_time({}))
                                                    : std::nullopt),
            swf_count(run.started ? processors(run) : 0), swf_count(processors(run)),
            swf_seconds(request.time ? request.time : summary_->spec.timeout),
            swf_count(request.cpus > 0 ? request.memory_kb / request.cpus : 0), swf_status(run),
            swf_count(queue == queues_.end() ? 0 : queue - queues_.begin() + 1));
    }

    const StudySummary* summary_;
    /// The runs whose jobs were accepted, in order of submission.
    std::vector<const Run*> runs_;
    Strings queues_;
    /// SWF's "processors" are CPUs if the CPU count of any job is known, and otherwise GPUs.
    bool counts_cpus_ = false;
};

} // namespace

std::string write_swf(const StudySummary& summary, const Expectations& /*expectations*/) {
    return SwfWriter(summary).text();
}

} // namespace ztune
