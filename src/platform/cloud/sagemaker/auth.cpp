#include "platform/cloud/sagemaker/sagemaker.hpp"

namespace ztune::cloud::sagemaker {

Task<AccessToken> fetch_token(ApiClient& client) {
    AccessToken grant;
    grant.key_id = env_or_empty("AWS_ACCESS_KEY_ID");
    if (!grant.key_id.empty()) {
        grant.secret = env_or_empty("AWS_SECRET_ACCESS_KEY");
        grant.token = env_or_empty("AWS_SESSION_TOKEN");
        grant.advice = "see to AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or "
                       "unset them to use the aws command";
        co_return grant;
    }
    const std::string command = "aws configure export-credentials --format process";
    grant.advice =
        "sign in with 'aws sso login' or 'aws configure', using AWS CLI 2.9 or later, or "
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
    const std::string output = co_await client.credentials.run_command(command, grant.advice);
    const Json printed = json_or_null(output);
    grant.key_id = printed["AccessKeyId"].text();
    grant.secret = printed["SecretAccessKey"].text();
    grant.token = grant.key_id.empty() ? "" : printed["SessionToken"].text();
    grant.expires = parse_time(printed["Expiration"].text());
    co_return grant;
}

} // namespace ztune::cloud::sagemaker
