#pragma once

#include "backend/cloud/client.hpp"
#include "backend/cloud/log_pass.hpp"

namespace ztune::cloud::azureml {

/// Where to send what is meant for a URL that the service has given. Throws `Refusal` if that would
/// take the token to another's host.
std::string trusted(const Site& site, const std::string& text, bool gets_token);

/// A workspace's run history, which alone has a job's error and the way to its logs.
class History {
public:
    /// Both must outlive this. `reads` is for Resource Manager.
    History(Client& client, Limiter& reads)
        : client_(&client), reads_(&reads), blobs_(client.reactor, 50, 20),
          finding_(client.reactor) {}

    /// Null where it does not know the job yet.
    Task<Json> details_of(const std::string& id, Urgency urgency);
    /// As those of `Service`.
    Task<> read(LogPass& pass);
    Task<> probe();

private:
    Task<Answer> ask_for_bytes(const std::string& signed_url, std::int64_t from, std::int64_t count,
                               Urgency urgency);
    Task<> download(const std::string& path, const std::string& signed_url, LogPass& pass);

    Client* client_;
    Limiter* reads_;
    Limiter blobs_;
    Turnstile finding_;
    std::string url_;
};

} // namespace ztune::cloud::azureml
