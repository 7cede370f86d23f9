#include "backend/cloud/credentials.hpp"

#include "backend/cloud/site.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"
#include "util/subprocess.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud {
namespace {

using namespace std::chrono_literals;

/// The vendors' commands print the token that they have until it has a little more than this left.
constexpr Duration margin = 3min;
constexpr Duration least_between_renewals = 15s;
constexpr Duration between_looks = 10ms;
constexpr std::size_t largest_output = std::size_t{1} << 20U;
constexpr int tries = 2;

bool fits_a_header(std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

} // namespace

bool Credentials::is_valid() const {
    return grant_ && wall_time() < grant_->expires.value_or(Time::max());
}

Task<Grant> Credentials::current() {
    if ((!is_valid() || wall_time() >= renew_at_) && !renewal_.is_under_way()) {
        renewal_ = renew();
        renewal_.start();
    }
    while (!is_valid() && renewal_.is_under_way()) {
        co_await reactor_->sleep_until(Clock::now() + between_looks);
    }
    if (!is_valid() && !failure_.message.empty()) {
        throw Refusal(failure_.kind, failure_.message);
    }
    if (!grant_) { // another request's refusal has come meanwhile
        co_return co_await current();
    }
    co_return *grant_;
}

Task<> Credentials::renew() {
    for (int tried = 1; tried <= tries; ++tried) {
        try {
            Grant grant = co_await source_();
            hide(grant.token);
            hide(grant.secret);
            hide(grant.key_id);
            if (!fits_a_header(grant.token + grant.key_id + grant.secret) ||
                (grant.token.empty() && grant.secret.empty()) ||
                grant.key_id.empty() != grant.secret.empty()) {
                fail("there are no usable credentials: {}", grant.advice);
            }
            const Time now = wall_time();
            // By this machine's clock, which may be wrong; the service will tell.
            if (grant.expires <= now) {
                grant.expires.reset();
            }
            const Duration life = grant.expires ? *grant.expires - now : reactor_->real(2 * margin);
            renew_at_ =
                now + std::max({life - margin, life / 2, reactor_->real(least_between_renewals)});
            grant_ = std::move(grant);
            failure_ = {};
            co_return;
        } catch (const Refusal& refusal) {
            failure_ = refusal.fault();
            failure_.kind = failure_.passes() ? failure_.kind : Fault::Kind::credentials;
        } catch (const std::exception& error) {
            failure_ = {Fault::Kind::credentials, error.what()};
        }
        renew_at_ = wall_time() + reactor_->real(least_between_renewals);
        if (tried < tries) {
            co_await reactor_->sleep(1s);
        }
    }
}

void Credentials::forget(const Grant& refused) {
    if (grant_ && grant_->token == refused.token && grant_->secret == refused.secret) {
        grant_.reset();
    }
}

void Credentials::hide(const std::string& secret) {
    constexpr std::size_t shortest = 6;
    if (secret.size() >= shortest && !has(secrets_, secret)) {
        secrets_.push_back(secret);
    }
}

std::string Credentials::redact(std::string_view words) const {
    constexpr std::size_t longest = 500;
    constexpr const char* unknown_secret =
        R"((?i)((?:[?&;](?:sig|[a-z-]*signature|[a-z_-]*token)=|\bBearer (?=\S{20})|\bya29\.)[^\s&"']+))";
    std::string text(words);
    for (const std::string& secret : secrets_) {
        text = replace_all(replace_all(text, secret, "***"), url_escape(secret), "***");
    }
    text = valid_utf8(join(split(text.substr(0, 4 * longest), " \t\r\n"), " "));
    for (std::string found; !(found = captured(unknown_secret, text)).empty();) {
        text = replace_all(text, found, "***");
    }
    return excerpt(text, longest);
}

Task<std::string> Credentials::output_of(std::string command, std::string advice) {
    log_detail("asking for credentials: " + command);
    const Strings words = split(command, " ");
    std::optional<Subprocess> process;
    try {
        process.emplace(Launch{words.at(0), words}, 1min, largest_output);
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
        co_await reactor_->sleep_until(Clock::now() + between_looks);
    }
}

} // namespace ztune::cloud
