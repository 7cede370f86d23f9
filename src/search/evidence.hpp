#pragma once

#include "search/domain.hpp"
#include "search/observation.hpp"

namespace ztune {

/// A trial with its place in the domain.
struct Sighting {
    Units units;
    const Observation* seen = nullptr;

    [[nodiscard]] bool is(Observation::Outcome outcome) const { return seen->outcome == outcome; }
};

using Sightings = std::vector<Sighting>;

/// Those of the trials that say something of their place. The history must outlive them.
Sightings sightings_of(const Domain& domain, const History& history);

/// Those that ended: the measured first, by loss, then the others as they came.
Sightings best_first(Sightings sightings);

/// The squared distance, where another choice or an absence counts as half an axis.
double squared_distance(const Domain& domain, const Units& a, const Units& b);

/// Tells the places where a trial would only repeat another.
class Crowding {
public:
    /// The domain must outlive this.
    explicit Crowding(const Domain& domain) : domain_(&domain) {}

    /// A trial whose outcome is `unknown` takes no place.
    void add(const Units& units, Observation::Outcome outcome);
    /// Undoes an `add`.
    void remove(const Units& units, Observation::Outcome outcome);

    /// Whether it is all but the place of a trial, or close to that of one that is running.
    [[nodiscard]] bool is_taken(const Units& units) const;

private:
    [[nodiscard]] bool within(const Units& a, const Units& b, double gap) const;

    const Domain* domain_;
    /// By a weighted sum of their places, so that only a few need comparing.
    std::multimap<double, Units> ended_;
    std::vector<Units> running_;
};

} // namespace ztune
