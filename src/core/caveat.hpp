#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ztune {

/// A doubt about a value or about a study's answer. Code decides by the kind; the message is only
/// for people.
struct Caveat {
    /// The names in caveat.cpp are in the same order. They are stored, and appear in reports.
    enum class Kind : std::uint8_t {
        // About one run.
        log_gap,          ///< A missing part of the log may have changed the value.
        log_incomplete,   ///< The log may lack lines, but that is not known to affect the value.
        cut_short,        ///< An earlier `stop_after` ended the job.
        few_readings,     ///< The job ended before it had as many readings as `stop_after`.
        skipped_line,     ///< A line that looks like a reading could not be read.
        ambiguous_number, ///< A number in the log can be read in more than one way.
        missing_metric,   ///< A metric has no reading.
        worker_crashed,   ///< The job succeeded, although one of its other pods crashed.
        sidecar,          ///< The program ended, but a sidecar kept the job going.
        restarted,        ///< The platform restarted the job, so its log may hold two attempts.
        input_changed,    ///< A script or config file changed while the job was under way.
        // About the study.
        unconfirmed,      ///< The gain has not been checked against noise.
        within_noise,     ///< The gain was checked, and noise can explain it.
        seed_not_varied,  ///< The repeats were identical, so they measured no noise.
        no_baseline,      ///< There is no value to compare the best trial with.
        defaults_changed, ///< The baseline ran with other defaults than the spec has now.
        identical_values, ///< Every trial gave the same value.
        metric_changed,   ///< A metric of the best trial differs much from the baseline's.
        node_effect,      ///< Nodes or neighbouring jobs have skewed the values.
        rough_importance, ///< The importances are uncertain.
        doubtful_trials,  ///< The best trial or the baseline has caveats of its own.
        stale_pruning,    ///< Trials were pruned by an objective that `rescore` has replaced.
    };

    Kind kind = Kind::log_incomplete;
    std::string message;

    bool operator==(const Caveat&) const = default;
};

using Caveats = std::vector<Caveat>;

std::string_view name_of(Caveat::Kind kind);
std::optional<Caveat::Kind> parse_caveat_kind(std::string_view name);
std::vector<std::string> caveat_messages(const Caveats& caveats);
bool has_caveat(const Caveats& caveats, Caveat::Kind kind);

} // namespace ztune
