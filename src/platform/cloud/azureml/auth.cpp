#include "platform/cloud/azureml/azureml.hpp"

namespace ztune::cloud::azureml {
namespace {

using std::chrono::seconds;

constexpr std::string_view token_resource = "https://management.azure.com/";

std::optional<std::int64_t> parse_seconds(const Json& json) {
    constexpr std::int64_t max_seconds = 100'000'000'000;
    const auto number = parse_integer(json.text());
    return number > 0 && number < max_seconds ? number : std::nullopt;
}

/// Returns the form fields that authenticate a service principal, or "" if none is configured.
std::string client_credential_form(Credentials& credentials) {
    constexpr std::size_t max_file_size = std::size_t{1} << 20U;
    const std::string secret = env_or_empty("AZURE_CLIENT_SECRET");
    const std::string file = env_or_empty("AZURE_FEDERATED_TOKEN_FILE");
    if (env_or_empty("AZURE_TENANT_ID").empty() || env_or_empty("AZURE_CLIENT_ID").empty() ||
        (secret.empty() && file.empty())) {
        return "";
    }
    const std::string credential =
        secret.empty() ? std::string(trim(read_file(file, max_file_size))) : secret;
    credentials.add_secret(credential);
    return (secret.empty()
                ? "client_assertion_type=" +
                      url_escape("urn:ietf:params:oauth:client-assertion-type:jwt-bearer") +
                      "&client_assertion="
                : "client_secret=") +
           url_escape(credential);
}

} // namespace

Task<AccessToken> fetch_token(ApiClient& client) {
    AccessToken auth;
    const std::string credential = client_credential_form(client.credentials);
    if (credential.empty()) {
        auth.advice = "sign in with 'az login', using Azure CLI 2.54 or later, or set "
                      "AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET";
        const std::string command =
            fmt::format("az account get-access-token --resource {} --output json --subscription {}",
                        token_resource, client.config["subscription"]);
        const std::string output = co_await client.credentials.run_command(command, auth.advice);
        const Json printed = json_or_null(output);
        auth.token = printed["accessToken"].text();
        if (const auto since_epoch = parse_seconds(printed["expires_on"])) {
            auth.expires = Time(seconds(*since_epoch));
        }
        co_return auth;
    }
    auth.advice = "check the service principal that AZURE_CLIENT_ID names";
    ApiRequest call("sign in as AZURE_CLIENT_ID", "POST",
                    fmt::format("{}/{}/oauth2/v2.0/token",
                                client.config.base_url("login.microsoftonline.com"),
                                url_escape(env_or_empty("AZURE_TENANT_ID"))),
                    client.default_limiter, RequestPriority::high);
    call.anonymous = true;
    call.http.body = fmt::format("grant_type=client_credentials&client_id={}&scope={}.default&{}",
                                 url_escape(env_or_empty("AZURE_CLIENT_ID")),
                                 url_escape(token_resource), credential);
    const Time asked = wall_time();
    const ApiResponse response = co_await client.send(std::move(call));
    const Json granted = response.json();
    auth.token = granted["access_token"].text();
    if (const auto lifetime = parse_seconds(granted["expires_in"])) {
        auth.expires = asked + seconds(*lifetime);
    }
    co_return auth;
}

} // namespace ztune::cloud::azureml
