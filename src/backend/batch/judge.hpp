#pragma once

#include "backend/batch/job_folder.hpp"

namespace ztune::batch {

/// How long a file that a node has written may take to show on the login host.
constexpr Duration longest_file_delay = std::chrono::seconds(270);
/// How old a listing may be, since some sites answer from a cache.
constexpr Duration longest_listing_delay = std::chrono::seconds(30);

/// All that is known of a job.
struct Evidence {
    /// Read after the scheduler was asked.
    Records records;
    /// The scheduler has been asked since the job was accepted.
    bool asked = false;
    /// The job was known to have started before it was asked.
    bool had_started = false;
    /// Nothing where it has forgotten the job.
    std::optional<Listed> listed;
    /// What it last said of the job's requests.
    Booking booking;
    /// How long it has said that the job is over, or has not known it.
    Duration over_for{};
    /// It is new and was never listed, which a cached listing would explain.
    bool may_yet_show = false;
    /// How long before its time limit it may be told to wind up.
    Duration notice{};

    [[nodiscard]] bool is_over() const {
        return asked && (listed ? listed->phase == Listed::Phase::over : !may_yet_show);
    }
};

/// Of the jobs with one name, which repeated submits can make, the one that counts.
std::optional<Listed> pick(const std::vector<Listed>& namesakes, const Records& records);

/// Whether nothing is left of a job that was cancelled, by what the scheduler has listed since.
bool is_gone(const std::vector<Listed>& namesakes, const Records& records);

JobStatus judge(const Scheduler& scheduler, const Evidence& evidence);

} // namespace ztune::batch
