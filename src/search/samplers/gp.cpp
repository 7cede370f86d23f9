#include "search/gp/candidates.hpp"
#include "search/samplers/sampler.hpp"

namespace ztune {
namespace {

constexpr std::size_t design_candidate_count = 64;
constexpr std::int64_t design_tries = 20'000;

/// Returns the log of the maximum projection criterion (Joseph, Gul and Ba, 2015). It grows when
/// the point is near another trial along even one axis.
double max_pro_criterion(const EncodedSpace& space, const UnitVector& units,
                         const EncodedTrials& trials) {
    constexpr double far = 0.3;
    double total = -HUGE_VAL;
    for (const EncodedTrial& other : trials) {
        double term = 0;
        for (std::size_t i = 0; i < units.size(); ++i) {
            const double gap = std::abs(units[i] - other.units[i]);
            const bool other_choice = !space.axes()[i].ordered && gap > 0;
            term -=
                2 * std::log(0.1 + (other_choice || std::isnan(gap) ? far : std::min(gap, far)));
        }
        total = std::max(total, term) + std::log1p(std::exp(-std::abs(total - term)));
    }
    return total;
}

/// Returns the fraction of each ordered axis, around its center, that candidates are drawn from.
/// The fraction grows as trials fail, or when many start at once.
double design_spread(const EncodedTrials& trials) {
    if (trials.empty()) {
        return 0.1;
    }
    const auto failed = std::ranges::count_if(
        trials, [](const EncodedTrial& one) { return one.is(Outcome::failed); });
    const auto surplus = std::max<std::ptrdiff_t>(std::ssize(trials) - 5, 0);
    return std::min(1.0, 0.55 + (0.15 * static_cast<double>(failed)) +
                             (0.05 * static_cast<double>(surplus)));
}

/// Returns feasible points for the start of a study, best first. The first trial goes near the
/// center of the space, and later ones differ from every earlier trial along every axis.
RankedCandidates design_candidates(const EncodedSpace& space, const EncodedTrials& trials,
                                   Random& random) {
    FeasibleFinder finder(space, random, scaled_tries(space, design_tries));
    const double spread = design_spread(trials);
    const std::size_t count = trials.empty() ? 1 : design_candidate_count;
    RankedCandidates ranked;
    while (ranked.size() < count && !finder.is_exhausted()) {
        UnitVector units(space.size());
        for (std::size_t i = 0; i < units.size(); ++i) {
            const bool has_middle = space.axes()[i].ordered;
            units[i] = 0.5 + ((random.uniform() - 0.5) * (has_middle ? spread : 1));
        }
        if (const auto feasible = finder.repair(units) ? units : finder.sample()) {
            ranked.emplace(max_pro_criterion(space, *feasible, trials), *feasible);
        }
    }
    return ranked;
}

/// Bayesian optimization with Gaussian processes. It uses a space-filling design until there are
/// enough results to fit them.
class GpSampler final : public Sampler {
public:
    std::optional<Point> sample(const SampleRequest& request) override {
        const EncodedSpace& space = *request.space;
        const CandidatePicker& picker = *request.picker;
        const auto point = picker.first_untried(gp_candidates(
            space, request.trials, picker.proximity(), *request.warm_start, *request.random));
        return point
                   ? point
                   : picker.best_untried(design_candidates(space, request.trials, *request.random));
    }
};

} // namespace

std::unique_ptr<Sampler> make_gp_sampler() {
    return std::make_unique<GpSampler>();
}

} // namespace ztune
