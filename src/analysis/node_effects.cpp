#include "analysis/node_effects.hpp"

#include "analysis/factor_effects.hpp"

#include <array>
#include <map>
#include <numeric>

namespace ztune {
namespace {

constexpr std::size_t min_jobs_tested = 10;
/// Each side of a comparison needs this many jobs.
constexpr std::size_t min_jobs_per_group = 3;
/// If there are more nodes, only the busiest are tested.
constexpr std::size_t max_nodes_tested = 200;
/// The crowded jobs' mean number of neighbours must exceed the other jobs' by this much.
constexpr double min_neighbour_excess = 0.25;
/// An effect is not reported if it is below both of these fractions: of the values, and of their
/// range.
constexpr double min_relative_effect = 0.01;
constexpr double min_effect_of_range = 0.02;

using JobIndices = std::vector<std::size_t>;

/// A possible effect, and the factor that tests it.
struct EffectCandidate {
    NodeEffect effect;
    gp::Factor factor;
    /// The effect is reported for this many units of the factor.
    double scale = 1;
};

std::map<std::string, JobIndices> group_by_node(const std::vector<JobPlacement>& placements) {
    std::map<std::string, JobIndices> groups;
    for (std::size_t k = 0; k < placements.size(); ++k) {
        groups[placements[k].node].push_back(k);
    }
    return groups;
}

/// How many other jobs shared a job's node. A yes-or-no flag would be biased: longer jobs meet more
/// neighbours, and the objective may be a time.
struct NeighbourCount {
    /// The mean over the job's run time.
    double mean = 0;
    double at_start = 0;
};

std::vector<NeighbourCount> count_neighbours(const std::vector<JobPlacement>& placements) {
    struct Moment {
        int arrivals = 0;
        /// The number of neighbours that each job has from this moment on.
        double others = 0;
        /// The integral of `others` up to this moment.
        double seconds = 0;
    };
    std::vector<NeighbourCount> neighbours(placements.size());
    for (const auto& [node, rows] : group_by_node(placements)) {
        std::map<double, Moment> moments;
        for (const std::size_t k : rows) {
            ++moments[placements[k].start].arrivals;
            --moments[placements[k].end].arrivals;
        }
        int jobs = 0;
        double then = 0;
        for (Moment last; auto& [time, moment] : moments) {
            jobs += moment.arrivals;
            moment.others = std::max(jobs - 1, 0);
            moment.seconds = last.seconds + (last.others * (time - std::exchange(then, time)));
            last = moment;
        }
        for (const std::size_t k : rows) {
            const Moment& start = moments[placements[k].start];
            const double length = placements[k].end - placements[k].start;
            neighbours[k] = {length > 0
                                 ? (moments[placements[k].end].seconds - start.seconds) / length
                                 : start.others,
                             start.others};
        }
    }
    return neighbours;
}

std::vector<EffectCandidate> node_candidates(const std::vector<JobPlacement>& placements) {
    std::vector<EffectCandidate> candidates;
    for (const auto& [node, rows] : group_by_node(placements)) {
        if (std::min(rows.size(), placements.size() - rows.size()) >= min_jobs_per_group) {
            EffectCandidate& one = candidates.emplace_back();
            one.effect = {.node = node, .jobs = rows.size()};
            for (const std::size_t k : rows) {
                one.factor.emplace_back(k, 1);
            }
        }
    }
    std::ranges::stable_sort(candidates, std::greater(),
                             [](const EffectCandidate& one) { return one.effect.jobs; });
    candidates.resize(std::min(candidates.size(), max_nodes_tested));
    return candidates;
}

/// The factor is the log of the number of jobs on the node, as n jobs each get 1/n of its time.
std::optional<EffectCandidate> overlap_candidate(const std::vector<JobPlacement>& placements,
                                                 const std::vector<double>& neighbours) {
    struct Group {
        std::size_t jobs = 0;
        double neighbours = 0;
        double amount = 0;

        void add(double count) {
            const auto size = static_cast<double>(++jobs);
            neighbours += (count - neighbours) / size;
            amount += (std::log1p(count) - amount) / size;
        }
    };
    const double mean = std::accumulate(neighbours.begin(), neighbours.end(), 0.0) /
                        static_cast<double>(neighbours.size());
    EffectCandidate one;
    Group crowded;
    Group rest;
    std::map<std::string, int> nodes;
    for (std::size_t k = 0; k < placements.size(); ++k) {
        one.factor.emplace_back(k, std::log1p(neighbours[k]));
        (neighbours[k] > mean ? crowded : rest).add(neighbours[k]);
        if (neighbours[k] > mean) {
            ++nodes[placements[k].node];
        }
    }
    if (std::min(crowded.jobs, rest.jobs) < min_jobs_per_group ||
        crowded.neighbours - rest.neighbours < min_neighbour_excess) {
        return std::nullopt;
    }
    one.scale = crowded.amount - rest.amount;
    one.effect = {
        .kind = NodeEffect::Kind::overlap,
        .node =
            std::ranges::max_element(nodes, {}, [](auto& entry) { return entry.second; })->first,
        .jobs = crowded.jobs,
        .nodes = nodes.size(),
        .neighbours = crowded.neighbours,
        .other_neighbours = rest.neighbours};
    return one;
}

/// Returns 1 or -1 if all losses have that sign, and otherwise 0.
double common_loss_sign(const std::vector<JobPlacement>& placements) {
    for (const double sign : {1, -1}) {
        if (std::ranges::all_of(placements, [&](const JobPlacement& placement) {
                return placement.loss.value_or(0) * sign > 0;
            })) {
            return sign;
        }
    }
    return 0;
}

} // namespace

std::vector<NodeEffect> find_node_effects(const EncodedSpace& space,
                                          std::vector<JobPlacement> placements) {
    std::erase_if(placements, [](const JobPlacement& placement) {
        return placement.node.empty() || placement.end < placement.start;
    });
    std::ranges::stable_sort(placements, {}, &JobPlacement::start);
    std::vector<JobPlacement> measured;
    std::array<std::vector<double>, 2> neighbour_counts;
    for (std::size_t k = 0; const NeighbourCount& neighbours : count_neighbours(placements)) {
        if (JobPlacement& placement = placements[k++]; placement.loss) {
            measured.push_back(std::move(placement));
            neighbour_counts[0].push_back(neighbours.mean);
            neighbour_counts[1].push_back(neighbours.at_start);
        }
    }
    if (measured.size() < min_jobs_tested) {
        return {};
    }
    std::vector<EffectCandidate> candidates = node_candidates(measured);
    for (const std::vector<double>& neighbours : neighbour_counts) {
        if (auto overlap = overlap_candidate(measured, neighbours)) {
            candidates.push_back(std::move(*overlap));
        }
    }
    if (candidates.empty()) {
        return {};
    }

    // A slow node multiplies a time or a rate, so losses of one sign are modelled as logs.
    const double sign = common_loss_sign(measured);
    std::vector<UnitVector> points;
    std::vector<double> values;
    for (JobPlacement& placement : measured) {
        const double loss = placement.loss.value_or(0);
        points.push_back(std::move(placement.point));
        values.push_back(sign == 0 ? loss : sign * std::log(sign * loss));
    }
    std::vector<gp::Factor> factors;
    std::ranges::transform(candidates, std::back_inserter(factors), &EffectCandidate::factor);
    const double min_effect =
        std::min(sign == 0 ? HUGE_VAL : min_relative_effect,
                 min_effect_of_range * (std::ranges::max(values) - std::ranges::min(values)));

    std::vector<NodeEffect> effects;
    for (const gp::FactorEffect& found : gp::find_factor_effects(space, points, values, factors)) {
        NodeEffect effect = candidates[found.factor].effect;
        const double size = found.coefficient * candidates[found.factor].scale;
        effect.relative = sign != 0;
        effect.change = effect.relative ? sign * std::expm1(sign * size) : size;
        if (effect.kind == NodeEffect::Kind::node
                ? std::abs(size) >= min_effect
                : size >= min_effect &&
                      std::ranges::count(effects, effect.kind, &NodeEffect::kind) == 0) {
            effects.push_back(std::move(effect));
        }
    }
    return effects;
}

} // namespace ztune
