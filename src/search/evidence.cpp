#include "search/evidence.hpp"

#include "search/estimate.hpp"

namespace ztune {
namespace {

using Outcome = Observation::Outcome;

/// As shares of an axis.
constexpr double same_place = 1e-4;
constexpr double close_to_running = 0.02;

/// It moves by at most the largest move along one axis.
double digest(const Units& units) {
    double sum = 0;
    for (std::size_t i = 0; i < units.size(); ++i) {
        sum += std::isnan(units[i]) ? 0 : units[i] * std::abs(std::sin(static_cast<double>(i + 1)));
    }
    return sum / static_cast<double>(units.size());
}

} // namespace

Sightings sightings_of(const Domain& domain, const History& history, std::vector<Units> places) {
    const std::map<std::size_t, Outlook> estimates = estimates_of(domain, history);
    Sightings sightings;
    for (std::size_t number = 0; number < history.size(); ++number) {
        Sighting one{std::move(places[number]), &history[number]};
        const auto estimate = estimates.find(number);
        if (estimate == estimates.end()) {
            one.outcome = one.is(Outcome::pruned) ? Outcome::pending : one.outcome;
        } else if (std::isfinite(estimate->second.loss)) {
            one.loss = estimate->second.loss;
            one.doubt = estimate->second.doubt;
        } else {
            one.outcome = Outcome::bad;
        }
        if (!one.is(Outcome::unknown)) {
            sightings.push_back(std::move(one));
        }
    }
    return sightings;
}

Sightings best_first(Sightings sightings) {
    std::erase_if(sightings, [](const Sighting& one) { return one.is(Outcome::pending); });
    std::ranges::stable_sort(sightings, {}, &Sighting::standing);
    return sightings;
}

double squared_distance(const Domain& domain, const Units& a, const Units& b) {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        const double gap = a[i] - b[i];
        if (domain.axes()[i].ordered && !std::isnan(gap)) {
            sum += gap * gap;
        } else if (gap != 0 && !(std::isnan(a[i]) && std::isnan(b[i]))) {
            sum += 0.25;
        }
    }
    return sum;
}

void Crowding::add(const Units& units, Outcome outcome) {
    if (outcome == Outcome::pending) {
        running_.push_back(units);
    } else if (outcome != Outcome::unknown) {
        ended_.emplace(digest(units), units);
    }
}

void Crowding::remove(const Units& units, Outcome outcome) {
    const auto is_same = [&](const Units& other) { return within(units, other, 0); };
    if (outcome == Outcome::pending) {
        running_.erase(std::ranges::find_if(running_, is_same));
    } else if (outcome != Outcome::unknown) {
        ended_.erase(std::find_if(ended_.lower_bound(digest(units)), ended_.end(),
                                  [&](const auto& entry) { return is_same(entry.second); }));
    }
}

bool Crowding::within(const Units& a, const Units& b, double gap) const {
    for (std::size_t i = 0; i < a.size(); ++i) {
        const double limit = domain_->axes()[i].ordered ? gap : 0;
        if (std::isnan(a[i]) != std::isnan(b[i]) || std::abs(a[i] - b[i]) > limit) {
            return false;
        }
    }
    return true;
}

bool Crowding::is_taken(const Units& units) const {
    const double key = digest(units);
    return std::any_of(
               ended_.lower_bound(key - same_place), ended_.upper_bound(key + same_place),
               [&](const auto& entry) { return within(units, entry.second, same_place); }) ||
           std::ranges::any_of(running_, [&](const Units& other) {
               return within(units, other, close_to_running);
           });
}

} // namespace ztune
