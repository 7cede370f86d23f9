#pragma once

#include "platform/platform.hpp"
#include "store/store.hpp"

namespace ztune {

/// Finds and ends the jobs that a lost database has left behind.
class OrphanFinder {
public:
    /// `spec` and `base` say where to look, and must outlive this. The database need not exist.
    OrphanFinder(const Spec& spec, const BaseJob& base, const std::filesystem::path& database);

    /// Throws `Unavailable` or `Error` if the back end does not tell.
    [[nodiscard]] std::vector<Orphan> find() const;
    /// Names them in a warning, with the `command` that ends them, and returns them. A back end
    /// that does not tell is no error.
    std::vector<Orphan> warn(const std::string& command) const; // NOLINT(modernize-use-nodiscard)
    /// Removes them all, says so, and returns the exit code.
    [[nodiscard]] int remove() const;

private:
    [[nodiscard]] std::set<std::string> known_jobs() const;

    const Spec* spec_;
    const BaseJob* base_;
    std::filesystem::path database_;
};

} // namespace ztune
