#pragma once

#include "search/evidence.hpp"

namespace ztune {

/// Legal points for a study's start, the best first: the middle of the space, and after it those
/// that differ from every earlier trial along every axis.
std::vector<Units> design_candidates(const Domain& domain, const Sightings& sightings,
                                     Random& random);

/// Legal points that differ from this one along one ordered axis, where they lie in a wide stretch
/// that no trial has been to.
std::vector<Units> probes_from(const Domain& domain, const Units& from, const Sightings& sightings,
                               Random& random);

} // namespace ztune
