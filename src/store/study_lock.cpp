#include "store/study_lock.hpp"

#include "util/error.hpp"
#include "util/strings.hpp"

#include <fcntl.h>

namespace ztune {
namespace {

fs::path lock_path(const fs::path& database) {
    return database.string() + ".lock";
}

/// Each study locks one byte of the file.
std::int64_t byte_for(const std::string& study) {
    return static_cast<std::int64_t>(stable_hash(study) & 0x7FFFFFFFU);
}

} // namespace

StudyLock::StudyLock(const fs::path& database, const std::string& study)
    : file_(lock_path(database), O_RDWR | O_CREAT, File::owner_only) {
    if (!file_.try_lock(byte_for(study))) {
        fail("the study '{}' is in use by process {}; wait for it or stop it ('ztune report' works "
             "meanwhile)",
             study, file_.lock_holder(byte_for(study)).value_or(0));
    }
}

bool StudyLock::is_held(const fs::path& database, const std::string& study) {
    const auto file = File::try_open(lock_path(database), O_RDONLY);
    return file && file->lock_holder(byte_for(study));
}

} // namespace ztune
