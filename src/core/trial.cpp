#include "core/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ztune {
namespace {

constexpr std::array<std::string_view, 6> state_names{"queued", "running",   "complete",
                                                      "failed", "cancelled", "pruned"};
constexpr std::array<std::string_view, 5> cleanup_state_names{"live", "ended", "kept", "removed",
                                                              "foreign"};
constexpr std::array<std::string_view, 7> reason_names{
    "exit_code", "oom", "timeout", "cannot_start", "no_match", "not_finite", "lost"};
constexpr auto caveat_kind_names = std::to_array<std::string_view>(
    {"log_gap",          "log_incomplete",   "cut_short",      "few_readings",
     "skipped_line",     "ambiguous_number", "missing_metric", "worker_crashed",
     "sidecar",          "restarted",        "input_changed",  "unconfirmed",
     "within_noise",     "seed_not_varied",  "no_baseline",    "defaults_changed",
     "identical_values", "metric_changed",   "node_effect",    "rough_importance",
     "doubtful_trials",  "stale_pruning"});

static_assert(caveat_kind_names.size() ==
              static_cast<std::size_t>(Caveat::Kind::stale_pruning) + 1);

template <typename Enum, typename Names>
std::optional<Enum> parse_enum(const Names& names, std::string_view name) {
    const auto index = std::ranges::find(names, name) - names.begin();
    return index < std::ssize(names) ? std::optional(static_cast<Enum>(index)) : std::nullopt;
}

} // namespace

std::string_view name_of(Direction direction) {
    return direction == Direction::minimize ? "minimize" : "maximize";
}

std::string_view name_of(RunState state) {
    return state_names.at(static_cast<std::size_t>(state));
}

std::string_view name_of(FailureReason reason) {
    return reason_names.at(static_cast<std::size_t>(reason));
}

std::string_view name_of(CleanupState state) {
    return cleanup_state_names.at(static_cast<std::size_t>(state));
}

std::optional<CleanupState> parse_cleanup_state(std::string_view name) {
    return parse_enum<CleanupState>(cleanup_state_names, name);
}

std::optional<RunState> parse_state(std::string_view name) {
    return parse_enum<RunState>(state_names, name);
}

std::optional<FailureReason> parse_reason(std::string_view name) {
    return parse_enum<FailureReason>(reason_names, name);
}

std::string_view name_of(Caveat::Kind kind) {
    return caveat_kind_names.at(static_cast<std::size_t>(kind));
}

std::optional<Caveat::Kind> parse_caveat_kind(std::string_view name) {
    return parse_enum<Caveat::Kind>(caveat_kind_names, name);
}

std::vector<std::string> caveat_messages(const Caveats& caveats) {
    std::vector<std::string> messages(caveats.size());
    std::ranges::transform(caveats, messages.begin(), &Caveat::message);
    return messages;
}

bool has_caveat(const Caveats& caveats, Caveat::Kind kind) {
    return std::ranges::find(caveats, kind, &Caveat::kind) != caveats.end();
}

std::optional<double> metric_value_in(const Metrics& metrics, std::string_view name) {
    const auto found = metrics.find(std::string(name));
    return found != metrics.end() ? found->second : std::nullopt;
}

Duration Run::run_time(Time now) const {
    if (finished && outcome.run_time) {
        return std::max(*outcome.run_time, Duration::zero());
    }
    return started ? std::max(finished.value_or(now) - *started, Duration::zero()) : Duration();
}

double Run::gpu_hours(Time now) const {
    return gpus * std::chrono::duration<double, std::ratio<3600>>(run_time(now)).count();
}

std::string Run::message() const {
    if (failure) {
        return failure->message;
    }
    Strings lines = split(prune_reason, "\n");
    for (const auto& [kind, text] : caveats) {
        if (kind == Caveat::Kind::log_gap || kind == Caveat::Kind::log_incomplete ||
            kind == Caveat::Kind::cut_short) {
            lines.push_back(text);
        }
    }
    return join(lines, "; ");
}

ReadingUnits reading_units(const std::vector<Trial>& trials) {
    ReadingUnits units;
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            // If the spec sets `unit`, bare numbers may come before the first reading that has a
            // unit.
            for (const auto& [name, unit] : run.units) {
                std::string& known = units[name];
                known = known.empty() ? unit : known;
            }
        }
    }
    return units;
}

const Run* Trial::last_attempt(int repeat) const {
    const auto after = std::ranges::upper_bound(runs, repeat, {}, &Run::repeat);
    return after != runs.begin() && (after - 1)->repeat == repeat ? &*(after - 1) : nullptr;
}

Run& Trial::add(Run run) {
    const auto after = std::ranges::upper_bound(runs, run.repeat, {}, &Run::repeat);
    return *runs.insert(after, std::move(run));
}

std::string log_file_name(int trial, const Run& run, std::string_view stream) {
    std::string name = fmt::format("trial_{}", trial);
    if (run.repeat != 0 || run.attempt != 0) {
        name += fmt::format(".r{}a{}", run.repeat, run.attempt);
    }
    if (!stream.empty()) {
        name += "." + replace_all(stream, "/", "_");
    }
    return name + ".txt";
}

} // namespace ztune
