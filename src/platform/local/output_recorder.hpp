#pragma once

#include "platform/local/job_folder.hpp"

namespace ztune::local {

/// Writes a job's log and its end for the supervisor. What a full disk does not take waits in
/// memory, since holding the job up would change its time.
class OutputRecorder {
public:
    /// The supervisor's `lock` must outlive this.
    OutputRecorder(File log, const File& lock) : log_(std::move(log)), lock_(&lock) {}

    /// With no bytes, it only tries again what waits.
    void write(std::string_view bytes);
    [[nodiscard]] bool has_buffered_data() const { return !buffer_.empty(); }
    /// Set once a part of the log is gone for good.
    [[nodiscard]] const std::optional<Failure>& write_failure() const { return write_failure_; }

    /// Records the end once the whole log is written. It waits for room until it is interrupted.
    void finish(const JobFolder& folder, JobStatus status);

private:
    File log_;
    const File* lock_;
    std::string buffer_;
    std::optional<Failure> write_failure_;
};

} // namespace ztune::local
