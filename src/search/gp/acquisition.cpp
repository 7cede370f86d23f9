#include "search/gp/acquisition.hpp"

#include "search/feasible.hpp"
#include "search/gp/kernel.hpp"

namespace ztune::gp {
namespace {

constexpr std::int64_t acquisition_tries = 10'000;
constexpr std::size_t local_candidates = 70;
constexpr std::size_t global_candidates = 100;
constexpr int gradient_calls = 15;

struct ScoredPoint {
    UnitVector units;
    double score = 0;
};

class AcquisitionOptimizer {
public:
    AcquisitionOptimizer(const EncodedSpace& space, const Acquisition& acquisition,
                         const ProximityIndex& proximity, Random& random)
        : space_(&space), acquisition_(&acquisition), proximity_(&proximity), random_(&random),
          finder_(space, random, scaled_tries(space, acquisition_tries)) {}

    /// Scores the feasible points that are not too close to a trial, and sorts them best first.
    [[nodiscard]] std::vector<ScoredPoint> score_points(std::vector<UnitVector> points) const {
        std::erase_if(points,
                      [&](const UnitVector& units) { return proximity_->is_too_close(units); });
        const Array scores = (*acquisition_)(to_matrix(*space_, points));
        std::vector<ScoredPoint> scored;
        for (Index k = 0; UnitVector& units : points) {
            if (const double score = scores[k++]; !std::isnan(score)) {
                scored.push_back({std::move(units), score});
            }
        }
        std::ranges::stable_sort(scored, std::greater(), &ScoredPoint::score);
        return scored;
    }

    /// Adds random points that differ from `from` along a few axes, by small or large steps.
    void add_perturbations(const UnitVector& from, std::size_t count,
                           std::vector<UnitVector>& points) {
        const auto axes = static_cast<double>(from.size());
        for (std::size_t k = 0; k < count; ++k) {
            UnitVector units = from;
            const double reach = 0.4 * std::pow(0.02, random_->uniform());
            const double share = std::pow(axes, -random_->uniform());
            const std::size_t forced_axis = random_->below(units.size());
            for (std::size_t i = 0; i < units.size(); ++i) {
                const double chance = is_smooth(i) ? share : std::min(share, 1 / axes);
                if (!std::isnan(units[i]) && (i == forced_axis || random_->uniform() < chance)) {
                    units[i] = space_->perturb(i, units[i], reach, *random_);
                }
            }
            keep_if_feasible(std::move(units), points);
        }
    }

    /// Adds the points that differ from `from` along one discrete axis.
    void add_neighbours(const UnitVector& from, std::vector<UnitVector>& points) {
        for (std::size_t i = 0; i < from.size(); ++i) {
            const EncodedSpace::Axis& axis = space_->axes()[i];
            if (axis.count == 0 || axis.fixed || std::isnan(from[i])) {
                continue;
            }
            std::vector<double> visited{from[i]};
            const int span = axis.has_few_values() ? static_cast<int>(axis.count) - 1 : 2;
            for (int by = -span; by <= span; ++by) {
                UnitVector units = from;
                units[i] = axis.ordered || axis.has_few_values()
                               ? space_->step_along(i, from[i], by)
                               : space_->perturb(i, from[i], 1, *random_);
                if (!has(visited, units[i])) {
                    visited.push_back(units[i]);
                    keep_if_feasible(std::move(units), points);
                }
            }
        }
    }

    ScoredPoint local_search(ScoredPoint candidate) {
        constexpr int max_steps = 6;
        const auto improves = [&](std::vector<UnitVector> points) {
            std::vector<ScoredPoint> scored = score_points(std::move(points));
            const bool improved = !scored.empty() && scored[0].score > candidate.score;
            candidate = improved ? std::move(scored[0]) : candidate;
            return improved;
        };
        for (int round = 0, steps = 0; round < 2; ++round) {
            improves(gradient_ascent(candidate.units));
            const int before = steps;
            for (std::vector<UnitVector> points; steps < max_steps; points.clear(), ++steps) {
                add_neighbours(candidate.units, points);
                if (!improves(points)) {
                    break;
                }
            }
            if (steps == before) {
                break;
            }
        }
        return candidate;
    }

private:
    [[nodiscard]] bool is_smooth(std::size_t axis) const {
        const EncodedSpace::Axis& one = space_->axes()[axis];
        return one.ordered && !one.is_parent && !one.fixed && !one.has_few_values();
    }

    void keep_if_feasible(UnitVector units, std::vector<UnitVector>& points) {
        if (finder_.repair(units)) {
            points.push_back(std::move(units));
        }
    }

    /// Returns the local maximum that the gradient leads to. It adds points on the way there, in
    /// case the maximum is infeasible or too close to a trial.
    std::vector<UnitVector> gradient_ascent(const UnitVector& from) {
        constexpr double finite_step = 1e-5;
        // The solver's first step has length 1, which is scaled to this fraction of an axis.
        constexpr double stride = 0.05;
        std::vector<std::size_t> free;
        for (std::size_t i = 0; i < from.size(); ++i) {
            if (is_smooth(i) && !std::isnan(from[i])) {
                free.push_back(i);
            }
        }
        if (free.empty()) {
            return {};
        }
        const auto count = static_cast<Index>(free.size());
        const auto axis = [&](Index k) { return free[static_cast<std::size_t>(k)]; };
        Matrix probes = to_matrix(*space_, {from}).replicate(count + 2, 1);
        const auto objective = [&](const Vector& x, Vector& gradient) {
            for (Index k = 0; k < count; ++k) {
                // The tiny shift avoids the exact values of a stepped axis, where the kernel has a
                // spike.
                probes.col(static_cast<Index>(axis(k))).setConstant((x[k] * stride) + 1e-9);
                probes(k, static_cast<Index>(axis(k))) += finite_step;
            }
            const Array scores = (*acquisition_)(probes.topRows(count + 1));
            gradient = (scores[count] - scores.head(count)) * (stride / finite_step);
            return -scores[count];
        };
        const Vector start = Vector::NullaryExpr(count, [&](Index k) { return from[axis(k)]; });
        const Vector peak =
            stride * minimize(objective, start / stride, 0, 1 / stride, gradient_calls, 0.003);
        std::vector<UnitVector> points;
        for (const double share : {1.0, 0.8, 0.5}) {
            UnitVector units = from;
            for (Index k = 0; k < count; ++k) {
                units[axis(k)] = std::lerp(start[k], peak[k], share);
            }
            keep_if_feasible(std::move(units), points);
        }
        return points;
    }

    const EncodedSpace* space_;
    const Acquisition* acquisition_;
    const ProximityIndex* proximity_;
    Random* random_;
    FeasibleFinder finder_;
};

} // namespace

std::vector<UnitVector> optimize_acquisition(const EncodedSpace& space,
                                             const Acquisition& acquisition,
                                             const ProximityIndex& proximity,
                                             const std::vector<UnitVector>& leaders,
                                             Random& random) {
    AcquisitionOptimizer optimizer(space, acquisition, proximity, random);
    std::vector<UnitVector> near;
    if (!leaders.empty()) {
        optimizer.add_neighbours(leaders[0], near);
    }
    for (std::size_t k = 0; k < leaders.size(); ++k) {
        optimizer.add_perturbations(leaders[k], local_candidates / (k + 1), near);
    }
    std::vector<ScoredPoint> found;
    FeasibleFinder finder(space, random, scaled_tries(space, acquisition_tries));
    for (const auto& points : {near, finder.sample_many(global_candidates)}) {
        if (std::vector<ScoredPoint> scored = optimizer.score_points(points); !scored.empty()) {
            found.push_back(optimizer.local_search(std::move(scored[0])));
        }
    }
    std::ranges::stable_sort(found, std::greater(), &ScoredPoint::score);
    std::vector<UnitVector> points;
    std::ranges::transform(found, std::back_inserter(points), &ScoredPoint::units);
    return points;
}

} // namespace ztune::gp
