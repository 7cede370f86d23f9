#include "backend/local/recorder.hpp"

#include "util/error.hpp"
#include "util/signals.hpp"

namespace ztune::local {
namespace {

constexpr std::size_t most_waiting = std::size_t{64} << 20U;

} // namespace

void Recorder::write(std::string_view bytes) {
    if (loss_) {
        return;
    }
    const bool was_behind = is_behind();
    try {
        while (is_behind()) {
            waiting_.erase(0, log_.write_some(waiting_));
        }
        while (!bytes.empty()) {
            bytes.remove_prefix(log_.write_some(bytes));
        }
    } catch (const std::runtime_error& error) {
        waiting_ += bytes;
        if (dynamic_cast<const Unavailable*>(&error) == nullptr || waiting_.size() > most_waiting) {
            loss_ = {Reason::lost, error.what()};
            waiting_.clear();
        }
    }
    if (is_behind()) {
        std::ignore = lock_->try_lock(JobFolder::full_disk_byte);
    } else if (was_behind) {
        lock_->unlock(JobFolder::full_disk_byte);
    }
}

void Recorder::finish(const JobFolder& folder, JobStatus status) {
    status.finished = current_time();
    // With its folder gone, nobody will ask.
    for (; fs::exists(folder.claim()); sleep_until_signal(std::chrono::milliseconds(100))) {
        write("");
        status.failure = loss_ ? loss_ : status.failure;
        try {
            if (!is_behind()) {
                folder.record_end(status);
                return;
            }
        } catch (const Unavailable&) {
            std::ignore = lock_->try_lock(JobFolder::full_disk_byte);
        }
        if (interruption() != 0) {
            return;
        }
    }
}

} // namespace ztune::local
