#pragma once

#include "platform/batch/job_folder.hpp"

namespace ztune::batch {

/// The longest time that a file written on a node may take to appear on the login host.
constexpr Duration max_file_delay = std::chrono::seconds(270);
/// How out of date a queue listing may be, since some sites answer from a cache.
constexpr Duration max_listing_delay = std::chrono::seconds(30);

/// Everything that the scheduler and the job's folder have shown about a job.
struct JobObservation {
    /// These records were read after the scheduler was queried.
    JobRecords records;
    /// The scheduler has been queried since the job was accepted.
    bool queried = false;
    /// The job was known to have started before that query.
    bool had_started = false;
    /// Empty if the scheduler no longer lists the job.
    std::optional<QueueEntry> entry;
    /// The job's resource request, as the scheduler last listed it.
    ResourceRequest resources;
    /// How long the scheduler has been listing the job as finished, or not listing it at all.
    Duration finished_for{};
    /// The job is new and has never been listed, possibly because the listing is cached.
    bool may_appear_later = false;
    /// How long before its time limit the job may receive a warning signal.
    Duration signal_lead_time{};

    [[nodiscard]] bool is_finished() const {
        return queried && (entry ? entry->phase == QueueEntry::Phase::finished : !may_appear_later);
    }
};

/// Repeated submits can create several jobs with one name. Returns the one that runs the trial.
std::optional<QueueEntry> select_entry(const std::vector<QueueEntry>& entries,
                                       const JobRecords& records);

/// Returns whether a cancelled job is gone, given the entries that were listed after the cancel.
bool is_gone(const std::vector<QueueEntry>& entries, const JobRecords& records);

JobStatus derive_status(const Scheduler& scheduler, const JobObservation& observation);

} // namespace ztune::batch
