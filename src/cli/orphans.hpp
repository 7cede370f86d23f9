#pragma once

#include "platform/platform.hpp"

namespace ztune {

/// Finds and removes orphans: running jobs whose database was deleted, moved or replaced.
class OrphanFinder {
public:
    /// `spec` and `base` say where to look, and must outlive this object. The database need not
    /// exist.
    OrphanFinder(const Spec& spec, const BaseJob& base, const std::filesystem::path& database);

    /// Throws `Unavailable` or `Error` if the back end cannot list its jobs.
    [[nodiscard]] std::vector<Orphan> find() const;
    /// Returns the orphans, and logs a warning with their names and the `command` that removes
    /// them. If the back end cannot list its jobs, this only logs a note.
    std::vector<Orphan> warn(const std::string& command) const; // NOLINT(modernize-use-nodiscard)
    /// Removes all orphans, logs the outcome, and returns the exit code.
    [[nodiscard]] int remove() const;

private:
    [[nodiscard]] std::set<std::string> known_jobs() const;

    const Spec* spec_;
    const BaseJob* base_;
    std::filesystem::path database_;
};

} // namespace ztune
