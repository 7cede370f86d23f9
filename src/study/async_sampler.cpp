#include "study/async_sampler.hpp"

#include "io/signals.hpp"

namespace ztune {
namespace {

/// How long a free slot waits for a suggestion that includes the latest results.
constexpr Duration fresh_point_wait = std::chrono::milliseconds(100);

} // namespace

AsyncSampler::AsyncSampler(std::unique_ptr<Suggester> suggester, Mode mode, std::size_t trials)
    : suggester_(std::move(suggester)), mode_(mode), trials_(trials) {}

AsyncSampler::~AsyncSampler() {
    if (thread_.joinable()) {
        {
            const std::scoped_lock lock(mutex_);
            stopping_ = true;
        }
        condition_.notify_one();
        thread_.join();
    }
}

void AsyncSampler::tell(std::size_t number, Observation observation) {
    const std::scoped_lock lock(mutex_);
    version_ = {std::max(version_.trials, number + 1), version_.changes + 1};
    if (thread_.joinable()) {
        updates_.emplace_back(number, std::move(observation));
        condition_.notify_one();
    } else {
        suggester_->tell(number, std::move(observation));
    }
}

std::optional<AsyncSampler::Suggestion> AsyncSampler::try_ask(Time now) {
    if (mode_ == Mode::synchronous) {
        return Suggestion{suggester_->ask()};
    }
    const std::scoped_lock lock(mutex_);
    if (error_) {
        std::rethrow_exception(error_);
    }
    const bool has_older_point = mode_ == Mode::prefetch && suggested_at_ &&
                                 suggested_at_->trials == version_.trials &&
                                 suggestion_.point.has_value();
    requested_ =
        suggested_at_ != version_ && !(has_older_point && now >= due_.value_or(Time::max()));
    if (!requested_) {
        due_.reset();
        return suggestion_;
    }
    due_ = has_older_point ? std::optional(due_.value_or(now + fresh_point_wait)) : std::nullopt;
    if (!thread_.joinable()) {
        thread_ = std::thread([this] { worker_loop(); });
    }
    condition_.notify_one();
    return std::nullopt;
}

void AsyncSampler::worker_loop() {
    std::unique_lock lock(mutex_);
    while (true) {
        condition_.wait(lock, [&] {
            return stopping_ ||
                   (suggested_at_ != version_ && !error_ &&
                    (requested_ || (mode_ == Mode::prefetch && version_.trials < trials_)));
        });
        if (stopping_) {
            return;
        }
        const HistoryVersion version = version_;
        auto updates = std::exchange(updates_, {});
        lock.unlock();
        Suggestion answer;
        std::exception_ptr error;
        try {
            for (auto& [number, observation] : updates) {
                suggester_->tell(number, std::move(observation));
            }
            answer.point = suggester_->ask();
        } catch (...) {
            error = std::current_exception();
        }
        lock.lock();
        suggested_at_ = version;
        suggestion_ = std::move(answer);
        error_ = error;
        if (requested_) {
            wake_up();
        }
    }
}

} // namespace ztune
