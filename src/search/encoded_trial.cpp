#include "search/encoded_trial.hpp"

#include "search/pruned_losses.hpp"

namespace ztune {
namespace {

using Outcome = Observation::Outcome;

/// These distances are fractions of an axis.
constexpr double duplicate_distance = 1e-4;
constexpr double min_distance_to_running = 0.02;

/// Projects a point onto one number. Two keys differ by no more than their points do along some
/// axis.
double projection_key(const UnitVector& units) {
    double sum = 0;
    for (std::size_t i = 0; i < units.size(); ++i) {
        sum += std::isnan(units[i]) ? 0 : units[i] * std::abs(std::sin(static_cast<double>(i + 1)));
    }
    return sum / static_cast<double>(units.size());
}

} // namespace

EncodedTrials encode_trials(const EncodedSpace& space, const History& history,
                            std::vector<UnitVector> points) {
    const std::map<std::size_t, LossPrediction> predictions = predict_pruned_losses(space, history);
    EncodedTrials trials;
    for (std::size_t number = 0; number < history.size(); ++number) {
        EncodedTrial one{std::move(points[number]), &history[number]};
        const auto prediction = predictions.find(number);
        if (prediction == predictions.end()) {
            one.outcome = one.is(Outcome::pruned) ? Outcome::pending : one.outcome;
        } else if (std::isfinite(prediction->second.loss)) {
            one.loss = prediction->second.loss;
            one.stddev = prediction->second.stddev;
        } else {
            one.outcome = Outcome::failed;
        }
        if (!one.is(Outcome::unknown)) {
            trials.push_back(std::move(one));
        }
    }
    return trials;
}

EncodedTrials rank_finished(EncodedTrials trials) {
    std::erase_if(trials, [](const EncodedTrial& one) { return one.is(Outcome::pending); });
    std::ranges::stable_sort(trials, {}, &EncodedTrial::ranking_loss);
    return trials;
}

double squared_distance(const EncodedSpace& space, const UnitVector& a, const UnitVector& b,
                        double mismatch) {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        const double gap = a[i] - b[i];
        if (space.axes()[i].ordered && !std::isnan(gap)) {
            sum += gap * gap;
        } else if (gap != 0 && !(std::isnan(a[i]) && std::isnan(b[i]))) {
            sum += mismatch;
        }
    }
    return sum;
}

void ProximityIndex::add(const UnitVector& units, Outcome outcome) {
    if (outcome == Outcome::pending) {
        running_.push_back(units);
    } else if (outcome != Outcome::unknown) {
        ended_.emplace(projection_key(units), units);
    }
}

void ProximityIndex::remove(const UnitVector& units, Outcome outcome) {
    const auto is_same = [&](const UnitVector& other) { return within(units, other, 0); };
    if (outcome == Outcome::pending) {
        running_.erase(std::ranges::find_if(running_, is_same));
    } else if (outcome != Outcome::unknown) {
        ended_.erase(std::find_if(ended_.lower_bound(projection_key(units)), ended_.end(),
                                  [&](const auto& entry) { return is_same(entry.second); }));
    }
}

bool ProximityIndex::within(const UnitVector& a, const UnitVector& b, double gap) const {
    for (std::size_t i = 0; i < a.size(); ++i) {
        const double limit = space_->axes()[i].ordered ? gap : 0;
        if (std::isnan(a[i]) != std::isnan(b[i]) || std::abs(a[i] - b[i]) > limit) {
            return false;
        }
    }
    return true;
}

bool ProximityIndex::is_too_close(const UnitVector& units) const {
    const double key = projection_key(units);
    return std::any_of(ended_.lower_bound(key - duplicate_distance),
                       ended_.upper_bound(key + duplicate_distance),
                       [&](const auto& entry) {
                           return within(units, entry.second, duplicate_distance);
                       }) ||
           std::ranges::any_of(running_, [&](const UnitVector& other) {
               return within(units, other, min_distance_to_running);
           });
}

} // namespace ztune
