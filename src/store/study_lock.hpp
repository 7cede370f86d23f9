#pragma once

#include "util/files.hpp"

namespace ztune {

/// The right to run one study of a database. It ends with this object or its process, and no
/// child inherits it.
class StudyLock {
public:
    enum class IfInUse : std::uint8_t { refuse, request_release };

    /// Throws `Error` if the study is in use, and stays so.
    StudyLock(const fs::path& database, const std::string& study,
              IfInUse if_in_use = IfInUse::refuse);

    /// Whether another process asks for it.
    [[nodiscard]] bool is_release_requested() const {
        return file_.lock_holder(byte_ + 1).has_value();
    }

    /// Whether another process runs the study. Not for a process that holds a lock itself, which
    /// asking would release.
    static bool is_held(const fs::path& database, const std::string& study);

private:
    File file_;
    std::int64_t byte_;
};

} // namespace ztune
