#pragma once

#include "backend/backend.hpp"
#include "backend/cloud/reactor.hpp"
#include "util/error.hpp"

namespace ztune::cloud {

/// A request has failed.
class Refusal : public std::runtime_error {
public:
    Refusal(Fault::Kind how, const std::string& message) : runtime_error(message), kind(how) {}

    [[nodiscard]] Fault fault() const { return {kind, what()}; }
    [[nodiscard]] bool passes() const { return fault().passes(); }

    Fault::Kind kind;
};

struct Grant {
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
    /// Throws `Refusal` or `Error`.
    using Source = std::function<Task<Grant>()>;

    Credentials(Reactor& reactor, Source source) : reactor_(&reactor), source_(std::move(source)) {}

    /// Throws `Refusal`.
    Task<Grant> current();
    /// The service has refused it, so the next is a new one.
    void forget(const Grant& refused);

    /// Notes a secret for `redact`.
    void hide(const std::string& secret);
    /// Words from elsewhere as one short line, with no credential or signature in it.
    [[nodiscard]] std::string redact(std::string_view words) const;

    /// What a vendor's command prints. Throws `Error`, with `advice`, if it fails.
    Task<std::string> output_of(std::string command, std::string advice);

private:
    [[nodiscard]] bool is_valid() const;
    Task<> renew();

    Reactor* reactor_;
    Source source_;
    std::optional<Grant> grant_;
    Time renew_at_;
    Fault failure_;
    Strings secrets_;
    Task<> renewal_;
};

} // namespace ztune::cloud
