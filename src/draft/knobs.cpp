#include "draft/knobs.hpp"

#include "draft/secrets.hpp"
#include "draft/words.hpp"
#include "util/numbers.hpp"
#include "util/regex.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>

namespace ztune::draft {
namespace {

using Role = Knob::Role;

enum class Shape : std::uint8_t {
    decades,   ///< a tenth to ten times
    fraction,  ///< from 0 up
    near_one,  ///< as a momentum is
    share,     ///< most of something
    doublings, ///< powers of two around it
    halvings,  ///< powers of two up to it
    words,
    flag,
};

struct Entry {
    /// Matches the end of a name whose words are joined by `_`.
    std::string_view name;
    Shape shape;
    Aim aim;
    Worth worth;
    Role role = Role::other;
    std::string_view choices = {}; // NOLINT(readability-redundant-member-init)
};

/// The first that matches counts.
constexpr std::array known{
    Entry{"(min|end|final|warmup|init)_(lr|learning_rate)", Shape::decades, Aim::quality,
          Worth::some},
    Entry{"lr|learning_?rate", Shape::decades, Aim::quality, Worth::high, Role::learning_rate},
    Entry{"weight_?decay|wd", Shape::decades, Aim::quality, Worth::high},
    Entry{"(dropout|drop_path)(_rate|_prob|_p)?", Shape::fraction, Aim::quality, Worth::high},
    Entry{"warmup_(ratio|fraction)|smoothing(_factor)?", Shape::fraction, Aim::quality,
          Worth::some},
    Entry{"momentum|beta_?[12]", Shape::near_one, Aim::quality, Worth::some},
    Entry{"grad_norm|clip_grad|grad_clip|clip_val", Shape::decades, Aim::quality, Worth::some},
    Entry{"lora_(r|alpha)", Shape::doublings, Aim::quality, Worth::some},
    Entry{"optimizer|optim|opt", Shape::words, Aim::quality, Worth::some, Role::other,
          "adam adamw sgd"},
    Entry{"lr_scheduler_type|lr_decay_style", Shape::words, Aim::quality, Worth::some, Role::other,
          "constant cosine linear"},
    Entry{"(global|total)_(train_)?batch(_size)?|gbs", Shape::doublings, Aim::both, Worth::some,
          Role::global_batch},
    Entry{"(eval|val|valid|validation|test)_batch_?size", Shape::doublings, Aim::speed,
          Worth::some},
    Entry{"batch(_?size)?(_per_(gpu|device))?|bs|bsz|mbs", Shape::doublings, Aim::both, Worth::high,
          Role::batch},
    Entry{"accum(ulation)?(_steps)?|accumulate_grad_batches", Shape::doublings, Aim::both,
          Worth::some},
    Entry{"preprocessing_num_workers|prefetch(_factor)?", Shape::doublings, Aim::speed,
          Worth::some},
    Entry{"n?threads|n?workers", Shape::doublings, Aim::speed, Worth::high},
    Entry{"max_num_(seqs|batched_tokens)|tile(_size)?|bucket_(cap_mb|size)", Shape::doublings,
          Aim::speed, Worth::high},
    Entry{"nccl_(buffsize|(min|max)_nchannels|nsocks_perthread)", Shape::doublings, Aim::speed,
          Worth::high},
    Entry{"nccl_algo", Shape::words, Aim::speed, Worth::some, Role::other, "Ring Tree"},
    Entry{"nccl_proto", Shape::words, Aim::speed, Worth::some, Role::other, "LL LL128 Simple"},
    Entry{"gpu_memory_utilization|mem_fraction_static", Shape::share, Aim::speed, Worth::some},
    Entry{"parallel_size|tp|pp|chunk_size|max_connections|cpus_per_task", Shape::doublings,
          Aim::speed, Worth::some},
    Entry{"nproc_per_node", Shape::halvings, Aim::speed, Worth::some},
    Entry{"(gradient|activation)_checkpointing|recompute_activations|flash_attn|amp|tf32|compile|"
          "pin_memory|channels_last|sequence_parallel|distributed_optimizer|overlap_\\w+|"
          "enforce_eager|enable_(chunked_prefill|prefix_caching)",
          Shape::flag, Aim::speed, Worth::some},
};

constexpr std::string_view never_words =
    "seed seeds random port ports addr address host endpoint url path dir directory file folder "
    "epoch epochs step steps iter iters iteration iterations niter samples prompts rank "
    "world node nodes nnodes machine machines processes np ntasks replicas gpu gpus ngpus device "
    "devices id ids index uid gid pid fold log logging save eval print checkpoint ckpt resume "
    "interval freq frequency every timeout time sleep restarts retries limit version debug verbose "
    "name target patience classes labels vocab token key secret password passwd pass pin auth "
    "credential credentials apikey rng maxit ep split test val valid validation";

/// Past this, a number is no size, and its multiples might not be exact.
constexpr double largest = 1e12;

const Entry* entry_for(const std::string& name) {
    static std::vector<Regex> patterns = [] {
        std::vector<Regex> compiled;
        compiled.reserve(known.size());
        for (const Entry& entry : known) {
            compiled.emplace_back(fmt::format("(?:^|_)(?:{})$", entry.name));
        }
        return compiled;
    }();
    const auto found = std::ranges::find_if(patterns, [&](Regex& one) { return one.search(name); });
    return found == patterns.end() ? nullptr
                                   : &known.at(static_cast<std::size_t>(found - patterns.begin()));
}

std::string choices_range(const Strings& choices, const std::string& value) {
    return choices.size() < 2 ? ""
                              : fmt::format("{{type: categorical, choices: [{}], default: {}}}",
                                            join(choices, ", "), value);
}

/// It is widened to hold the value.
std::string float_range(double low, double high, bool log, const std::string& value) {
    const double number = parse_decimal(value).value_or(0);
    return fmt::format("{{type: float, low: {}, high: {}{}, default: {}}}",
                       std::min(round_to_digits(low, 2), number),
                       std::max(round_to_digits(high, 4), number), log ? ", log: true" : "", value);
}

/// The powers of two within `reach` doublings, and the value itself as it is spelled.
std::string doublings_range(const std::string& value, unsigned below, unsigned above,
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

std::string words_range(const std::string& value, std::string_view list) {
    return listed(value, list) ? choices_range(split(list, " "), value) : "";
}

std::string flag_range(const Setting& setting) {
    const bool bare = setting.value.empty() && setting.key.starts_with('-');
    if (!bare && !listed(lower(setting.value), "true false")) {
        return "";
    }
    return fmt::format("{{type: bool, default: {}}}", bare ? "true" : lower(setting.value));
}

std::string range_of(const Entry& entry, const Setting& setting, std::int64_t global_batch) {
    const std::string& value = setting.value;
    const double number = parse_decimal(value).value_or(-1);
    if (entry.shape == Shape::words || entry.shape == Shape::flag) {
        return entry.shape == Shape::flag ? flag_range(setting) : words_range(value, entry.choices);
    }
    if (number < 0 || number > largest || (number > 0 && number < 1 / largest)) {
        return "";
    }
    switch (entry.shape) {
    case Shape::decades:
        if (number == 0) {
            return entry.role == Role::learning_rate ? "" : float_range(0, 0.1, false, value);
        }
        return float_range(number / 10, number * 10, true, value);
    case Shape::fraction:
        return number < 1 ? float_range(0, std::clamp(3 * number, 0.2, 0.7), false, value) : "";
    case Shape::near_one:
        return number < 1 ? float_range(std::max(0.0, 1 - ((1 - number) * 3)),
                                        1 - ((1 - number) / 5), false, value)
                          : "";
    case Shape::share:
        return number <= 1 ? float_range(0.7, 0.95, false, value) : "";
    case Shape::halvings:
        return doublings_range(value, 2, 0, 0);
    default:
        return number == 0 && entry.role != Role::other
                   ? ""
                   : doublings_range(value, 2, 2, entry.role == Role::batch ? global_batch : 0);
    }
}

std::string unknown_range(const Setting& setting) {
    const double number = parse_decimal(setting.value).value_or(0);
    if (setting.place == Place::launcher || number < 1 / largest || number > largest) {
        return "";
    }
    if (!parse_integer(setting.value)) {
        return float_range(number / 2, number < 1 ? std::min(number * 2, 1.0) : number * 2, false,
                           setting.value);
    }
    // A variable that is 1 is mostly a switch.
    return setting.place == Place::env && number == 1 ? ""
                                                      : doublings_range(setting.value, 1, 1, 0);
}

/// A switch for a setting or a count of it, as `--scale-lr` and `--num-batch` are.
bool is_about_it(const Strings& words) {
    return words.size() == 2 &&
           ((listed(words[0], "use scale freeze no auto find") && words[1] == "lr") ||
            (listed(words[0], "n num max") && words[1] == "batch"));
}

} // namespace

bool is_never_tuned(const Strings& words) {
    // As in PYTHONHASHSEED and `--nepochs`.
    const auto ends_so = [](const std::string& word) {
        return word.ends_with("seed") || word.ends_with("epochs") || word.ends_with("steps");
    };
    return any_listed(words, never_words) || std::ranges::any_of(words, ends_so);
}

std::optional<Knob> knob_for(const Setting& setting, std::int64_t global_batch) {
    constexpr std::size_t longest_name = 100;
    const Strings words = words_of(setting.name());
    if (words.empty() || setting.key.size() > longest_name ||
        contains_any(setting.key, " \t\n\x01") || is_secret(setting.key, setting.value)) {
        return std::nullopt;
    }
    const Entry* const entry = entry_for(join(words, "_"));
    // As in `--log-every-batch` and `--seed-workers`.
    if (entry != nullptr
            ? any_listed(words, "seed port log logging print every start") || is_about_it(words)
            : is_never_tuned(words) || join(words, "").size() < 3) {
        return std::nullopt;
    }
    Knob knob{unknown_range(setting)};
    if (entry != nullptr) {
        knob = {range_of(*entry, setting, global_batch), entry->aim, entry->worth, entry->role};
    }
    // A 0 has switched it off, and a launcher's settings shape the whole job.
    if (knob.worth == Worth::high &&
        (setting.place == Place::launcher ||
         (knob.aim == Aim::quality && parse_decimal(setting.value) == 0.0))) {
        knob.worth = Worth::some;
    }
    return knob.range.empty() ? std::nullopt : std::optional(knob);
}

} // namespace ztune::draft
