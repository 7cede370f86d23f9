#include "backend/kubernetes/credentials.hpp"

#include "backend/kubernetes/kubeconfig_entry.hpp"
#include "util/clock.hpp"
#include "util/log.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// Credentials are renewed halfway through their life, or this long before its end.
constexpr Duration largest_margin = 1min;
constexpr Duration shortest_use = 500ms;
/// For credentials that seem to have expired already, as when a clock is wrong.
constexpr Duration doubtful_use = 5s;
constexpr Duration token_file_use = 1s;
/// A plugin that has worked may only lack the network, as when a laptop wakes.
constexpr int most_failures = 4;
constexpr Duration first_retry = 500ms;
/// A plugin that fails so slowly is waiting for a person, and is not asked again.
constexpr Duration slow_failure = 30s;

/// What a plugin last gave this process for a server. Each part of ztune has a connection of its
/// own, and a plugin may prompt, so a new connection starts with this.
std::optional<Grant>& last_grant(const std::string& server, const Plugin& plugin) {
    static std::map<Strings, std::optional<Grant>> grants;
    Strings key = plugin.arguments;
    key.insert(key.end(), {server, plugin.command});
    for (const auto& [name, value] : plugin.env) {
        key.push_back(name + "=" + value);
    }
    return grants[key];
}

} // namespace

const Identity* Credentials::identity() {
    try {
        renew();
    } catch (const Error& error) {
        failed(error);
    }
    const bool usable = grant_ && (wall_time() < grant_->expires.value_or(Time::max()));
    return usable ? &grant_->identity : nullptr;
}

void Credentials::attend() {
    if (plugin_ && !plugin_result_) {
        plugin_result_ = plugin_->poll();
    }
    if (plugin_result_) {
        loan_.reset();
    }
}

void Credentials::renew() {
    if (!plugin_ && wall_time() < renew_at_) {
        return;
    }
    if (!user_.plugin) {
        Grant grant{user_.identity, {}};
        if (!user_.token_file.empty()) {
            try {
                grant.identity.authorization = bearer(read_credential_file(user_.token_file));
            } catch (const Error& error) {
                if (grant.identity.authorization.empty()) {
                    fail("tokenFile {}: {}", user_.token_file.string(), error.what());
                }
            }
        }
        take(std::move(grant));
    } else if (!plugin_) {
        const std::optional<Grant>& last = last_grant(connection_->server, *user_.plugin);
        if (generation_ == 0 && last &&
            wall_time() + largest_margin < last->expires.value_or(Time::max())) {
            take(*last);
            return;
        }
        plugin_started_ = Clock::now();
        loan_.emplace();
        plugin_ = start_plugin(*user_.plugin);
    } else {
        attend();
        if (const auto result = std::exchange(plugin_result_, {})) {
            const Grant grant = read_grant(*user_.plugin, *result);
            last_grant(connection_->server, *user_.plugin) = grant;
            take(grant);
        }
    }
}

void Credentials::take(Grant grant) {
    const Time now = wall_time();
    renew_at_ = user_.token_file.empty() ? Time::max() : now + token_file_use;
    if (grant.expires) {
        const Duration life = *grant.expires > now ? *grant.expires - now : doubtful_use;
        grant.expires = now + std::max(life, shortest_use);
        renew_at_ = now + std::max(life - std::min(life / 2, largest_margin), shortest_use);
    }
    grant_ = std::move(grant);
    plugin_.reset();
    failures_ = 0;
    ++generation_;
}

void Credentials::failed(const Error& error) {
    const bool slow = plugin_ && Clock::now() - plugin_started_ >= slow_failure;
    plugin_.reset();
    loan_.reset();
    const Time now = wall_time();
    if (grant_ && now < grant_->expires.value_or(Time::max())) {
        log_warning(fmt::format("{}; the old credentials are used while they last", error.what()));
        renew_at_ = std::min(now + doubtful_use, grant_->expires.value_or(Time::max()));
    } else if (generation_ > 0 && !slow && ++failures_ <= most_failures) {
        renew_at_ = now + first_retry * (1U << static_cast<unsigned>(failures_ - 1));
    } else {
        failures_ = 0;
        throw Error(error.what());
    }
}

void Credentials::refused(int generation) {
    if (generation != generation_ || !grant_) {
        return;
    }
    grant_.reset();
    if (plugin_) {
        return;
    }
    renew_at_ = {};
    try {
        user_ = read_user_again(*connection_);
    } catch (const Error& error) {
        log_warning(error.what());
    }
}

} // namespace ztune::kube
