#include "backend/cloud/azureml/azureml.hpp"
#include "util/clock.hpp"
#include "util/files.hpp"
#include "util/numbers.hpp"

#include <ctime>

namespace ztune::cloud::azureml {
namespace {

using std::chrono::seconds;

constexpr std::string_view resource = "https://management.azure.com/";

std::optional<std::int64_t> seconds_in(const Json& json) {
    constexpr std::int64_t most = 100'000'000'000;
    const auto number = parse_integer(json.text());
    return number > 0 && number < most ? number : std::nullopt;
}

/// Older releases of the command give it only in local time.
std::optional<Time> expiry_of(const Json& printed) {
    if (const auto since_epoch = seconds_in(printed["expires_on"])) {
        return Time(seconds(*since_epoch));
    }
    std::tm local{};
    local.tm_isdst = -1;
    if (strptime(printed["expiresOn"].text().c_str(), "%Y-%m-%d %H:%M:%S", &local) == nullptr) {
        return std::nullopt;
    }
    return Time(seconds(std::mktime(&local)));
}

/// How a service principal proves itself, as a part of a form; empty if the environment has none.
std::string proof_of(Credentials& credentials) {
    constexpr std::size_t largest = std::size_t{1} << 20U;
    const std::string secret = variable("AZURE_CLIENT_SECRET");
    const std::string file = variable("AZURE_FEDERATED_TOKEN_FILE");
    if (variable("AZURE_TENANT_ID").empty() || variable("AZURE_CLIENT_ID").empty() ||
        (secret.empty() && file.empty())) {
        return "";
    }
    const std::string proof = secret.empty() ? std::string(trim(read_file(file, largest))) : secret;
    credentials.hide(proof);
    return (secret.empty()
                ? "client_assertion_type=" +
                      url_escape("urn:ietf:params:oauth:client-assertion-type:jwt-bearer") +
                      "&client_assertion="
                : "client_secret=") +
           url_escape(proof);
}

} // namespace

Task<Grant> sign_in(Client& client) {
    Grant grant;
    const std::string proof = proof_of(client.credentials);
    if (proof.empty()) {
        grant.advice = "sign in with 'az login', or set AZURE_TENANT_ID, AZURE_CLIENT_ID and "
                       "AZURE_CLIENT_SECRET";
        const std::string command =
            fmt::format("az account get-access-token --resource {} --output json --subscription {}",
                        resource, client.site["subscription"]);
        const std::string output = co_await client.credentials.output_of(command, grant.advice);
        const Json printed = json_or_null(output);
        grant.token = printed["accessToken"].text();
        grant.expires = expiry_of(printed);
        co_return grant;
    }
    grant.advice = "see to the service principal that AZURE_CLIENT_ID names";
    Call call("sign in as AZURE_CLIENT_ID", "POST",
              fmt::format("{}/{}/oauth2/v2.0/token",
                          client.site.origin("login.microsoftonline.com"),
                          url_escape(variable("AZURE_TENANT_ID"))),
              client.others, Urgency::paying);
    call.anonymous = true;
    call.request.body =
        fmt::format("grant_type=client_credentials&client_id={}&scope={}.default&{}",
                    url_escape(variable("AZURE_CLIENT_ID")), url_escape(resource), proof);
    const Time asked = wall_time();
    const Answer answer = co_await client.ask(std::move(call));
    const Json granted = answer.json();
    grant.token = granted["access_token"].text();
    if (const auto life = seconds_in(granted["expires_in"])) {
        grant.expires = asked + seconds(*life);
    }
    co_return grant;
}

} // namespace ztune::cloud::azureml
