#include "platform/cloud/vertex/vertex.hpp"

namespace ztune::cloud::vertex {

Task<AccessToken> fetch_token(ApiClient& client) {
    AccessToken grant;
    for (const char* name : {"CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN"}) {
        if (!env_or_empty(name).empty()) {
            grant.token = env_or_empty(name);
            grant.advice = fmt::format("put a new token in {}, or unset it to use gcloud", name);
            co_return grant;
        }
    }
    const bool from_file = !env_or_empty("GOOGLE_APPLICATION_CREDENTIALS").empty();
    grant.advice = from_file ? "see to the file that GOOGLE_APPLICATION_CREDENTIALS names"
                             : "sign in with 'gcloud auth login', or set GOOGLE_OAUTH_ACCESS_TOKEN";
    const std::string command =
        fmt::format("gcloud auth {}print-access-token", from_file ? "application-default " : "");
    grant.token = co_await client.credentials.run_command(command, grant.advice);
    co_return grant;
}

} // namespace ztune::cloud::vertex
