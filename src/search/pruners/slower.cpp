#include "search/gp/numeric.hpp"
#include "search/pruners/pruner.hpp"
#include "search/time_objective.hpp"

#include <array>
#include <cmath>

namespace ztune {
namespace {

/// How many trials advance to `confirm`, where any of them can win.
constexpr std::size_t finalist_count = 3;
constexpr std::size_t min_timings = 3;
constexpr std::size_t max_timings = 100;
/// A parameter with at most this many values may be a switch, even if the values are numbers.
constexpr std::size_t max_switch_values = 3;
/// These margins allow for a slow start, even if a few runs have agreed closely.
constexpr double jitter_fraction = 0.03;
constexpr double jitter_seconds = 0.05;

/// The time that a complete trial printed, and the time that it ran.
struct RunTiming {
    double reading = 0;
    double seconds = 0;
};

std::vector<RunTiming> latest_timings(const Spec& spec, const History& history) {
    std::vector<RunTiming> timings;
    for (auto observation = history.rbegin();
         observation != history.rend() && timings.size() < max_timings; ++observation) {
        if (!observation->has_loss() || observation->seconds <= 0) {
            continue;
        }
        if (const auto reading =
                TimeObjective(spec.objective, observation->point).reading_for(observation->loss)) {
            timings.push_back({*reading, observation->seconds});
        }
    }
    return timings;
}

/// If the readings are clearly the run times themselves, in a common unit, returns the longest time
/// that a run with this reading may take. Two trials with different times are enough to show that.
std::optional<double> limit_if_reading_is_run_time(const std::vector<RunTiming>& timings,
                                                   double reading) {
    constexpr std::array units{1e-9, 1e-6, 1e-3, 1.0, 60.0, 3600.0};
    constexpr double min_ratio = 1.3;
    constexpr double min_covered = 0.85;
    const auto [shortest, longest] = std::ranges::minmax(timings, {}, &RunTiming::reading);
    for (const double unit : units) {
        bool fits = longest.reading > min_ratio * shortest.reading;
        double overhead = 0;
        for (const RunTiming& one : timings) {
            const double covered = one.reading * unit / one.seconds;
            fits = fits && covered > min_covered && covered < 1 + jitter_fraction;
            overhead = std::max(overhead, one.seconds - (one.reading * unit));
        }
        if (fits) {
            return (reading * unit) + (2 * overhead);
        }
    }
    return std::nullopt;
}

/// Fits a linear regression of the run time on the reading, and returns the longest plausible time
/// for a run with this reading. Returns nothing unless the slope is significantly positive.
std::optional<double> limit_from_regression(const std::vector<RunTiming>& timings, double reading) {
    if (timings.size() < min_timings) {
        return std::nullopt;
    }
    const auto count = static_cast<double>(timings.size());
    RunTiming mean;
    for (const RunTiming& one : timings) {
        mean.reading += one.reading / count;
        mean.seconds += one.seconds / count;
    }
    // The readings' sum of squares about their mean.
    double sum_squares = 0;
    double slope = 0;
    for (const RunTiming& one : timings) {
        sum_squares += std::pow(one.reading - mean.reading, 2);
        slope += (one.reading - mean.reading) * (one.seconds - mean.seconds);
    }
    slope /= sum_squares;
    const auto seconds_at = [&](double at) { return mean.seconds + (slope * (at - mean.reading)); };

    double variance = 0;
    double max_residual = 0;
    for (const RunTiming& one : timings) {
        const double excess = one.seconds - seconds_at(one.reading);
        variance += excess * excess / (count - 2);
        max_residual = std::max(max_residual, excess);
    }
    // This t value is exceeded by chance once in a thousand times.
    const double t_critical = gp::student_quantile(1e-3, count - 2);
    const double noise = t_critical * std::sqrt(variance);
    const bool is_significant = slope * std::sqrt(sum_squares) > noise;
    if (!is_significant) {
        return std::nullopt;
    }
    const double leverage = (1 / count) + (std::pow(reading - mean.reading, 2) / sum_squares);
    const double margin = noise * std::sqrt(1 + leverage);
    return std::max(seconds_at(reading), 0.0) + std::max(margin, max_residual);
}

/// Returns whether the point has a choice that no complete trial had, among parameters with at most
/// `max_choices` values. Such a choice may cost time that the reading leaves out, as a switch that
/// turns on compilation does.
bool has_untimed_choice(const Spec& spec, const History& history, const Point& point,
                        std::size_t max_choices) {
    return std::ranges::any_of(spec.space, [&](const Parameter& parameter) {
        const Value* const value = point.find(parameter.name);
        const std::uint64_t size = parameter.size().value_or(UINT64_MAX);
        if (value == nullptr || size > (value->is_number() ? max_switch_values : max_choices)) {
            return false;
        }
        return std::ranges::none_of(history, [&](const Observation& observation) {
            const Value* const theirs =
                observation.has_loss() ? observation.point.find(parameter.name) : nullptr;
            return theirs != nullptr && *theirs == *value;
        });
    });
}

/// Returns the run time after which a trial is sure to print a larger reading.
std::optional<double> run_time_for_reading(const Spec& spec, const History& history,
                                           const Point& point, double reading) {
    const std::vector<RunTiming> timings = latest_timings(spec, history);
    auto longest = timings.empty() ? std::nullopt : limit_if_reading_is_run_time(timings, reading);
    if (has_untimed_choice(spec, history, point, longest ? max_switch_values : SIZE_MAX)) {
        return std::nullopt;
    }
    if (const auto limit = limit_from_regression(timings, reading)) {
        longest = std::min(longest.value_or(HUGE_VAL), *limit);
    }
    return longest ? std::optional((*longest * (1 + jitter_fraction)) + jitter_seconds)
                   : std::nullopt;
}

/// Prunes a trial that has run for too long to win. The objective must be a time.
class SlowerPruner final : public Pruner {
public:
    explicit SlowerPruner(const Spec& spec) : spec_(&spec) {}

    [[nodiscard]] bool limits_run_time() const override { return true; }

    [[nodiscard]] std::optional<double> time_limit(const History& history,
                                                   const Point& point) const override {
        const auto loss = loss_to_beat(*spec_, history);
        TimeObjective objective(spec_->objective, point);
        const auto reading =
            loss && objective.is_monotone() ? objective.reading_for(*loss) : std::nullopt;
        if (!reading) {
            return std::nullopt;
        }
        const auto seconds = spec_->objective.duration
                                 ? reading
                                 : run_time_for_reading(*spec_, history, point, *reading);
        if (!seconds) {
            return std::nullopt;
        }
        const double allowed = *seconds * (1 + spec_->stop_early.margin);
        if (!spec_->traits.has_whole_second_clock) {
            return allowed;
        }
        // The platform counts whole seconds, so a run can be up to a second longer than reported.
        return spec_->objective.duration ? std::ceil(allowed) : allowed + 1;
    }

private:
    const Spec* spec_;
};

} // namespace

std::optional<double> loss_to_beat(const Spec& spec, const History& history) {
    std::vector<double> losses;
    for (const Observation& observation : history) {
        if (observation.outcome == Outcome::complete &&
            violated_constraint(spec.constraints, observation.point) == nullptr) {
            losses.push_back(observation.loss);
        }
    }
    const std::size_t rank = spec.confirm > 0 ? finalist_count - 1 : 0;
    if (losses.size() <= rank) {
        return std::nullopt;
    }
    std::ranges::nth_element(losses, losses.begin() + static_cast<std::ptrdiff_t>(rank));
    return losses[rank];
}

std::unique_ptr<Pruner> make_slower_pruner(const Spec& spec) {
    return std::make_unique<SlowerPruner>(spec);
}

} // namespace ztune
