#include "core/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ztune {
namespace {

constexpr std::array<std::string_view, 6> state_names{"queued", "running",   "complete",
                                                      "failed", "cancelled", "pruned"};
constexpr std::array<std::string_view, 5> remains_names{"live", "ended", "kept", "removed",
                                                        "foreign"};
constexpr std::array<std::string_view, 7> reason_names{
    "exit_code", "oom", "timeout", "cannot_start", "no_match", "not_finite", "lost"};

template <typename Enum, typename Names>
std::optional<Enum> named(const Names& names, std::string_view name) {
    const auto index = std::ranges::find(names, name) - names.begin();
    return index < std::ssize(names) ? std::optional(static_cast<Enum>(index)) : std::nullopt;
}

} // namespace

std::string_view name_of(Direction direction) {
    return direction == Direction::minimize ? "minimize" : "maximize";
}

std::string_view name_of(State state) {
    return state_names.at(static_cast<std::size_t>(state));
}

std::string_view name_of(Reason reason) {
    return reason_names.at(static_cast<std::size_t>(reason));
}

std::string_view name_of(Remains remains) {
    return remains_names.at(static_cast<std::size_t>(remains));
}

std::optional<Remains> remains_named(std::string_view name) {
    return named<Remains>(remains_names, name);
}

std::optional<State> state_named(std::string_view name) {
    return named<State>(state_names, name);
}

std::optional<Reason> reason_named(std::string_view name) {
    return named<Reason>(reason_names, name);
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
    Strings lines = split(note, "\n");
    for (const auto& [kind, text] : caveats) {
        if (kind == Caveat::Kind::log_gap || kind == Caveat::Kind::log_incomplete ||
            kind == Caveat::Kind::cut_short) {
            lines.push_back(text);
        }
    }
    return join(lines, "; ");
}

ReadingUnits units_of(const std::vector<Trial>& trials) {
    ReadingUnits units;
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            // Under a spec's `unit`, bare numbers may come before the first reading with a unit.
            for (const auto& [name, unit] : run.units) {
                std::string& known = units[name];
                known = known.empty() ? unit : known;
            }
        }
    }
    return units;
}

const Run* Trial::last_of(int repeat) const {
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
