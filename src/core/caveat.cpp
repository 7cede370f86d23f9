#include "core/caveat.hpp"

#include <algorithm>
#include <array>

namespace ztune {
namespace {

constexpr auto caveat_kind_names = std::to_array<std::string_view>(
    {"log_gap",          "log_incomplete",   "cut_short",      "few_readings",
     "skipped_line",     "ambiguous_number", "missing_metric", "worker_crashed",
     "sidecar",          "restarted",        "input_changed",  "unconfirmed",
     "within_noise",     "seed_not_varied",  "no_baseline",    "defaults_changed",
     "identical_values", "metric_changed",   "node_effect",    "rough_importance",
     "doubtful_trials",  "stale_pruning"});

static_assert(caveat_kind_names.size() ==
              static_cast<std::size_t>(Caveat::Kind::stale_pruning) + 1);

} // namespace

std::string_view name_of(Caveat::Kind kind) {
    return caveat_kind_names.at(static_cast<std::size_t>(kind));
}

std::optional<Caveat::Kind> parse_caveat_kind(std::string_view name) {
    const auto index = std::ranges::find(caveat_kind_names, name) - caveat_kind_names.begin();
    return index < std::ssize(caveat_kind_names) ? std::optional(static_cast<Caveat::Kind>(index))
                                                 : std::nullopt;
}

std::vector<std::string> caveat_messages(const Caveats& caveats) {
    std::vector<std::string> messages(caveats.size());
    std::ranges::transform(caveats, messages.begin(), &Caveat::message);
    return messages;
}

bool has_caveat(const Caveats& caveats, Caveat::Kind kind) {
    return std::ranges::find(caveats, kind, &Caveat::kind) != caveats.end();
}

} // namespace ztune
