#include "search/gp/climb.hpp"

#include "search/gp/kernel.hpp"
#include "search/legal.hpp"

namespace ztune::gp {
namespace {

constexpr std::int64_t tries = 10'000;
constexpr std::size_t near_count = 70;
constexpr std::size_t far_count = 100;
constexpr int sliding_calls = 15;

struct Candidate {
    Units units;
    double worth = 0;
};

class Climber {
public:
    Climber(const Domain& domain, const Worth& worth, const Crowding& crowding, Random& random)
        : domain_(&domain), worth_(&worth), crowding_(&crowding), random_(&random),
          finder_(domain, random, affordable_tries(domain, tries)) {}

    /// Those of the legal points that are not taken, the worthiest first.
    [[nodiscard]] std::vector<Candidate> judge(std::vector<Units> points) const {
        std::erase_if(points, [&](const Units& units) { return crowding_->is_taken(units); });
        const Array worths = (*worth_)(to_matrix(*domain_, points));
        std::vector<Candidate> judged;
        for (Index k = 0; Units& units : points) {
            if (const double worth = worths[k++]; !std::isnan(worth)) {
                judged.push_back({std::move(units), worth});
            }
        }
        std::ranges::stable_sort(judged, std::greater(), &Candidate::worth);
        return judged;
    }

    /// Points that differ from this one along a few axes, by much or by little.
    void scatter(const Units& from, std::size_t count, std::vector<Units>& points) {
        const auto axes = static_cast<double>(from.size());
        for (std::size_t k = 0; k < count; ++k) {
            Units units = from;
            const double reach = 0.4 * std::pow(0.02, random_->uniform());
            const double share = std::pow(axes, -random_->uniform());
            const std::size_t surely = random_->below(units.size());
            for (std::size_t i = 0; i < units.size(); ++i) {
                const double chance = is_smooth(i) ? share : std::min(share, 1 / axes);
                if (!std::isnan(units[i]) && (i == surely || random_->uniform() < chance)) {
                    units[i] = domain_->moved(i, units[i], reach, *random_);
                }
            }
            keep_if_legal(std::move(units), points);
        }
    }

    /// Points that differ from this one along one discrete axis.
    void add_neighbours(const Units& from, std::vector<Units>& points) {
        for (std::size_t i = 0; i < from.size(); ++i) {
            const Domain::Axis& axis = domain_->axes()[i];
            if (axis.count == 0 || axis.held || std::isnan(from[i])) {
                continue;
            }
            std::vector<double> places{from[i]};
            const int span = axis.has_few_values() ? static_cast<int>(axis.count) - 1 : 2;
            for (int by = -span; by <= span; ++by) {
                Units units = from;
                units[i] = axis.ordered || axis.has_few_values()
                               ? domain_->stepped(i, from[i], by)
                               : domain_->moved(i, from[i], 1, *random_);
                if (!has(places, units[i])) {
                    places.push_back(units[i]);
                    keep_if_legal(std::move(units), points);
                }
            }
        }
    }

    Candidate ascend(Candidate candidate) {
        constexpr int most_steps = 6;
        const auto gains = [&](std::vector<Units> points) {
            std::vector<Candidate> judged = judge(std::move(points));
            const bool gained = !judged.empty() && judged[0].worth > candidate.worth;
            candidate = gained ? std::move(judged[0]) : candidate;
            return gained;
        };
        for (int round = 0, steps = 0; round < 2; ++round) {
            gains(slide(candidate.units));
            const int before = steps;
            for (std::vector<Units> points; steps < most_steps; points.clear(), ++steps) {
                add_neighbours(candidate.units, points);
                if (!gains(points)) {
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
        const Domain::Axis& one = domain_->axes()[axis];
        return one.ordered && !one.parent && !one.held && !one.has_few_values();
    }

    void keep_if_legal(Units units, std::vector<Units>& points) {
        if (finder_.mend(units)) {
            points.push_back(std::move(units));
        }
    }

    /// The top that the gradient leads to, and points on the way, in case it is illegal or taken.
    std::vector<Units> slide(const Units& from) {
        constexpr double nudge = 1e-5;
        // The solver's first step has length 1, which is this much of an axis.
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
        Matrix probes = to_matrix(*domain_, {from}).replicate(count + 2, 1);
        const auto slope = [&](const Vector& place, Vector& gradient) {
            for (Index k = 0; k < count; ++k) {
                // Off the values of a stepped axis, where the kernel has a spike.
                probes.col(static_cast<Index>(axis(k))).setConstant((place[k] * stride) + 1e-9);
                probes(k, static_cast<Index>(axis(k))) += nudge;
            }
            const Array worths = (*worth_)(probes.topRows(count + 1));
            gradient = (worths[count] - worths.head(count)) * (stride / nudge);
            return -worths[count];
        };
        const Vector start = Vector::NullaryExpr(count, [&](Index k) { return from[axis(k)]; });
        const Vector top =
            stride * minimize(slope, start / stride, 0, 1 / stride, sliding_calls, 0.003);
        std::vector<Units> points;
        for (const double share : {1.0, 0.8, 0.5}) {
            Units units = from;
            for (Index k = 0; k < count; ++k) {
                units[axis(k)] = std::lerp(start[k], top[k], share);
            }
            keep_if_legal(std::move(units), points);
        }
        return points;
    }

    const Domain* domain_;
    const Worth* worth_;
    const Crowding* crowding_;
    Random* random_;
    LegalFinder finder_;
};

} // namespace

std::vector<Units> climb(const Domain& domain, const Worth& worth, const Crowding& crowding,
                         const std::vector<Units>& leaders, Random& random) {
    Climber climber(domain, worth, crowding, random);
    std::vector<Units> near;
    if (!leaders.empty()) {
        climber.add_neighbours(leaders[0], near);
    }
    for (std::size_t k = 0; k < leaders.size(); ++k) {
        climber.scatter(leaders[k], near_count / (k + 1), near);
    }
    std::vector<Candidate> found;
    LegalFinder finder(domain, random, affordable_tries(domain, tries));
    for (const auto& points : {near, finder.draw_many(far_count)}) {
        if (std::vector<Candidate> judged = climber.judge(points); !judged.empty()) {
            found.push_back(climber.ascend(std::move(judged[0])));
        }
    }
    std::ranges::stable_sort(found, std::greater(), &Candidate::worth);
    std::vector<Units> points;
    points.reserve(found.size());
    for (Candidate& candidate : found) {
        points.push_back(std::move(candidate.units));
    }
    return points;
}

} // namespace ztune::gp
