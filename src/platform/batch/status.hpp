#pragma once

#include "platform/batch/job_folder.hpp"

namespace ztune::batch {

/// How long a file that a node has written may take to show on the login host.
constexpr Duration max_file_delay = std::chrono::seconds(270);
/// How old a listing may be, since some sites answer from a cache.
constexpr Duration max_listing_delay = std::chrono::seconds(30);

/// All that is known of a job.
struct JobObservation {
    /// Read after the scheduler was asked.
    JobRecords records;
    /// The scheduler has been asked since the job was accepted.
    bool queried = false;
    /// The job was known to have started before it was asked.
    bool had_started = false;
    /// Nothing where it has forgotten the job.
    std::optional<QueueEntry> entry;
    /// What it last said of the job's requests.
    ResourceRequest resources;
    /// How long it has said that the job is over, or has not known it.
    Duration finished_for{};
    /// It is new and was never listed, which a cached listing would explain.
    bool may_appear_later = false;
    /// How long before its time limit it may be told to wind up.
    Duration signal_lead_time{};

    [[nodiscard]] bool is_finished() const {
        return queried && (entry ? entry->phase == QueueEntry::Phase::finished : !may_appear_later);
    }
};

/// Of the jobs with one name, which repeated submits can make, the one that counts.
std::optional<QueueEntry> select_entry(const std::vector<QueueEntry>& entries,
                                       const JobRecords& records);

/// Whether nothing is left of a job that was cancelled, by what the scheduler has listed since.
bool is_gone(const std::vector<QueueEntry>& entries, const JobRecords& records);

JobStatus derive_status(const Scheduler& scheduler, const JobObservation& observation);

} // namespace ztune::batch
