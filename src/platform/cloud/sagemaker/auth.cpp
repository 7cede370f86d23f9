#include "platform/cloud/sagemaker/sagemaker.hpp"

namespace ztune::cloud::sagemaker {

Task<AccessToken> fetch_token(ApiClient& client) {
    AccessToken auth;
    auth.key_id = env_or_empty("AWS_ACCESS_KEY_ID");
    if (!auth.key_id.empty()) {
        auth.secret = env_or_empty("AWS_SECRET_ACCESS_KEY");
        auth.token = env_or_empty("AWS_SESSION_TOKEN");
        auth.advice = "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or "
                      "unset them to use the aws command";
        co_return auth;
    }
    const std::string command = "aws configure export-credentials --format process";
    auth.advice = "sign in with 'aws sso login' or 'aws configure', using AWS CLI 2.9 or later, or "
                  "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
    const std::string output = co_await client.credentials.run_command(command, auth.advice);
    const Json printed = json_or_null(output);
    auth.key_id = printed["AccessKeyId"].text();
    auth.secret = printed["SecretAccessKey"].text();
    auth.token = auth.key_id.empty() ? "" : printed["SessionToken"].text();
    auth.expires = parse_time(printed["Expiration"].text());
    co_return auth;
}

} // namespace ztune::cloud::sagemaker
