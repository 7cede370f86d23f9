#pragma once

#include "backend/cloud/credentials.hpp"
#include "backend/cloud/limiter.hpp"
#include "backend/cloud/site.hpp"

namespace ztune::cloud {

/// The parser's own words could quote a secret.
Json json_or_null(std::string_view text);

struct Call {
    /// `purpose` follows "cannot".
    Call(std::string purpose, std::string method, std::string url, Limiter& limit, Urgency how);

    /// Makes this the body.
    void carry(const Json& json);

    std::string what;
    HttpRequest request;
    Limiter* limiter;
    Urgency urgency;
    /// It gets no credentials.
    bool anonymous = false;
    /// The caller has waited for its turn.
    bool has_turn = false;
};

struct Answer {
    /// Throws the fault, if there is one.
    void require() const;
    /// The same, unless the service has only refused the request for what it is.
    void require_unless_rejected() const;
    /// As `require`, and if the body is no JSON object.
    [[nodiscard]] Json json() const;

    /// 0 where none came.
    int status = 0;
    std::string body;
    /// The service's clock showed at least this when it got the request.
    Time asked;
    /// Set unless it succeeded.
    std::optional<Fault> fault;
    /// The service's names for its refusal, the outer one first, and its words.
    Strings codes;
    std::string words;
    std::string what;
};

/// Sends one service's requests: in their turn, with credentials, and again where that is safe.
class Client {
public:
    using SignIn = Task<Grant> (*)(Client&);

    Client(Kind kind, Site where, SignIn sign_in);

    /// A request that is `once` is repeated only where the service has said that it did nothing.
    Task<Answer> ask(Call call);

    /// By the service's clock, which is not behind this.
    [[nodiscard]] Time now() const;
    /// The site's, in real time.
    [[nodiscard]] Duration grace() const { return reactor.real(site.grace); }

    std::string title;
    Site site;
    Reactor reactor;
    /// For the hosts that state no limit.
    Limiter others;
    Credentials credentials;

private:
    Task<Answer> exchange(const Call& call, const Grant& grant, Duration& retry_after);
    void explain(const HttpResponse& response, Answer& answer) const;

    /// The service's clock less the steady one.
    std::optional<Duration> offset_;
};

} // namespace ztune::cloud
