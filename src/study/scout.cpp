#include "study/scout.hpp"

#include "util/signals.hpp"

namespace ztune {
namespace {

/// How long a free place waits for a point that takes the latest results into account.
constexpr Duration patience = std::chrono::milliseconds(100);

} // namespace

Scout::Scout(Searcher searcher, Mode mode, std::size_t trials)
    : searcher_(std::move(searcher)), mode_(mode), trials_(trials) {}

Scout::~Scout() {
    if (thread_.joinable()) {
        {
            const std::scoped_lock lock(mutex_);
            ending_ = true;
        }
        signal_.notify_one();
        thread_.join();
    }
}

void Scout::tell(std::size_t number, Observation seen) {
    const std::scoped_lock lock(mutex_);
    known_ = {std::max(known_.trials, number + 1), known_.changes + 1};
    if (thread_.joinable()) {
        news_.emplace_back(number, std::move(seen));
        signal_.notify_one();
    } else {
        searcher_.set(number, std::move(seen));
    }
}

std::optional<Scout::Answer> Scout::take(Time now) {
    if (mode_ == Mode::in_place) {
        return Answer{searcher_.next()};
    }
    const std::scoped_lock lock(mutex_);
    if (error_) {
        std::rethrow_exception(error_);
    }
    const bool spare = mode_ == Mode::ahead && answered_ && answered_->trials == known_.trials &&
                       answer_.point.has_value();
    wanted_ = answered_ != known_ && !(spare && now >= due_.value_or(Time::max()));
    if (!wanted_) {
        due_.reset();
        return answer_;
    }
    due_ = spare ? std::optional(due_.value_or(now + patience)) : std::nullopt;
    if (!thread_.joinable()) {
        thread_ = std::thread([this] { work(); });
    }
    signal_.notify_one();
    return std::nullopt;
}

void Scout::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        signal_.wait(lock, [&] {
            return ending_ || (answered_ != known_ && !error_ &&
                               (wanted_ || (mode_ == Mode::ahead && known_.trials < trials_)));
        });
        if (ending_) {
            return;
        }
        const Knowledge knowledge = known_;
        auto news = std::exchange(news_, {});
        lock.unlock();
        Answer answer;
        std::exception_ptr error;
        try {
            for (auto& [number, seen] : news) {
                searcher_.set(number, std::move(seen));
            }
            answer.point = searcher_.next();
        } catch (...) {
            error = std::current_exception();
        }
        lock.lock();
        answered_ = knowledge;
        answer_ = std::move(answer);
        error_ = error;
        if (wanted_) {
            wake_up();
        }
    }
}

} // namespace ztune
