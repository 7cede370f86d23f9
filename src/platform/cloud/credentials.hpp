#pragma once

#include "platform/backend.hpp"
#include "platform/cloud/task_scheduler.hpp"
#include "util/error.hpp"

namespace ztune::cloud {

/// A failed request to a service.
class ApiError : public std::runtime_error {
public:
    ApiError(Fault::Kind fault_kind, const std::string& message)
        : runtime_error(message), kind(fault_kind) {}

    [[nodiscard]] Fault fault() const { return {kind, what()}; }
    [[nodiscard]] bool is_transient() const { return fault().is_transient(); }

    Fault::Kind kind;
};

struct AccessToken {
    /// A bearer token, or AWS's session token.
    std::string token;
    /// Only AWS uses `key_id` and `secret`.
    std::string key_id;
    std::string secret;
    std::optional<Time> expires;
    /// Tells the user what to do if the service rejects the token.
    std::string advice;
};

/// Caches an access token, and refreshes it in the background before it expires.
class Credentials {
public:
    /// Fetches a new token. Throws `ApiError` or `Error`.
    using Source = std::function<Task<AccessToken>()>;

    Credentials(TaskScheduler& scheduler, Source source)
        : scheduler_(&scheduler), source_(std::move(source)) {}

    /// Returns a valid token. Throws `ApiError`.
    Task<AccessToken> current();
    /// Discards a token that the service has rejected, so that `current` fetches a new one.
    void invalidate(const AccessToken& rejected);

    /// Registers a secret for `redact` to hide.
    void add_secret(const std::string& secret);
    /// Returns an external message as one short line, without any credential or signature.
    [[nodiscard]] std::string redact(std::string_view message) const;

    /// Returns the output of a vendor's CLI. Throws `Error`, with `advice`, if the command fails.
    Task<std::string> run_command(std::string command, std::string advice);

private:
    [[nodiscard]] bool is_valid() const;
    Task<> refresh();

    TaskScheduler* scheduler_;
    Source source_;
    std::optional<AccessToken> token_;
    Time refresh_at_;
    Fault failure_;
    Strings secrets_;
    Task<> refresh_task_;
};

} // namespace ztune::cloud
