#pragma once

#include "core/parameter.hpp"
#include "core/template.hpp"
#include "core/trial.hpp"

#include <filesystem>
#include <map>
#include <variant>

namespace ztune {

struct LocalSettings {
    static constexpr std::string_view gpus_variable = "CUDA_VISIBLE_DEVICES";

    /// Text for `sh -c`, or a list. Like `env`, it may hold templates.
    Json command;
    /// Each name's text, or null to unset it.
    Json env = Json::object();
    std::filesystem::path workdir;
    std::string workdir_as_written = ".";
    /// Each is a device, or several with commas between them.
    Strings gpus;
};

/// Which of a job's logs the number is read from.
enum class LogChoice : std::uint8_t { automatic, first, last };

/// An empty text or path means the default.
struct KubernetesSettings {
    std::string name;
    std::filesystem::path file;
    std::string kind;
    std::string name_space;
    std::string submit_name_space;
    std::string context;
    std::filesystem::path kubeconfig;
    std::string container;
};

struct BatchSettings {
    enum class Kind : std::uint8_t { slurm, pbs };

    Kind kind = Kind::slurm;
    std::filesystem::path script;
    std::string script_as_written;
    /// Lists of texts, which may hold templates.
    Json args = Json::array();
    Json options = Json::array();
    /// Where jobs are submitted. With `ssh` it is on that host, and may be relative to the home.
    std::string workdir;
    std::string workdir_as_written = ".";
    /// The same for the jobs' own folders; empty for `workdir`.
    std::string jobs_dir;
    std::string ssh;
    /// In place of the script's own time limit.
    std::optional<Duration> walltime;
    bool auto_walltime = false;

    [[nodiscard]] std::string key() const { return kind == Kind::slurm ? "job.slurm" : "job.pbs"; }
};

/// For a managed training service.
struct CloudSettings {
    enum class Kind : std::uint8_t { vertex, azureml, sagemaker };

    /// Their keys under `job`, in the order of `Kind`.
    static const Strings& names();
    /// The keys that say where a service's jobs are, such as `region`.
    static Strings scope_keys(Kind kind);

    Kind kind = Kind::vertex;
    std::string name;
    std::filesystem::path file;
    /// Those of `place_keys` that are given.
    Json scope = Json::object();
    /// A URL in place of all the service's hosts.
    std::string endpoint;
    /// How late a new job may be listed, or a line reach its log.
    Duration grace = std::chrono::seconds(30);

    [[nodiscard]] std::string key() const {
        return "job." + names().at(static_cast<std::size_t>(kind));
    }
};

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

struct Constraint {
    Expression condition;
    /// `file:line:column`
    std::string location;
};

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
    std::variant<LocalSettings, KubernetesSettings, BatchSettings, CloudSettings> job;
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

    [[nodiscard]] bool confirms() const { return confirm_auto || confirm > 0; }
};

/// Whether the base job is a file, whose templates are known only once it is read.
bool job_is_a_file(const Spec& spec);

/// The first that the point does not satisfy, or null.
const Constraint* violated_constraint(const Spec& spec, const Point& point);
/// Whether the point lies in the space and satisfies the constraints.
bool is_feasible(const Spec& spec, const Point& point);

/// Throws one `Error` with a line for each mistake. Reads no file.
Spec parse_spec(const SpecSource& source);

/// Throws `Error` unless the name can be a folder's.
void check_study_name(const std::string& name);

} // namespace ztune
