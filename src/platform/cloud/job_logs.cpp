#include "platform/cloud/job_logs.hpp"

namespace ztune::cloud {
namespace {

/// After this many grace periods, a log counts as complete even if it is empty or still growing.
constexpr int max_grace_periods = 4;

} // namespace

std::int64_t stream_rank(const std::string& stream) {
    return parse_integer(stream.substr(stream.rfind('-') + 1)).value_or(0);
}

Strings log_stream_names(const std::string& job, std::int64_t ranks) {
    return ranks <= 1 ? Strings{""}
                      : Strings{job + "-rank-0", fmt::format("{}-rank-{}", job, ranks - 1)};
}

Task<LogFetch> JobLogs::read(const std::string& stream, const JobSnapshot& job,
                             LogFetch::RecentEntries recent, RequestPriority priority) {
    LogFetch fetch;
    fetch.id = job_.id;
    fetch.stream = stream;
    fetch.rank = stream_rank(stream);
    fetch.ranks = job.ranks;
    fetch.rank_name = fetch.rank == job.ranks - 1 ? job.last_rank : "";
    fetch.created = job.created;
    fetch.ended = job.phase == Phase::ended;
    fetch.priority = priority;
    fetch.grace = service_->client.grace();
    fetch.recent = recent;
    fetch.stop_at_restart = stop_at_restart_;
    fetch.cursor = cursors_[stream];
    fetch.sink = [this](LogBytes chunk) {
        if (!chunk.cursor.empty() || chunk.restarted) {
            cursors_[chunk.stream] = chunk.cursor;
        }
        sink_(std::move(chunk));
    };
    co_await service_->read_log(fetch);
    restarted_ = restarted_ || fetch.restarted;
    co_return fetch;
}

Task<> JobLogs::wait_until(Time time) {
    ApiClient& client = service_->client;
    return client.scheduler.sleep_until(Clock::now() + (time - client.now()));
}

Task<> JobLogs::read_new(JobSnapshot job) {
    const Strings streams = log_stream_names(job_.name, job.ranks);
    for (const std::string& stream : streams) {
        co_await read(stream, job, LogFetch::RecentEntries::skip, RequestPriority::low);
    }
}

Task<> JobLogs::read_available(JobSnapshot job) {
    for (const auto& entry : cursors_) {
        co_await read(entry.first, job, LogFetch::RecentEntries::provisional,
                      RequestPriority::high);
    }
}

Task<> JobLogs::read_until_stable(JobSnapshot job) {
    const Duration grace = service_->client.grace();
    // If the end time was truncated to seconds, the real end may be up to a second later.
    Time end = std::min(job.finished.value_or(Time::max()), service_->client.now());
    if (end == std::chrono::floor<std::chrono::seconds>(end)) {
        end += std::chrono::seconds(1);
    }
    for (const std::string& stream : log_stream_names(job_.name, job.ranks)) {
        cursors_.try_emplace(stream); // A stream that was never read has no cursor yet.
    }
    Strings growing;
    std::ranges::transform(cursors_, std::back_inserter(growing), &Cursors::value_type::first);
    for (Time next = end + grace; !growing.empty();) {
        co_await wait_until(next);
        const Strings streams = std::exchange(growing, {});
        for (const std::string& stream : streams) {
            const LogFetch fetch = co_await read(stream, job, LogFetch::RecentEntries::commit,
                                                 RequestPriority::normal);
            const bool waited_enough =
                fetch.start_time.value_or(next) >= end + (max_grace_periods * grace);
            // If one rank's lines have arrived, the other ranks' lines have had time to arrive too.
            const bool all_empty =
                std::ranges::all_of(cursors_, &std::string::empty, &Cursors::value_type::second);
            if (!waited_enough && (fetch.got_bytes || all_empty)) {
                growing.push_back(stream);
            }
            next = service_->client.now() + (all_empty ? grace : grace / 6);
        }
    }
}

Task<> JobLogs::read_after_grace(JobSnapshot job) {
    const Time end = std::min(job.finished.value_or(Time()), service_->client.now());
    co_await wait_until(end + (2 * service_->client.grace()));
    for (const auto& entry : cursors_) {
        co_await read(entry.first, job, LogFetch::RecentEntries::commit, RequestPriority::normal);
    }
}

} // namespace ztune::cloud
