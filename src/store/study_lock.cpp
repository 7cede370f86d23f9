#include "store/study_lock.hpp"

#include "io/signals.hpp"
#include "util/error.hpp"
#include "util/strings.hpp"

#include <fcntl.h>

namespace ztune {
namespace {

fs::path lock_path(const fs::path& database) {
    return database.string() + ".lock";
}

/// Returns the byte that a study's runner locks. Another process requests a release by locking the
/// next byte. A signal would need a process id, which is meaningless on another host or in another
/// container.
std::int64_t lock_offset(const std::string& study) {
    return static_cast<std::int64_t>(stable_hash(study) & 0x7FFFFFFEU);
}

} // namespace

StudyLock::StudyLock(const fs::path& database, const std::string& study, IfInUse if_in_use)
    : file_(lock_path(database), O_RDWR | O_CREAT, File::owner_only), byte_(lock_offset(study)) {
    using namespace std::chrono_literals;
    const bool requested = if_in_use == IfInUse::request_release && file_.try_lock(byte_ + 1);
    for (const auto deadline = Clock::now() + 30s; !file_.try_lock(byte_);
         sleep_until_signal(20ms)) {
        if (!requested || Clock::now() > deadline) {
            fail("the study '{}' is in use by process {}; {}", study,
                 file_.lock_holder(byte_).value_or(0),
                 if_in_use == IfInUse::refuse
                     ? "wait for it or stop it ('ztune report' works meanwhile)"
                     : "end that process, and try again");
        }
    }
}

bool StudyLock::is_held(const fs::path& database, const std::string& study) {
    const auto file = File::try_open(lock_path(database), O_RDONLY);
    return file && file->lock_holder(lock_offset(study));
}

} // namespace ztune
