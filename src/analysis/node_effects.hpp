#pragma once

#include "search/encoded_space.hpp"

namespace ztune {

/// Where and when one job ran.
struct JobPlacement {
    std::string node;
    /// In seconds, from any origin.
    double start = 0;
    double end = 0;
    /// Nothing for a job that gave no value, and so counts only as a neighbour.
    std::optional<double> loss;
    UnitVector point;
};

/// A difference in the losses that goes with where their jobs ran.
struct NodeEffect {
    enum class Kind : std::uint8_t {
        node,    ///< of one node's jobs, against those of the nodes that are not named
        overlap, ///< of the jobs that had more neighbours on their node, against the rest
    };

    Kind kind = Kind::node;
    /// For an overlap, the one where most of those jobs ran.
    std::string node;
    /// How many jobs with a loss it bears on, and on how many nodes.
    std::size_t jobs = 0;
    std::size_t nodes = 1;
    /// By how much their losses are higher: as a share if `relative`, which they are where all
    /// have one sign. An overlap's is above 0.
    double change = 0;
    bool relative = false;
    /// For an overlap, the mean number of neighbours of those jobs, and of the rest.
    double neighbours = 0;
    double other_neighbours = 0;
};

/// Those that exceed what the parameters and the noise explain, the plainest first. A pure
/// function.
std::vector<NodeEffect> find_node_effects(const EncodedSpace& space,
                                          std::vector<JobPlacement> placements);

} // namespace ztune
