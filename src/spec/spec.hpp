#pragma once

#include "core/parameter.hpp"
#include "core/platform_traits.hpp"
#include "core/ranking.hpp"
#include "core/template.hpp"

#include <filesystem>
#include <map>
#include <memory>

namespace ztune {

class Platform;

/// Which of a job's logs the number is read from.
enum class LogChoice : std::uint8_t { automatic, first, last };

struct OptionRule {
    std::string option;
    std::vector<Template> values;
    /// Written as a list, even of one.
    bool is_list = false;
};

/// The edits for one program.
struct CommandRules {
    std::string program;
    std::vector<OptionRule> set;
    std::vector<OptionRule> launcher;
    Strings remove;
    std::vector<Template> append;
};

/// A config file that is rendered for each trial.
struct FileRule {
    /// As in `files.<name>`.
    std::string name;
    /// What the rendered file is called: the name, with the template's extension.
    std::string file_name;
    std::filesystem::path source;
};

/// A program of the user's that ztune runs.
struct Hook {
    Strings argv;
    /// Where it runs: the spec's folder.
    std::filesystem::path workdir;
};

struct Patch {
    std::vector<std::pair<std::string, Template>> env;
    std::vector<CommandRules> command;
    /// From JSON pointers to values, whose texts may hold templates.
    Json fields = Json::object();
    /// The replica types that `env` and `command` reach; empty for the default.
    Strings replicas;
    std::vector<FileRule> files;
    std::optional<Hook> exec;
};

enum class Aggregation : std::uint8_t { last, first, min, max, mean, median, harmonic_mean };

/// Returns the values of the key `take`, in the order of `Aggregation`.
inline Strings aggregation_names() {
    return {"last", "first", "min", "max", "mean", "median", "harmonic_mean"};
}

/// How one number is read from a log.
struct MetricPattern {
    std::string regex;
    bool multiline = false;
    Aggregation aggregation = Aggregation::last;
    std::int64_t skip = 0;
    /// Readings after this many kept ones do not count; 0 for no limit.
    std::int64_t stop_after = 0;
    /// A run with fewer kept readings has no value.
    std::int64_t min_readings = 0;
    /// The unit that readings are converted to. If empty, it is the first that the study saw.
    std::string unit = {}; // NOLINT(readability-redundant-member-init)
};

struct Metric {
    std::string name;
    MetricPattern pattern;
    std::optional<double> min;
    std::optional<double> max;
};

struct Objective {
    /// What is measured, as reports call it.
    std::string name = "value";
    /// The value's unit as the spec gives it, or empty.
    std::string unit;
    /// Nothing where the reading is the job's duration or a hook's, or `value` needs none.
    std::optional<MetricPattern> pattern;
    bool duration = false;
    std::optional<Hook> exec;
    Expression value = Expression::parse("reading");
    Direction direction = Direction::minimize;

    /// 0 where jobs run to their end.
    [[nodiscard]] std::int64_t stop_after() const { return pattern ? pattern->stop_after : 0; }
};

struct StopEarly {
    enum class Rule : std::uint8_t { none, median, asha, slower };

    Rule rule = Rule::none;
    /// The first reading at which `median` or `asha` judges a trial.
    std::int64_t start = 1;
    /// Each of `asha`'s rungs is this many times further, and one in this many trials passes it.
    std::int64_t factor = 3;
    /// How many other trials `median` needs to compare with.
    std::int64_t min_trials = 5;
    /// The share by which `slower` lets a trial overrun the best.
    double margin = 0;

    [[nodiscard]] bool uses_curves() const { return rule == Rule::median || rule == Rule::asha; }
    /// The step of the milestone that follows the one at `step`; the first follows 0. They thin out
    /// as a run goes on, and include `start` and every rung.
    [[nodiscard]] std::int64_t next_report_step(std::int64_t step) const;
};

struct Budget {
    std::optional<Duration> time;
    std::optional<double> gpu_hours;
    std::optional<double> target;
    std::optional<int> patience;
};

enum class CleanupPolicy : std::uint8_t { always, on_success, never };
enum class OnInterrupt : std::uint8_t { detach, cancel };
enum class SamplerKind : std::uint8_t { automatic, gp, tpe, sobol, random, grid };

/// A point, whole or partial, to try before the sampler chooses any.
struct EnqueuedPoint {
    Point point;
    std::string location;
};

/// An earlier study to learn from.
struct WarmStart {
    /// Empty for this study's own database.
    std::filesystem::path database;
    std::string database_as_written;
    /// Empty for the one last run there.
    std::string study;
    std::string location;
};

/// What isolation leaves as the base job has it.
struct SharedSettings {
    bool all = false;
    /// Options, variables, config keys and paths.
    Strings names;
};

/// A spec's file as it is kept in the database.
struct SpecSource {
    std::filesystem::path path; ///< absolute
    std::string text;
    /// Whether a spec without the key `confirm` means `auto`. It means 0 in a study that began
    /// before that was the default.
    bool confirms_by_default = true;
};

struct Spec {
    static constexpr std::int64_t max_trials = 1'000'000;
    static constexpr std::int64_t max_parallel = 10'000;
    static constexpr std::int64_t max_retries = 1'000;
    static constexpr std::int64_t max_repeats = 1'000;

    std::string name;
    /// The `job` section. Only code that may include `platform/` can use the platform itself.
    std::shared_ptr<const Platform> platform;
    PlatformTraits traits;
    LogChoice logs = LogChoice::automatic;
    SearchSpace space;
    std::vector<Constraint> constraints;
    std::vector<EnqueuedPoint> enqueue;
    std::vector<WarmStart> warm_start;
    Patch patch;
    SharedSettings shared;
    Objective objective;
    std::vector<Metric> metrics;
    int trials = 20;
    int parallel = 1;
    int max_failures = 10;
    int retries = 2;
    /// How often each leader and the baseline run again; 0 with `confirm: auto`.
    int confirm = 0;
    bool confirm_auto = false;
    std::optional<Duration> timeout;
    std::optional<Duration> start_timeout;
    Duration hook_timeout = std::chrono::minutes(1);
    StopEarly stop_early;
    Budget budget;
    OnInterrupt on_interrupt = OnInterrupt::detach;
    CleanupPolicy cleanup = CleanupPolicy::always;
    SamplerKind sampler = SamplerKind::automatic;
    std::optional<std::int64_t> seed;

    /// `file:line:column` of each parameter, by name.
    std::map<std::string, std::string> parameter_locations;
    /// What is allowed but probably not meant.
    Strings warnings;

    [[nodiscard]] Ranking ranking() const;
    [[nodiscard]] bool confirms() const { return confirm_auto || confirm > 0; }
};

/// Whether the point lies in the space and satisfies the constraints.
bool is_feasible(const Spec& spec, const Point& point);

/// Throws `Error` unless the name can be a folder's.
void check_study_name(const std::string& name);

} // namespace ztune
