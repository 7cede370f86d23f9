#pragma once

#include "platform/backend.hpp"
#include "platform/cloud/task_scheduler.hpp"
#include "util/error.hpp"

namespace ztune::cloud {

/// A request has failed.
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
    /// AWS's alone.
    std::string key_id;
    std::string secret;
    std::optional<Time> expires;
    /// For messages: where it is from, and what the user can do if it is refused.
    std::string advice;
};

/// Keeps a grant fresh. It is renewed beside other requests, before it expires.
class Credentials {
public:
    /// Throws `ApiError` or `Error`.
    using Source = std::function<Task<AccessToken>()>;

    Credentials(TaskScheduler& scheduler, Source source)
        : scheduler_(&scheduler), source_(std::move(source)) {}

    /// Throws `ApiError`.
    Task<AccessToken> current();
    /// The service has refused it, so the next is a new one.
    void invalidate(const AccessToken& rejected);

    /// Notes a secret for `redact`.
    void add_secret(const std::string& secret);
    /// Words from elsewhere as one short line, with no credential or signature in it.
    [[nodiscard]] std::string redact(std::string_view message) const;

    /// What a vendor's command prints. Throws `Error`, with `advice`, if it fails.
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
