// The Standard Workload Format, 2.2, of the Parallel Workloads Archive.
#include "report/caveats.hpp"
#include "report/metric_changes.hpp"
#include "report/phrases.hpp"
#include "report/writers.hpp"
#include "util/masking.hpp"

#include <fmt/chrono.h>

#include <set>

namespace ztune {
namespace {

using Runs = std::vector<const Run*>;

constexpr std::string_view unknown = "-1";

/// A line of the header. Any byte that is not printable ASCII is spelled out.
std::string header(std::string_view key, std::string_view text) {
    std::string line = fmt::format("; {}: ", key);
    for (const char c : masker().mask(text)) {
        const auto byte = static_cast<unsigned char>(c);
        line += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
    }
    return line + "\n";
}

std::string date(Time time) {
    return fmt::format("{0:%a %b %d %H:%M:%S} UTC {0:%Y}",
                       fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

/// To the millisecond. A scheduler's clock may be behind ours, so none is below 0.
std::string seconds(const std::optional<Duration>& time) {
    if (!time) {
        return std::string(unknown);
    }
    const auto count =
        std::chrono::round<std::chrono::milliseconds>(std::max(*time, Duration::zero())).count();
    return count % 1000 == 0 ? std::to_string(count / 1000)
                             : fmt::format("{}.{:03}", count / 1000, count % 1000);
}

std::string if_positive(std::int64_t number) {
    return number > 0 ? std::to_string(number) : std::string(unknown);
}

std::string_view status_of(const Run& run) {
    if (!run.ended()) {
        return unknown;
    }
    if (run.state == State::complete) {
        return "1";
    }
    return run.state == State::failed ? "0" : "5";
}

/// The format has no fields for a study's answer and its caveats, so they are notes.
std::string answer_notes(const Summary& summary) {
    Strings notes{fmt::format("The objective is {}.",
                              column_title(summary.spec.objective.name, summary.unit)),
                  answer_line(summary), gain_line(summary)};
    std::ranges::move(metric_lines(summary), std::back_inserter(notes));
    for (const Caveat& caveat : study_caveats(summary, insights_of(summary))) {
        notes.push_back("Caveat " + tagged(caveat));
    }
    for (const std::string& line : run_caveat_lines(summary)) {
        notes.push_back("Caveat on " + line);
    }
    std::string text;
    for (const std::string& note : notes) {
        text += note.empty() ? "" : header("Note", note);
    }
    return text;
}

class Workload {
public:
    explicit Workload(const Summary& summary) : summary_(&summary) {
        for (const Trial& trial : summary.trials) {
            for (const Run& run : trial.runs) {
                if (!run.job_id.empty()) {
                    runs_.push_back(&run);
                }
            }
        }
        std::ranges::stable_sort(runs_, {}, &Run::submitted);
        for (const Run* const run : runs_) {
            counts_cpus_ = counts_cpus_ || run->booking.cpus > 0;
            if (!run->booking.queue.empty() && !has(queues_, run->booking.queue)) {
                queues_.push_back(run->booking.queue);
            }
        }
    }

    [[nodiscard]] std::string text() const {
        std::string text = head() + answer_notes(*summary_);
        for (std::size_t number = 0; const Run* const run : runs_) {
            text += line(++number, *run);
        }
        return text;
    }

private:
    [[nodiscard]] int processors(const Run& run) const {
        return counts_cpus_ ? run.booking.cpus : run.gpus;
    }

    /// The most that the jobs held at once, or that one asked for.
    [[nodiscard]] std::int64_t most_processors() const {
        std::int64_t most = 0;
        std::map<Time, std::int64_t> changes;
        for (const Run* const run : runs_) {
            most = std::max<std::int64_t>(most, processors(*run));
            if (run->started) {
                changes[*run->started] += processors(*run);
                changes[run->finished.value_or(Time::max())] -= processors(*run);
            }
        }
        for (std::int64_t held = 0; const auto& [time, change] : changes) {
            most = std::max(most, held += change);
        }
        return most;
    }

    [[nodiscard]] std::string computer() const {
        constexpr std::size_t most_names = 8;
        std::set<std::string> nodes;
        for (const Run* const run : runs_) {
            nodes.insert(run->node);
        }
        nodes.erase("");
        if (nodes.size() > most_names) {
            return fmt::format("{} and {} other nodes", *nodes.begin(), nodes.size() - 1);
        }
        return nodes.empty() ? "unknown" : join({nodes.begin(), nodes.end()}, ", ");
    }

    [[nodiscard]] std::string span() const {
        const Time first = runs_.front()->submitted;
        Time last = runs_.back()->submitted;
        for (const Run* const run : runs_) {
            last = std::max(last, run->finished.value_or(last));
        }
        return header("UnixStartTime",
                      std::to_string(std::chrono::system_clock::to_time_t(first))) +
               header("TimeZoneString", "UTC") + header("StartTime", date(first)) +
               header("EndTime", date(last));
    }

    [[nodiscard]] std::string head() const {
        const std::string count = std::to_string(runs_.size());
        std::string text = header("Version", "2.2") + header("Computer", computer()) +
                           header("Information", "the jobs of the study " + summary_->study) +
                           header("Conversion", "ztune") + header("MaxJobs", count) +
                           header("MaxRecords", count) + header("Preemption", "No") +
                           (runs_.empty() ? "" : span());
        if (const std::int64_t most = most_processors(); most > 0) {
            text += header("MaxProcs", std::to_string(most)) +
                    header("Note", fmt::format("Processors are the {} that a job asked for. "
                                               "MaxProcs is the most that this study held at once.",
                                               counts_cpus_ ? "CPUs" : "GPUs"));
        }
        if (!queues_.empty()) {
            text += header("MaxQueues", std::to_string(queues_.size()));
        }
        for (std::size_t number = 0; const std::string& queue : queues_) {
            text += header("Queue", fmt::format("{} {}", ++number, queue));
        }
        return text + header("Note", "Requested time is wall-clock time.") +
               header("Note",
                      "The status is the trial's. One that was stopped early is cancelled.");
    }

    [[nodiscard]] std::string line(std::size_t number, const Run& run) const {
        const Booking& booking = run.booking;
        const auto between = [](const std::optional<Time>& from, const std::optional<Time>& to) {
            return seconds(from && to ? std::optional(*to - *from) : std::nullopt);
        };
        const auto queue = std::ranges::find(queues_, booking.queue);
        // Unknown: CPU time, memory used, group, partition, the job before, and the think time.
        return fmt::format(
            "{} {} {} {} {} -1 -1 {} {} {} {} 1 -1 1 {} -1 -1 -1\n", number,
            between(runs_.front()->submitted, run.submitted), between(run.submitted, run.started),
            seconds(run.started && run.finished ? std::optional(run.run_time({})) : std::nullopt),
            if_positive(run.started ? processors(run) : 0), if_positive(processors(run)),
            seconds(booking.time ? booking.time : summary_->spec.timeout),
            if_positive(booking.cpus > 0 ? booking.memory_kb / booking.cpus : 0), status_of(run),
            if_positive(queue == queues_.end() ? 0 : queue - queues_.begin() + 1));
    }

    const Summary* summary_;
    /// Those whose jobs were accepted, in the order of their submission.
    Runs runs_;
    Strings queues_;
    /// Processors are CPUs where any job's are known, and else GPUs.
    bool counts_cpus_ = false;
};

} // namespace

std::string write_swf(const Summary& summary) {
    return Workload(summary).text();
}

} // namespace ztune
