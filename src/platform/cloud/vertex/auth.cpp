#include "platform/cloud/vertex/vertex.hpp"

namespace ztune::cloud::vertex {

Task<AccessToken> fetch_token(ApiClient& client) {
    AccessToken auth;
    for (const char* name : {"CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN"}) {
        if (!env_or_empty(name).empty()) {
            auth.token = env_or_empty(name);
            auth.advice = fmt::format("put a new token in {}, or unset it to use gcloud", name);
            co_return auth;
        }
    }
    const bool from_file = !env_or_empty("GOOGLE_APPLICATION_CREDENTIALS").empty();
    auth.advice = from_file ? "check the file that GOOGLE_APPLICATION_CREDENTIALS names"
                            : "sign in with 'gcloud auth login', or set GOOGLE_OAUTH_ACCESS_TOKEN";
    const std::string command =
        fmt::format("gcloud auth {}print-access-token", from_file ? "application-default " : "");
    auth.token = co_await client.credentials.run_command(command, auth.advice);
    co_return auth;
}

} // namespace ztune::cloud::vertex
