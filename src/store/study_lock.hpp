#pragma once

#include "util/files.hpp"

namespace ztune {

/// The right to run one study of a database. It ends with this object or its process, and no
/// child inherits it.
class StudyLock {
public:
    /// Throws `Error` if the study is in use.
    StudyLock(const fs::path& database, const std::string& study);

    /// Whether another process runs the study. Not for a process that holds a lock itself, which
    /// asking would release.
    static bool is_held(const fs::path& database, const std::string& study);

private:
    File file_;
};

} // namespace ztune
