#include "platform/batch/job_poller.hpp"

namespace ztune::batch {
namespace {

using namespace std::chrono_literals;

constexpr Duration min_query_interval = 2s;
constexpr Duration max_query_interval = 60s;
constexpr Duration min_poll_interval = 250ms;
constexpr Duration max_poll_interval = 1s;

} // namespace

JobPoller::JobPoller(LoginShell& shell, const Scheduler& scheduler, JobFolders folders,
                     JobOptions options, std::string study_id, Listener listener)
    : shell_(&shell), scheduler_(&scheduler), folders_(std::move(folders)),
      base_options_(std::move(options)), study_id_(std::move(study_id)),
      listener_(std::move(listener)), backoff_(stable_hash(study_id_)) {}

JobPoller::PolledJob& JobPoller::add(const std::string& name, const Strings& ids) {
    if (!jobs_.contains(name)) {
        changed_at_ = Clock::now();
        jobs_[name].observation.may_appear_later = true;
    }
    PolledJob& job = jobs_[name];
    job.ids.insert(ids.begin(), ids.end());
    job.ids.erase("");
    return job;
}

void JobPoller::invalidate(const std::string& name) {
    PolledJob& job = jobs_.at(name);
    job.observation.queried = false;
    job.finished_since.reset();
    changed_at_ = Clock::now();
}

const JobPoller::PolledJob* JobPoller::find(const std::string& name) const {
    const auto found = jobs_.find(name);
    return found != jobs_.end() ? &found->second : nullptr;
}

Duration JobPoller::poll_if_due() {
    const auto now = Clock::now();
    if (polling_ || jobs_.empty()) {
        return max_query_interval;
    }
    if (now < next_poll_at_) {
        return std::chrono::ceil<Duration>(next_poll_at_ - now);
    }
    const auto idle_time = std::chrono::ceil<Duration>(now - changed_at_);
    polling_ = true;
    next_poll_at_ = now + std::clamp(idle_time / 10, min_poll_interval, max_poll_interval);
    Strings names;
    Strings ids;
    for (const auto& [name, job] : jobs_) {
        names.push_back(name);
        ids.insert(ids.end(), job.ids.begin(), job.ids.end());
    }
    if (failing_ ||
        now - queried_at_ >= std::clamp(idle_time / 3, min_query_interval, max_query_interval)) {
        query_scheduler(names, ids);
    } else {
        read_folders(names);
    }
    return max_query_interval;
}

void JobPoller::query_scheduler(const Strings& names, const Strings& ids) {
    shell_->run_async(
        scheduler_->list_script(base_options_, study_id_, ids, use_history_),
        [this, names](const ShellResult& reply) {
            queried_at_ = Clock::now();
            use_history_ = use_history_ && !scheduler_->is_history_disabled(reply.output);
            const auto listing = scheduler_->parse_queue(reply);
            if (!listing) {
                report_fault(scheduler_->to_fault(reply));
                return;
            }
            std::map<std::string, std::vector<QueueEntry>> by_name;
            for (const QueueEntry& entry : *listing) {
                by_name[entry.name].push_back(entry);
            }
            for (const std::string& name : names) {
                if (const auto found = jobs_.find(name); found != jobs_.end()) {
                    PolledJob& job = found->second;
                    job.entries = by_name[name];
                    job.observation.queried = true;
                    job.observation.had_started = job.observation.records.start.has_value();
                    job.observation.entry = select_entry(job.entries, job.observation.records);
                }
            }
            read_folders(names);
        },
        scheduler_->setup_script());
}

void JobPoller::read_folders(const Strings& names) {
    Strings finished;
    std::ranges::copy_if(names, std::back_inserter(finished), [&](const std::string& name) {
        return jobs_.contains(name) && jobs_.at(name).observation.is_finished();
    });
    shell_->run_async(folders_.poll_script(names, finished), [this, names,
                                                              finished](const ShellResult& reply) {
        if (reply.fault || reply.exit_code != 0) {
            report_fault(scheduler_->to_fault(reply));
            return;
        }
        const bool has_root =
            !reply.output.ends_with(std::string(JobFolders::no_root_message) + "\n");
        if (saw_root_ && !has_root) {
            report_fault({Fault::Kind::transient, "cannot enter the folder " + folders_.root()});
            return;
        }
        saw_root_ = has_root;
        polling_ = false;
        failing_ = false;
        backoff_.reset();
        auto found = parse_records(reply.output);
        Strings updated;
        for (const std::string& name : names) {
            if (const auto job = jobs_.find(name); job != jobs_.end()) {
                update_job(job->second, std::move(found[name]));
                // A finished job is reported only by a poll that knew it had finished, because only
                // such a poll blocks its start and reads the scheduler's output.
                if (has(finished, name) || !job->second.observation.is_finished()) {
                    updated.push_back(name);
                }
            }
        }
        listener_(updated, {});
    });
}

void JobPoller::update_job(PolledJob& job, JobRecords records) {
    JobObservation& observation = job.observation;
    const auto now = Clock::now();
    if (records.start.has_value() != observation.records.start.has_value() ||
        records.end.has_value() != observation.records.end.has_value()) {
        changed_at_ = now;
    }
    observation.records = std::move(records);
    observation.entry = select_entry(job.entries, observation.records);
    // An earlier submit's job has claimed the folder, and the last query may have missed its id.
    if (const auto& start = observation.records.start;
        start && std::ranges::count(job.ids, job_number(start->id), job_number) == 0) {
        job.ids.insert(start->id);
        observation.queried = observation.queried && observation.entry;
    }
    if (observation.entry) {
        observation.resources = observation.entry->resources;
    }
    job.was_listed = job.was_listed || observation.entry;
    observation.may_appear_later =
        !job.was_listed && !observation.records.start && now - job.added_at < max_listing_delay;
    observation.signal_lead_time = scheduler_->signal_lead_time(base_options_);
    job.finished_since = observation.is_finished() ? job.finished_since.value_or(now)
                                                   : std::optional<Clock::time_point>();
    observation.finished_for = std::chrono::ceil<Duration>(now - job.finished_since.value_or(now));
}

void JobPoller::report_fault(const Fault& fault) {
    polling_ = false;
    failing_ = true;
    next_poll_at_ = Clock::now() + std::max(backoff_.next(), min_query_interval);
    listener_({}, fault);
}

} // namespace ztune::batch
