#pragma once

#include "init/job_settings.hpp"

namespace ztune::init {

/// What a setting changes, or what an objective measures.
enum class Effect : std::uint8_t { speed, quality, both };

enum class Priority : std::uint8_t {
    unknown, ///< nothing is known of its name
    medium,
    high, ///< it is tuned unasked, where the objective depends on it
};

/// How a setting could be tuned.
struct Tunable {
    enum class Role : std::uint8_t { other, learning_rate, batch, global_batch };

    /// A parameter's definition, whose default is the setting's value.
    std::string range;
    Effect effect = Effect::both;
    Priority priority = Priority::unknown;
    Role role = Role::other;
};

/// Nothing for a seed, port, path, length of a run, rank or secret, or for a value that suggests no
/// others. A batch size gets only choices that divide `global_batch`, unless that is 0.
std::optional<Tunable> suggest_tunable(const Setting& setting, std::int64_t global_batch = 0);

/// Whether nobody would tune, or aim at, what has these words in its name.
bool is_never_tuned(const Strings& words);

} // namespace ztune::init
