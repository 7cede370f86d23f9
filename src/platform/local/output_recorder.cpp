#include "platform/local/output_recorder.hpp"

#include "io/signals.hpp"
#include "util/error.hpp"

namespace ztune::local {
namespace {

constexpr std::size_t max_buffered_size = std::size_t{64} << 20U;

} // namespace

void OutputRecorder::write(std::string_view bytes) {
    if (write_failure_) {
        return;
    }
    const bool was_behind = has_buffered_data();
    try {
        while (has_buffered_data()) {
            buffer_.erase(0, log_.write_some(buffer_));
        }
        while (!bytes.empty()) {
            bytes.remove_prefix(log_.write_some(bytes));
        }
    } catch (const std::runtime_error& error) {
        buffer_ += bytes;
        if (dynamic_cast<const Unavailable*>(&error) == nullptr ||
            buffer_.size() > max_buffered_size) {
            write_failure_ = {FailureReason::lost, error.what()};
            buffer_.clear();
        }
    }
    if (has_buffered_data()) {
        std::ignore = lock_->try_lock(JobFolder::full_disk_byte);
    } else if (was_behind) {
        lock_->unlock(JobFolder::full_disk_byte);
    }
}

void OutputRecorder::finish(const JobFolder& folder, JobStatus status) {
    status.finished = current_time();
    // With its folder gone, nobody will ask.
    for (; fs::exists(folder.claim_file()); sleep_until_signal(std::chrono::milliseconds(100))) {
        write("");
        status.failure = write_failure_ ? write_failure_ : status.failure;
        try {
            if (!has_buffered_data()) {
                folder.record_end(status);
                return;
            }
        } catch (const Unavailable&) {
            std::ignore = lock_->try_lock(JobFolder::full_disk_byte);
        }
        if (received_stop_signal() != 0) {
            return;
        }
    }
}

} // namespace ztune::local
