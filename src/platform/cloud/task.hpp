#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace ztune::cloud {

template <typename T> struct TaskResult {
    void return_value(T result) { value = std::move(result); }
    T take() { return std::move(value).value(); } // NOLINT(bugprone-unchecked-optional-access)

    std::optional<T> value;
};

template <> struct TaskResult<void> {
    void return_void() {}
    void take() {}
};

/// A lazy coroutine, which begins when it is awaited or started. Destroying a `Task` cancels the
/// coroutine and whatever it is waiting for. GCC 12 miscompiles aggregates and lambdas that are
/// created inside a `co_await` expression, so store them in a variable first.
template <typename T = void> class [[nodiscard]] Task {
public:
    // NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static)
    struct promise_type : TaskResult<T> {
        struct Return : std::suspend_always {
            [[nodiscard]] std::coroutine_handle<>
            await_suspend(std::coroutine_handle<promise_type> finished) const noexcept {
                return finished.promise().caller;
            }
        };

        Task get_return_object() {
            return Task(std::coroutine_handle<promise_type>::from_promise(*this));
        }
        std::suspend_always initial_suspend() { return {}; }
        Return final_suspend() noexcept { return {}; }
        void unhandled_exception() { error = std::current_exception(); }

        std::coroutine_handle<> caller = std::noop_coroutine();
        std::exception_ptr error;
    };

    [[nodiscard]] bool await_ready() const { return false; }
    // NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)

    Task() = default;
    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
    Task& operator=(Task&& other) noexcept {
        const Task old(std::exchange(handle_, std::exchange(other.handle_, {})));
        return *this;
    }
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    ~Task() {
        if (handle_) {
            handle_.destroy();
        }
    }

    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
        handle_.promise().caller = caller;
        return handle_;
    }
    /// Returns the coroutine's result, or rethrows its exception.
    T await_resume() {
        if (handle_.promise().error) {
            std::rethrow_exception(handle_.promise().error);
        }
        return handle_.promise().take();
    }

    /// Runs the coroutine until it first suspends.
    void start() { handle_.resume(); }
    [[nodiscard]] bool is_running() const { return handle_ && !handle_.done(); }

private:
    explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

    std::coroutine_handle<promise_type> handle_;
};

} // namespace ztune::cloud
