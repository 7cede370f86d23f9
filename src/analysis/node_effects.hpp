#pragma once

#include "search/encoded_space.hpp"

namespace ztune {

/// Where and when one job ran.
struct JobPlacement {
    std::string node;
    /// The times are in seconds, from any origin.
    double start = 0;
    double end = 0;
    /// A job without a loss counts only as a neighbour of other jobs.
    std::optional<double> loss;
    UnitVector point;
};

/// A difference in the losses that is explained by where the jobs ran.
struct NodeEffect {
    enum class Kind : std::uint8_t {
        node,    ///< compares one node's jobs with the jobs of the nodes that have no effect
        overlap, ///< compares the jobs that had more neighbours on their node with the rest
    };

    Kind kind = Kind::node;
    /// For an overlap, the node where most of the affected jobs ran.
    std::string node;
    /// How many jobs with a loss are affected, and on how many nodes.
    std::size_t jobs = 0;
    std::size_t nodes = 1;
    /// How much higher the affected losses are. It is a fraction if `relative` is set, which
    /// happens when all losses have the same sign. For an overlap it is always positive.
    double change = 0;
    bool relative = false;
    /// For an overlap, the mean number of neighbours of the affected jobs, and of the rest.
    double neighbours = 0;
    double other_neighbours = 0;
};

/// Returns the effects that the parameters and the noise cannot explain, strongest first. The
/// result depends only on the arguments.
std::vector<NodeEffect> find_node_effects(const EncodedSpace& space,
                                          std::vector<JobPlacement> placements);

} // namespace ztune
