#pragma once

#include "util/files.hpp"

namespace ztune {

/// The exclusive right to run one study of a database. The lock is released with this object or its
/// process, and child processes do not inherit it.
class StudyLock {
public:
    enum class IfInUse : std::uint8_t { refuse, request_release };

    /// Throws `Error` if another process runs the study and does not release it.
    StudyLock(const fs::path& database, const std::string& study,
              IfInUse if_in_use = IfInUse::refuse);

    /// Returns whether another process is asking for the lock.
    [[nodiscard]] bool is_release_requested() const {
        return file_.lock_holder(byte_ + 1).has_value();
    }

    /// Returns whether another process runs the study. A process that holds a lock must not call
    /// this, because closing the lock file releases the process's locks.
    static bool is_held(const fs::path& database, const std::string& study);

private:
    File file_;
    std::int64_t byte_;
};

} // namespace ztune
