#pragma once

#include "patch/isolation/outputs.hpp"

namespace ztune::isolation {

/// What is to become of one mention when the job's outputs move.
struct PathEdit {
    struct Insertion {
        /// A place in the old text.
        std::size_t at = 0;
        std::string text;
    };

    enum class Necessity : std::uint8_t {
        /// The mention must get its insertions, and must otherwise stay as it is.
        required,
        /// It is a variable or a script's argument. It gets its insertions if that suits all of its
        /// uses, since the uses that ztune cannot follow then move too.
        preferred,
        /// It may change along with a variable, or not.
        none,
    };

    std::string before;
    /// In the order of their places.
    std::vector<Insertion> insertions;
    Necessity necessity = Necessity::required;

    [[nodiscard]] std::string after() const;
};

/// Decides for each mention whether it follows an output to its new place. Throws `Error` for a
/// step that reads an output in a way that cannot follow.
std::vector<PathEdit> plan_paths(const JobScan& scan, const JobWrites& writes,
                                 const RunSettings& request);

} // namespace ztune::isolation
