#include "analysis/confirmation/trial_noise.hpp"

#include "search/encoded_trial.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <tuple>

namespace ztune {
namespace {

constexpr std::size_t max_neighbour_pairs = 8;
/// Pairs are chosen among this many of the latest trials, which bounds the time.
constexpr std::size_t max_trials_searched = 60;

constexpr std::size_t min_group_size = 3;
/// With fewer trials in both groups together, fast and slow nodes could separate the groups by
/// chance.
constexpr std::size_t min_total_size = 10;
/// The distance between the groups must be this many times the range of the wider one.
constexpr double min_separation = 3;

bool are_far_apart(const Replicates& groups) {
    if (std::min(groups.leader.size(), groups.baseline.size()) < min_group_size ||
        groups.leader.size() + groups.baseline.size() < min_total_size) {
        return false;
    }
    const auto leader = std::ranges::minmax(groups.leader);
    const auto baseline = std::ranges::minmax(groups.baseline);
    return baseline.min - leader.max >
           min_separation * std::max(leader.max - leader.min, baseline.max - baseline.min);
}

} // namespace

std::vector<NeighbourPair> closest_pairs(const Spec& spec, const std::vector<TrialLoss>& trials) {
    const auto latest = std::span(trials).last(std::min(trials.size(), max_trials_searched));
    const EncodedSpace space(spec);
    std::vector<UnitVector> points;
    std::vector<std::tuple<double, std::size_t, std::size_t>> candidates;
    for (const TrialLoss& trial : latest) {
        points.push_back(space.encode(*trial.point));
        for (std::size_t other = 0; other + 1 < points.size(); ++other) {
            candidates.emplace_back(squared_distance(space, points.back(), points[other], 1),
                                    points.size() - 1, other);
        }
    }
    std::ranges::sort(candidates);
    std::vector<NeighbourPair> pairs;
    std::set<std::size_t> used;
    for (const auto& [distance, one, other] : candidates) {
        if (pairs.size() < max_neighbour_pairs && !used.contains(one) && !used.contains(other)) {
            pairs.emplace_back(latest[one].loss, latest[other].loss);
            used.insert({one, other});
        }
    }
    return pairs;
}

double loss_resolution(const std::vector<TrialLoss>& trials) {
    constexpr int max_decimals = 15;
    int decimals = 0;
    for (const TrialLoss& trial : trials) {
        for (; decimals < max_decimals; ++decimals) {
            const double steps = trial.loss * std::pow(10, decimals);
            if (std::abs(steps - std::round(steps)) <= std::abs(steps) * 1e-12) {
                break;
            }
        }
    }
    return std::pow(10, -decimals);
}

std::optional<Replicates> find_replicates(const std::vector<TrialLoss>& trials,
                                          std::size_t leader) {
    for (const auto& [name, before] : trials.at(0).point->values) {
        const Value* const after = trials.at(leader).point->find(name);
        if (after == nullptr || *after == before) {
            continue;
        }
        Replicates groups;
        // Unless the groups alternate in time, a machine that got faster would look the same.
        bool alternate = false;
        for (const TrialLoss& trial : trials) {
            const Value* const value = trial.point->find(name);
            if (value != nullptr && *value == *after) {
                groups.leader.push_back(trial.loss);
            } else if (value != nullptr && *value == before) {
                groups.baseline.push_back(trial.loss);
                alternate = !groups.leader.empty();
            }
        }
        if (alternate && are_far_apart(groups)) {
            return groups;
        }
    }
    return std::nullopt;
}

} // namespace ztune
