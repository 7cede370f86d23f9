#include "init/tunables.hpp"

#include "patch/secret_extractor.hpp"
#include "util/numbers.hpp"
#include "util/regex.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

namespace ztune::init {
namespace {

using Role = Tunable::Role;

enum class RangeShape : std::uint8_t {
    log_scale,           ///< From a tenth of the value to ten times the value.
    fraction,            ///< From 0 to a limit below 1, as for dropout.
    near_one,            ///< Just below 1, as for momentum.
    utilization,         ///< From 70% to 95% of a resource.
    powers_of_two,       ///< Powers of two around the value.
    powers_of_two_below, ///< Powers of two up to the value.
    choices,
    flag,
};

struct KnownSetting {
    /// A regex that matches the end of a name whose words are joined by `_`.
    std::string_view name;
    RangeShape shape;
    Effect effect;
    Priority priority;
    Role role = Role::other;
    std::string_view choices = {}; // NOLINT(readability-redundant-member-init)
};

/// The first entry that matches is used.
constexpr std::array known_settings{
    KnownSetting{"(min|end|final|warmup|init)_(lr|learning_rate)", RangeShape::log_scale,
                 Effect::quality, Priority::medium},
    KnownSetting{"lr|learning_?rate", RangeShape::log_scale, Effect::quality, Priority::high,
                 Role::learning_rate},
    KnownSetting{"weight_?decay|wd", RangeShape::log_scale, Effect::quality, Priority::high},
    KnownSetting{"(dropout|drop_path)(_rate|_prob|_p)?", RangeShape::fraction, Effect::quality,
                 Priority::high},
    KnownSetting{"warmup_(ratio|fraction)|smoothing(_factor)?", RangeShape::fraction,
                 Effect::quality, Priority::medium},
    KnownSetting{"momentum|beta_?[12]", RangeShape::near_one, Effect::quality, Priority::medium},
    KnownSetting{"grad_norm|clip_grad|grad_clip|clip_val", RangeShape::log_scale, Effect::quality,
                 Priority::medium},
    KnownSetting{"lora_(r|alpha)", RangeShape::powers_of_two, Effect::quality, Priority::medium},
    KnownSetting{"optimizer|optim|opt", RangeShape::choices, Effect::quality, Priority::medium,
                 Role::other, "adam adamw sgd"},
    KnownSetting{"lr_scheduler_type|lr_decay_style", RangeShape::choices, Effect::quality,
                 Priority::medium, Role::other, "constant cosine linear"},
    KnownSetting{"(global|total)_(train_)?batch(_size)?|gbs", RangeShape::powers_of_two,
                 Effect::both, Priority::medium, Role::global_batch},
    KnownSetting{"(eval|val|valid|validation|test)_batch_?size", RangeShape::powers_of_two,
                 Effect::speed, Priority::medium},
    KnownSetting{"batch(_?size)?(_per_(gpu|device))?|bs|bsz|mbs", RangeShape::powers_of_two,
                 Effect::both, Priority::high, Role::batch},
    KnownSetting{"accum(ulation)?(_steps)?|accumulate_grad_batches", RangeShape::powers_of_two,
                 Effect::both, Priority::medium},
    KnownSetting{"preprocessing_num_workers|prefetch(_factor)?", RangeShape::powers_of_two,
                 Effect::speed, Priority::medium},
    KnownSetting{"n?threads|n?workers", RangeShape::powers_of_two, Effect::speed, Priority::high},
    KnownSetting{"max_num_(seqs|batched_tokens)|tile(_size)?|bucket_(cap_mb|size)",
                 RangeShape::powers_of_two, Effect::speed, Priority::high},
    KnownSetting{"nccl_(buffsize|(min|max)_nchannels|nsocks_perthread)", RangeShape::powers_of_two,
                 Effect::speed, Priority::high},
    KnownSetting{"nccl_algo", RangeShape::choices, Effect::speed, Priority::medium, Role::other,
                 "Ring Tree"},
    KnownSetting{"nccl_proto", RangeShape::choices, Effect::speed, Priority::medium, Role::other,
                 "LL LL128 Simple"},
    KnownSetting{"gpu_memory_utilization|mem_fraction_static", RangeShape::utilization,
                 Effect::speed, Priority::medium},
    KnownSetting{"parallel_size|tp|pp|chunk_size|max_connections|cpus_per_task",
                 RangeShape::powers_of_two, Effect::speed, Priority::medium},
    KnownSetting{"nproc_per_node", RangeShape::powers_of_two_below, Effect::speed,
                 Priority::medium},
    KnownSetting{
        "(gradient|activation)_checkpointing|recompute_activations|flash_attn|amp|tf32|compile|"
        "pin_memory|channels_last|sequence_parallel|distributed_optimizer|overlap_\\w+|"
        "enforce_eager|enable_(chunked_prefill|prefix_caching)",
        RangeShape::flag, Effect::speed, Priority::medium},
};

constexpr std::string_view never_tuned_words =
    "seed seeds random port ports addr address host endpoint url path dir directory file folder "
    "epoch epochs step steps iter iters iteration iterations niter samples prompts rank "
    "world node nodes nnodes machine machines processes np ntasks replicas gpu gpus ngpus device "
    "devices id ids index uid gid pid fold log logging save eval print checkpoint ckpt resume "
    "interval freq frequency every timeout time sleep restarts retries limit version debug verbose "
    "name target patience classes labels vocab token key secret password passwd pass pin auth "
    "credential credentials apikey rng maxit ep split test val valid validation";

/// A larger number is unlikely to be a size, and its multiples might not be exact.
constexpr double max_tunable_value = 1e12;

const KnownSetting* find_known_setting(const std::string& name) {
    static std::vector<Regex> patterns = [] {
        std::vector<Regex> compiled;
        compiled.reserve(known_settings.size());
        for (const KnownSetting& entry : known_settings) {
            compiled.emplace_back(fmt::format("(?:^|_)(?:{})$", entry.name));
        }
        return compiled;
    }();
    const auto found = std::ranges::find_if(patterns, [&](Regex& one) { return one.search(name); });
    return found == patterns.end()
               ? nullptr
               : &known_settings.at(static_cast<std::size_t>(found - patterns.begin()));
}

std::string choices_range(const Strings& choices, const std::string& value) {
    return choices.size() < 2 ? ""
                              : fmt::format("{{type: categorical, choices: [{}], default: {}}}",
                                            join(choices, ", "), value);
}

/// Returns a float parameter's definition. The range is widened to include the value.
std::string float_range(double low, double high, bool log, const std::string& value) {
    const double number = parse_decimal(value).value_or(0);
    return fmt::format("{{type: float, low: {}, high: {}{}, default: {}}}",
                       std::min(round_to_digits(low, 2), number),
                       std::max(round_to_digits(high, 4), number), log ? ", log: true" : "", value);
}

/// Returns these choices: the value as written, and each power of two from `value >> below` to
/// `value << above` that divides `multiple`. A `multiple` of 0 allows them all.
std::string powers_of_two_range(const std::string& value, unsigned below, unsigned above,
                                std::int64_t multiple) {
    const std::int64_t number = parse_integer(value).value_or(-1);
    if (number < 0) {
        return "";
    }
    const auto size = static_cast<std::uint64_t>(number);
    const std::uint64_t top = std::max<std::uint64_t>(size, 1) << above;
    std::set<std::uint64_t> sizes{size};
    for (std::uint64_t one = std::bit_ceil(size >> below); one <= top; one *= 2) {
        if (static_cast<std::uint64_t>(multiple) % one == 0) {
            sizes.insert(one);
        }
    }
    Strings choices;
    for (const std::uint64_t one : sizes) {
        choices.push_back(one == size ? value : std::to_string(one));
    }
    return choices_range(choices, value);
}

std::string flag_range(const Setting& setting) {
    const bool bare = setting.value.empty() && setting.key.starts_with('-');
    if (!bare && !in_word_list(lower(setting.value), "true false")) {
        return "";
    }
    return fmt::format("{{type: bool, default: {}}}", bare ? "true" : lower(setting.value));
}

std::string known_range(const KnownSetting& entry, const Setting& setting,
                        std::int64_t global_batch) {
    const std::string& value = setting.value;
    const double number = parse_decimal(value).value_or(-1);
    if (entry.shape == RangeShape::flag) {
        return flag_range(setting);
    }
    if (entry.shape == RangeShape::choices) {
        return in_word_list(value, entry.choices) ? choices_range(split(entry.choices, " "), value)
                                                  : "";
    }
    if (number < 0 || number > max_tunable_value ||
        (number > 0 && number < 1 / max_tunable_value)) {
        return "";
    }
    switch (entry.shape) {
    case RangeShape::log_scale:
        if (number == 0) {
            return entry.role == Role::learning_rate ? "" : float_range(0, 0.1, false, value);
        }
        return float_range(number / 10, number * 10, true, value);
    case RangeShape::fraction:
        return number < 1 ? float_range(0, std::clamp(3 * number, 0.2, 0.7), false, value) : "";
    case RangeShape::near_one:
        return number < 1 ? float_range(std::max(0.0, 1 - ((1 - number) * 3)),
                                        1 - ((1 - number) / 5), false, value)
                          : "";
    case RangeShape::utilization:
        return number <= 1 ? float_range(0.7, 0.95, false, value) : "";
    case RangeShape::powers_of_two_below:
        return powers_of_two_range(value, 2, 0, 0);
    default:
        return number == 0 && entry.role != Role::other
                   ? ""
                   : powers_of_two_range(value, 2, 2, entry.role == Role::batch ? global_batch : 0);
    }
}

std::string unknown_range(const Setting& setting) {
    const double number = parse_decimal(setting.value).value_or(0);
    if (setting.target == PatchTarget::launcher || number < 1 / max_tunable_value ||
        number > max_tunable_value) {
        return "";
    }
    if (!parse_integer(setting.value)) {
        return float_range(number / 2, number < 1 ? std::min(number * 2, 1.0) : number * 2, false,
                           setting.value);
    }
    // A variable whose value is 1 is usually an on/off switch.
    return setting.target == PatchTarget::env && number == 1
               ? ""
               : powers_of_two_range(setting.value, 1, 1, 0);
}

/// Returns whether the name is a switch for a setting or a count, as in `--scale-lr` and
/// `--num-batch`.
bool is_switch_or_count(const Strings& words) {
    return words.size() == 2 &&
           ((in_word_list(words[0], "use scale freeze no auto find") && words[1] == "lr") ||
            (in_word_list(words[0], "n num max") && words[1] == "batch"));
}

} // namespace

bool is_never_tuned(const Strings& words) {
    // This catches names such as PYTHONHASHSEED and `--nepochs`.
    const auto has_banned_suffix = [](const std::string& word) {
        return word.ends_with("seed") || word.ends_with("epochs") || word.ends_with("steps");
    };
    return any_in_word_list(words, never_tuned_words) ||
           std::ranges::any_of(words, has_banned_suffix);
}

std::optional<Tunable> suggest_tunable(const Setting& setting, std::int64_t global_batch) {
    constexpr std::size_t longest_name = 100;
    const Strings words = split_name(setting.name());
    if (words.empty() || setting.key.size() > longest_name ||
        contains_any(setting.key, " \t\n\x01") || is_secret(setting.key, setting.value)) {
        return std::nullopt;
    }
    const KnownSetting* const entry = find_known_setting(join(words, "_"));
    // Some names only end like a known setting, such as `--log-every-batch` and `--seed-workers`.
    if (entry != nullptr ? any_in_word_list(words, "seed port log logging print every start") ||
                               is_switch_or_count(words)
                         : is_never_tuned(words) || join(words, "").size() < 3) {
        return std::nullopt;
    }
    Tunable tunable{unknown_range(setting)};
    if (entry != nullptr) {
        tunable = {known_range(*entry, setting, global_batch), entry->effect, entry->priority,
                   entry->role};
    }
    // A value of 0 means that the user turned the feature off. A launcher's options affect the
    // entire job. Neither is tuned by default.
    if (tunable.priority == Priority::high &&
        (setting.target == PatchTarget::launcher ||
         (tunable.effect == Effect::quality && parse_decimal(setting.value) == 0.0))) {
        tunable.priority = Priority::medium;
    }
    return tunable.range.empty() ? std::nullopt : std::optional(tunable);
}

} // namespace ztune::init
