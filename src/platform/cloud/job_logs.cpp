#include "platform/cloud/job_logs.hpp"

namespace ztune::cloud {
namespace {

/// After this many graces a log counts as whole although it is empty, or grew at its last reading.
constexpr int max_grace_periods = 4;

std::int64_t stream_rank(const std::string& stream) {
    return parse_integer(stream.substr(stream.rfind('-') + 1)).value_or(0);
}

} // namespace

Strings log_stream_names(const std::string& job, std::int64_t ranks) {
    return ranks <= 1 ? Strings{""}
                      : Strings{job + "-rank-0", fmt::format("{}-rank-{}", job, ranks - 1)};
}

Strings in_rank_order(Strings streams) {
    std::ranges::sort(streams, {}, stream_rank);
    return streams;
}

LogFetch JobLogs::make_fetch(const std::string& stream, const JobSnapshot& job,
                             LogFetch::RecentEntries young, RequestPriority urgency) {
    LogFetch pass;
    pass.id = job_.id;
    pass.stream = stream;
    pass.rank = stream_rank(stream);
    pass.ranks = job.ranks;
    pass.rank_name = pass.rank == job.ranks - 1 ? job.last_rank : "";
    pass.created = job.created;
    pass.ended = job.phase == Phase::ended;
    pass.priority = urgency;
    pass.grace = service_->client.grace();
    pass.recent = young;
    pass.stop_at_restart = stop_at_restart_;
    pass.cursor = cursors_[stream];
    pass.sink = [this](LogBytes piece) {
        if (!piece.cursor.empty() || piece.restarted) {
            cursors_[piece.stream] = piece.cursor;
        }
        sink_(std::move(piece));
    };
    return pass;
}

Task<> JobLogs::read(LogFetch& pass) {
    co_await service_->read_log(pass);
    restarted_ = restarted_ || pass.restarted;
}

Task<> JobLogs::wait_until(Time time) {
    ApiClient& client = service_->client;
    return client.loop.sleep_until(Clock::now() + (time - client.now()));
}

Task<> JobLogs::read_new(JobSnapshot job) {
    const Strings streams = log_stream_names(job_.name, job.ranks);
    for (const std::string& stream : streams) {
        LogFetch pass =
            make_fetch(stream, job, LogFetch::RecentEntries::skip, RequestPriority::low);
        co_await read(pass);
    }
}

Task<> JobLogs::read_available(JobSnapshot job) {
    for (const auto& entry : cursors_) {
        LogFetch pass = make_fetch(entry.first, job, LogFetch::RecentEntries::provisional,
                                   RequestPriority::high);
        co_await read(pass);
    }
}

Task<> JobLogs::read_until_stable(JobSnapshot job) {
    const Duration grace = service_->client.grace();
    // An end that is cut to whole seconds may have been up to one later.
    Time end = std::min(job.finished.value_or(Time::max()), service_->client.now());
    if (end == std::chrono::floor<std::chrono::seconds>(end)) {
        end += std::chrono::seconds(1);
    }
    for (const std::string& stream : log_stream_names(job_.name, job.ranks)) {
        cursors_.try_emplace(stream); // One that was never followed has no cursor yet.
    }
    Strings open;
    std::ranges::transform(cursors_, std::back_inserter(open), &Cursors::value_type::first);
    for (Time next = end + grace; !open.empty();) {
        co_await wait_until(next);
        const Strings streams = std::exchange(open, {});
        for (const std::string& stream : streams) {
            LogFetch pass =
                make_fetch(stream, job, LogFetch::RecentEntries::commit, RequestPriority::normal);
            co_await read(pass);
            const bool old = pass.start_time.value_or(next) >= end + (max_grace_periods * grace);
            // One rank's lines show that the others' would have arrived.
            const bool blank =
                std::ranges::all_of(cursors_, &std::string::empty, &Cursors::value_type::second);
            if (!old && (pass.got_bytes || blank)) {
                open.push_back(stream);
            }
            next = service_->client.now() + (blank ? grace : grace / 6);
        }
    }
}

Task<> JobLogs::read_after_grace(JobSnapshot job) {
    const Time end = std::min(job.finished.value_or(Time()), service_->client.now());
    co_await wait_until(end + (2 * service_->client.grace()));
    for (const auto& entry : cursors_) {
        LogFetch pass =
            make_fetch(entry.first, job, LogFetch::RecentEntries::commit, RequestPriority::normal);
        co_await read(pass);
    }
}

} // namespace ztune::cloud
