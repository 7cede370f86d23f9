#include "backend/batch/watch.hpp"

namespace ztune::batch {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_between_calls = 2s;
constexpr Duration longest_between_calls = 60s;
constexpr Duration shortest_between_looks = 250ms;
constexpr Duration longest_between_looks = 1s;

} // namespace

Watch::Watch(LoginShell& shell, const Scheduler& scheduler, JobFolders folders, Asked asked,
             std::string study_id, Listener listener)
    : shell_(&shell), scheduler_(&scheduler), folders_(std::move(folders)),
      asked_(std::move(asked)), study_id_(std::move(study_id)), listener_(std::move(listener)),
      backoff_(stable_hash(study_id_)) {}

Watch::Job& Watch::add(const std::string& name, const Strings& ids) {
    if (!jobs_.contains(name)) {
        news_at_ = Clock::now();
        jobs_[name].evidence.may_yet_show = true;
    }
    Job& job = jobs_[name];
    job.ids.insert(ids.begin(), ids.end());
    job.ids.erase("");
    return job;
}

void Watch::ask_again(const std::string& name) {
    Job& job = jobs_.at(name);
    job.evidence.asked = false;
    job.over_since.reset();
    news_at_ = Clock::now();
}

const Watch::Job* Watch::find(const std::string& name) const {
    const auto found = jobs_.find(name);
    return found != jobs_.end() ? &found->second : nullptr;
}

Duration Watch::advance() {
    const auto now = Clock::now();
    if (looking_ || jobs_.empty()) {
        return longest_between_calls;
    }
    if (now < due_) {
        return std::chrono::ceil<Duration>(due_ - now);
    }
    const auto quiet = std::chrono::ceil<Duration>(now - news_at_);
    looking_ = true;
    due_ = now + std::clamp(quiet / 10, shortest_between_looks, longest_between_looks);
    if (failing_ ||
        now - asked_at_ >= std::clamp(quiet / 3, shortest_between_calls, longest_between_calls)) {
        ask_scheduler();
    } else {
        Strings names;
        for (const auto& [name, job] : jobs_) {
            names.push_back(name);
        }
        read_folders(names);
    }
    return longest_between_calls;
}

void Watch::ask_scheduler() {
    Strings names;
    Strings ids;
    for (const auto& [name, job] : jobs_) {
        names.push_back(name);
        ids.insert(ids.end(), job.ids.begin(), job.ids.end());
    }
    shell_->run(
        scheduler_->list(asked_, study_id_, ids, history_),
        [this, names](const Reply& reply) {
            asked_at_ = Clock::now();
            history_ = history_ && !scheduler_->denies_history(reply.output);
            const auto listing = scheduler_->read_list(reply);
            if (!listing) {
                fail(scheduler_->fault_of(reply));
                return;
            }
            std::map<std::string, std::vector<Listed>> by_name;
            for (const Listed& one : *listing) {
                by_name[one.name].push_back(one);
            }
            for (const std::string& name : names) {
                if (const auto found = jobs_.find(name); found != jobs_.end()) {
                    Job& job = found->second;
                    job.namesakes = by_name[name];
                    job.evidence.asked = true;
                    job.evidence.had_started = job.evidence.records.start.has_value();
                    job.evidence.listed = pick(job.namesakes, job.evidence.records);
                }
            }
            read_folders(names);
        },
        scheduler_->setup());
}

void Watch::read_folders(const Strings& names) {
    Strings over;
    std::ranges::copy_if(names, std::back_inserter(over), [&](const std::string& name) {
        return jobs_.contains(name) && jobs_.at(name).evidence.is_over();
    });
    shell_->run(folders_.look(names, over), [this, names, over](const Reply& reply) {
        if (reply.fault || reply.code != 0) {
            fail(scheduler_->fault_of(reply));
            return;
        }
        const bool has_home = !reply.output.ends_with(std::string(JobFolders::no_home) + "\n");
        if (saw_home_ && !has_home) {
            fail({Fault::Kind::passing, "cannot enter the folder " + folders_.home()});
            return;
        }
        saw_home_ = has_home;
        looking_ = false;
        failing_ = false;
        backoff_.reset();
        auto found = read_records(reply.output);
        Strings taken;
        for (const std::string& name : names) {
            if (const auto job = jobs_.find(name); job != jobs_.end()) {
                take(job->second, std::move(found[name]));
                // A job is judged as over only by a look that was made for that.
                if (has(over, name) || !job->second.evidence.is_over()) {
                    taken.push_back(name);
                }
            }
        }
        listener_(taken, {});
    });
}

void Watch::take(Job& job, Records records) {
    Evidence& evidence = job.evidence;
    const auto now = Clock::now();
    if (records.start.has_value() != evidence.records.start.has_value() ||
        records.end.has_value() != evidence.records.end.has_value()) {
        news_at_ = now;
    }
    evidence.records = std::move(records);
    evidence.listed = pick(job.namesakes, evidence.records);
    // An earlier submit has made the claim, and the scheduler was perhaps not asked about that one.
    if (const auto& start = evidence.records.start;
        start && std::ranges::count(job.ids, job_number(start->id), job_number) == 0) {
        job.ids.insert(start->id);
        evidence.asked = evidence.asked && evidence.listed;
    }
    if (evidence.listed) {
        evidence.booking = evidence.listed->booking;
    }
    job.was_listed = job.was_listed || evidence.listed;
    evidence.may_yet_show =
        !job.was_listed && !evidence.records.start && now - job.added < longest_listing_delay;
    evidence.notice = scheduler_->notice(asked_);
    job.over_since =
        evidence.is_over() ? job.over_since.value_or(now) : std::optional<Clock::time_point>();
    evidence.over_for = std::chrono::ceil<Duration>(now - job.over_since.value_or(now));
}

void Watch::fail(const Fault& fault) {
    looking_ = false;
    failing_ = true;
    due_ = Clock::now() + std::max(backoff_.next(), shortest_between_calls);
    listener_({}, fault);
}

} // namespace ztune::batch
