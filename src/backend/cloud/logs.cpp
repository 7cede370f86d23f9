#include "backend/cloud/logs.hpp"

#include "util/numbers.hpp"

namespace ztune::cloud {
namespace {

/// After this many graces a log counts as whole although it is empty, or grew at its last reading.
constexpr int graces_until_old = 4;

std::int64_t rank_of(const std::string& stream) {
    return parse_integer(stream.substr(stream.rfind('-') + 1)).value_or(0);
}

} // namespace

Strings streams_of(const std::string& job, std::int64_t ranks) {
    return ranks <= 1 ? Strings{""}
                      : Strings{job + "-rank-0", fmt::format("{}-rank-{}", job, ranks - 1)};
}

Strings in_rank_order(Strings streams) {
    std::ranges::sort(streams, {}, rank_of);
    return streams;
}

LogPass JobLogs::pass_over(const std::string& stream, const Sighting& job, LogPass::Young young,
                           Urgency urgency) {
    LogPass pass;
    pass.id = job_.id;
    pass.stream = stream;
    pass.rank = rank_of(stream);
    pass.ranks = job.ranks;
    pass.rank_name = pass.rank == job.ranks - 1 ? job.last_rank : "";
    pass.created = job.created;
    pass.ended = job.phase == Sighting::Phase::ended;
    pass.urgency = urgency;
    pass.grace = service_->client.grace();
    pass.young = young;
    pass.one_attempt = one_attempt_;
    pass.cursor = cursors_[stream];
    pass.taker = [this](LogBytes piece) {
        if (!piece.cursor.empty() || piece.anew) {
            cursors_[piece.stream] = piece.cursor;
        }
        taker_(std::move(piece));
    };
    return pass;
}

Task<> JobLogs::read(LogPass& pass) {
    co_await service_->read(pass);
    restarted_ = restarted_ || pass.restarted;
}

Task<> JobLogs::wait_until(Time time) {
    Client& client = service_->client;
    return client.reactor.sleep_until(Clock::now() + (time - client.now()));
}

Task<> JobLogs::follow(Sighting job) {
    const Strings streams = streams_of(job_.name, job.ranks);
    for (const std::string& stream : streams) {
        LogPass pass = pass_over(stream, job, LogPass::Young::left, Urgency::leisure);
        co_await read(pass);
    }
}

Task<> JobLogs::snatch(Sighting job) {
    for (const auto& entry : cursors_) {
        LogPass pass = pass_over(entry.first, job, LogPass::Young::given, Urgency::paying);
        co_await read(pass);
    }
}

Task<> JobLogs::settle(Sighting job) {
    const Duration grace = service_->client.grace();
    // An end that is cut to whole seconds may have been up to one later.
    Time end = std::min(job.finished.value_or(Time::max()), service_->client.now());
    if (end == std::chrono::floor<std::chrono::seconds>(end)) {
        end += std::chrono::seconds(1);
    }
    for (const std::string& stream : streams_of(job_.name, job.ranks)) {
        cursors_.try_emplace(stream); // One that was never followed has no cursor yet.
    }
    Strings open;
    std::ranges::transform(cursors_, std::back_inserter(open), &Cursors::value_type::first);
    for (Time next = end + grace; !open.empty();) {
        co_await wait_until(next);
        const Strings streams = std::exchange(open, {});
        for (const std::string& stream : streams) {
            LogPass pass = pass_over(stream, job, LogPass::Young::settled, Urgency::usual);
            co_await read(pass);
            const bool old = pass.begun.value_or(next) >= end + (graces_until_old * grace);
            // One rank's lines show that the others' would have arrived.
            const bool blank =
                std::ranges::all_of(cursors_, &std::string::empty, &Cursors::value_type::second);
            if (!old && (pass.grew || blank)) {
                open.push_back(stream);
            }
            next = service_->client.now() + (blank ? grace : grace / 6);
        }
    }
}

Task<> JobLogs::review(Sighting job) {
    const Time end = std::min(job.finished.value_or(Time()), service_->client.now());
    co_await wait_until(end + (2 * service_->client.grace()));
    for (const auto& entry : cursors_) {
        LogPass pass = pass_over(entry.first, job, LogPass::Young::settled, Urgency::usual);
        co_await read(pass);
    }
}

} // namespace ztune::cloud
