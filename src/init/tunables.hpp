#pragma once

#include "init/job_settings.hpp"

namespace ztune::init {

/// What a setting affects.
enum class Effect : std::uint8_t { speed, quality, both };

enum class Priority : std::uint8_t {
    unknown, ///< The name is not in the table of known settings.
    medium,
    high, ///< The setting is tuned by default if it affects the objective.
};

/// How a setting could be tuned.
struct Tunable {
    enum class Role : std::uint8_t { other, learning_rate, batch, global_batch };

    /// The parameter's definition as YAML. Its default is the setting's current value.
    std::string range;
    Effect effect = Effect::both;
    Priority priority = Priority::unknown;
    Role role = Role::other;
};

/// Suggests how to tune a setting. Returns nothing for a seed, port, path, run length, rank or
/// secret, or if the value suggests no range. Unless `global_batch` is 0, a batch size only gets
/// choices that divide it.
std::optional<Tunable> suggest_tunable(const Setting& setting, std::int64_t global_batch = 0);

/// Returns whether a name with these words is unsuitable both as a parameter and as an objective.
bool is_never_tuned(const Strings& words);

} // namespace ztune::init
