// A spec is the YAML file that describes a study: the job, the parameters to tune, how they reach
// the job, and what to optimize. These types hold a parsed spec and follow its keys, which
// man/ztune-spec.5.md documents. Start with `Spec`, at the end of this file.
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

/// Selects the rank whose log contains the objective, for a job with several ranks.
enum class LogChoice : std::uint8_t { automatic, first, last };

/// One entry of `patch.command.set` or `patch.command.launcher`, such as `--lr: ${{ lr }}`.
struct OptionRule {
    std::string option;
    std::vector<Template> values;
    /// Whether the spec wrote the values as a list, even a list of one.
    bool is_list = false;
};

/// One block of `patch.command`, which edits the command line of one program.
struct CommandRules {
    std::string program;
    std::vector<OptionRule> set;
    std::vector<OptionRule> launcher;
    Strings remove;
    std::vector<Template> append;
};

/// One entry of `patch.files`: a config file that is rendered from a template for each trial.
struct FileRule {
    /// Templates refer to the rendered file as `files.<name>`.
    std::string name;
    /// The name of the rendered file, which is `name` with the template's extension.
    std::string file_name;
    std::filesystem::path source;
};

/// A user's program that ztune runs for `patch.exec` or `objective.exec`.
struct Hook {
    Strings argv;
    /// The folder that contains the spec.
    std::filesystem::path workdir;
};

/// The `patch` section: the edits that turn the base job into a trial's job.
struct Patch {
    std::vector<std::pair<std::string, Template>> env;
    std::vector<CommandRules> command;
    /// Maps JSON pointers to their new values. Strings in the values may contain templates.
    Json fields = Json::object();
    /// The replica types that `env` and `command` apply to. An empty list selects the default.
    Strings replicas;
    std::vector<FileRule> files;
    std::optional<Hook> exec;
};

/// How the readings in a log are combined into one value.
enum class Aggregation : std::uint8_t { last, first, min, max, mean, median, harmonic_mean };

/// Returns the values of the key `take`, in the order of `Aggregation`.
inline Strings aggregation_names() {
    return {"last", "first", "min", "max", "mean", "median", "harmonic_mean"};
}

/// Describes how to get one number from a log. Each match of the regex gives one reading.
struct MetricPattern {
    std::string regex;
    bool multiline = false;
    Aggregation aggregation = Aggregation::last;
    /// The number of initial readings to drop.
    std::int64_t skip = 0;
    /// The number of readings to keep after `skip`, or 0 for no limit.
    std::int64_t stop_after = 0;
    /// A run that keeps fewer readings than this has no value.
    std::int64_t min_readings = 0;
    /// The unit to convert readings to. If empty, the first unit that the study saw is used.
    std::string unit = {}; // NOLINT(readability-redundant-member-init)

    /// Returns whether the value depends on more than the last reading in the log.
    [[nodiscard]] bool needs_whole_log() const {
        return aggregation != Aggregation::last || stop_after > 0;
    }
};

/// One entry of `metrics`: another number in the log. The best trial must be within its bounds.
struct Metric {
    std::string name;
    MetricPattern pattern;
    std::optional<double> min;
    std::optional<double> max;
};

/// The `objective` section. The reading comes from at most one of `pattern`, `duration` and `exec`.
struct Objective {
    /// The name that reports use for the value.
    std::string name = "value";
    /// The unit of the value as the spec wrote it, or empty.
    std::string unit;
    std::optional<MetricPattern> pattern;
    /// Whether the reading is the job's run time.
    bool duration = false;
    std::optional<Hook> exec;
    /// Computes a trial's value from the reading, the metrics and the parameters.
    Expression value = Expression::parse("reading");
    Direction direction = Direction::minimize;

    /// Returns the number of kept readings after which a job is stopped, or 0 for no limit.
    [[nodiscard]] std::int64_t stop_after() const { return pattern ? pattern->stop_after : 0; }
};

/// The `stop_early` section, which configures the pruning of unpromising trials.
struct StopEarly {
    enum class Rule : std::uint8_t { none, median, asha, slower };

    Rule rule = Rule::none;
    /// The first step at which `median` or `asha` can prune a trial.
    std::int64_t start = 1;
    /// The reduction factor of `asha`. Each rung is at this many times the step of the previous
    /// rung, and one in this many trials passes it.
    std::int64_t factor = 3;
    /// The number of other trials that `median` needs for a comparison.
    std::int64_t min_trials = 5;
    /// The fraction by which `slower` lets a trial exceed the best trial's time.
    double margin = 0;

    [[nodiscard]] bool uses_curves() const { return rule == Rule::median || rule == Rule::asha; }
    /// Returns the next step after `step` at which a trial reports an intermediate value. Pass 0
    /// for the first. The steps include `start` and every rung, and grow further apart over a run.
    [[nodiscard]] std::int64_t next_report_step(std::int64_t step) const;
};

/// The `budget` section: the conditions that end a study before it has run all its trials.
struct Budget {
    std::optional<Duration> time;
    std::optional<double> gpu_hours;
    /// The study ends when a trial's value is at least this good.
    std::optional<double> target;
    /// The study ends when this many consecutive trials bring no improvement.
    std::optional<int> patience;
};

enum class CleanupPolicy : std::uint8_t { always, on_success, never };
enum class OnInterrupt : std::uint8_t { detach, cancel };
enum class SamplerKind : std::uint8_t { automatic, gp, tpe, sobol, random, grid };

/// One entry of `enqueue`: a complete or partial point to try before the sampler suggests any.
struct EnqueuedPoint {
    Point point;
    std::string location;
};

/// One entry of `warm_start`: an earlier study for the sampler to learn from.
struct WarmStart {
    /// An empty path means the current study's database.
    std::filesystem::path database;
    std::string database_as_written;
    /// An empty name means the study that ran last in that database.
    std::string study;
    std::string location;
};

/// The `shared` key: the settings that isolation must leave as they are in the base job.
struct SharedSettings {
    bool all = false;
    /// The names of options, variables, config keys and paths.
    Strings names;
};

/// The absolute path and the text of a spec file, as the database stores them.
struct SpecSource {
    std::filesystem::path path;
    std::string text;
    /// Whether a missing `confirm` key means `auto`. It means 0 for a study that was started before
    /// `auto` became the default.
    bool confirms_by_default = true;
};

/// A parsed and validated spec, with its defaults filled in. `parse_spec` creates it.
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
    /// The `parameters` section.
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
    int retries = 2; ///< How often a lost run is replaced.
    /// The number of times to rerun each finalist and the baseline. It is 0 with `confirm: auto`.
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

    /// Maps each parameter's name to its `file:line:column` in the spec.
    std::map<std::string, std::string> parameter_locations;

    [[nodiscard]] Ranking ranking() const;
    [[nodiscard]] bool confirms() const { return confirm_auto || confirm > 0; }
};

/// Returns whether the point is in the search space and satisfies the constraints.
bool is_feasible(const Spec& spec, const Point& point);

/// Throws `Error` unless the name is usable as a folder name.
void check_study_name(const std::string& name);

/// Throws `Error` if a choice is an unquoted tuple, because YAML reads `[(3, 5)]` as the two
/// choices `(3` and `5)`. `source` is the spec's text, which shows whether the choices were quoted.
void check_no_split_tuples(const Spec& spec, std::string_view source);

} // namespace ztune
