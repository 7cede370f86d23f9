#include "platform/cloud/credentials.hpp"

#include "io/log.hpp"
#include "io/subprocess.hpp"
#include "platform/cloud/service_config.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;

/// The vendors' CLIs print their cached token until it has a little more than this left.
constexpr Duration refresh_margin = 3min;
constexpr Duration min_refresh_interval = 15s;
constexpr Duration token_poll_interval = 10ms;
constexpr std::size_t max_command_output = std::size_t{1} << 20U;
constexpr int refresh_attempts = 2;

bool is_header_safe(std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

} // namespace

bool Credentials::is_valid() const {
    return token_ && wall_time() < token_->expires.value_or(Time::max());
}

Task<AccessToken> Credentials::current() {
    if ((!is_valid() || wall_time() >= refresh_at_) && !refresh_task_.is_running()) {
        refresh_task_ = refresh();
        refresh_task_.start();
    }
    while (!is_valid() && refresh_task_.is_running()) {
        co_await scheduler_->sleep_until(Clock::now() + token_poll_interval);
    }
    if (!is_valid() && !failure_.message.empty()) {
        throw ApiError(failure_.kind, failure_.message);
    }
    if (!token_) { // Another request has invalidated the token meanwhile.
        co_return co_await current();
    }
    co_return *token_;
}

Task<> Credentials::refresh() {
    for (int attempt = 1; attempt <= refresh_attempts; ++attempt) {
        try {
            AccessToken auth = co_await source_();
            add_secret(auth.token);
            add_secret(auth.secret);
            add_secret(auth.key_id);
            if (!is_header_safe(auth.token + auth.key_id + auth.secret) ||
                (auth.token.empty() && auth.secret.empty()) ||
                auth.key_id.empty() != auth.secret.empty()) {
                fail("there are no usable credentials: {}", auth.advice);
            }
            const Time now = wall_time();
            // The local clock may be wrong, so the service decides whether the token has expired.
            if (auth.expires <= now) {
                auth.expires.reset();
            }
            const Duration lifetime =
                auth.expires ? *auth.expires - now : scheduler_->real_duration(2 * refresh_margin);
            refresh_at_ = now + std::max({lifetime - refresh_margin, lifetime / 2,
                                          scheduler_->real_duration(min_refresh_interval)});
            token_ = std::move(auth);
            failure_ = {};
            co_return;
        } catch (const ApiError& error) {
            failure_ = error.fault();
            failure_.kind = failure_.is_transient() ? failure_.kind : Fault::Kind::credentials;
        } catch (const std::exception& error) {
            failure_ = {Fault::Kind::credentials, error.what()};
        }
        refresh_at_ = wall_time() + scheduler_->real_duration(min_refresh_interval);
        if (attempt < refresh_attempts) {
            co_await scheduler_->sleep(1s);
        }
    }
}

void Credentials::invalidate(const AccessToken& rejected) {
    if (token_ && token_->token == rejected.token && token_->secret == rejected.secret) {
        token_.reset();
    }
}

void Credentials::add_secret(const std::string& secret) {
    constexpr std::size_t min_length = 6;
    if (secret.size() >= min_length && !has(secrets_, secret)) {
        secrets_.push_back(secret);
    }
}

std::string Credentials::redact(std::string_view message) const {
    constexpr std::size_t max_length = 500;
    constexpr const char* unknown_secret =
        R"((?i)((?:[?&;](?:sig|[a-z-]*signature|[a-z_-]*token)=|\bBearer (?=\S{20})|\bya29\.)[^\s&"']+))";
    std::string text(message);
    for (const std::string& secret : secrets_) {
        text = replace_all(replace_all(text, secret, "***"), url_escape(secret), "***");
    }
    text = valid_utf8(join(split(text.substr(0, 4 * max_length), " \t\r\n"), " "));
    for (std::string found; !(found = first_capture(unknown_secret, text)).empty();) {
        text = replace_all(text, found, "***");
    }
    return excerpt(text, max_length);
}

Task<std::string> Credentials::run_command(std::string command, std::string advice) {
    log_verbose("asking for credentials: " + command);
    const Strings words = split(command, " ");
    std::optional<Subprocess> process;
    try {
        process.emplace(SpawnOptions{words.at(0), words}, 1min, max_command_output);
    } catch (const Error& error) {
        fail("there are no credentials: {}; {}", error.what(), advice);
    }
    for (;;) {
        if (const auto result = process->poll()) {
            if (!result->failure.empty()) {
                fail("'{}' gave no credentials ({}): {}; {}", command, result->failure,
                     redact(result->errors), advice);
            }
            co_return std::string(trim(decode_text_file(result->output)));
        }
        co_await scheduler_->sleep_until(Clock::now() + token_poll_interval);
    }
}

} // namespace ztune::cloud
