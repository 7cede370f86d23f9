#include "platform/kubernetes/credentials.hpp"

#include "io/log.hpp"
#include "platform/kubernetes/kubeconfig_node.hpp"
#include "util/clock.hpp"

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

/// Credentials are renewed halfway through their life, or this long before its end.
constexpr Duration max_renewal_margin = 1min;
constexpr Duration min_token_lifetime = 500ms;
/// For credentials that seem to have expired already, as when a clock is wrong.
constexpr Duration expired_token_lifetime = 5s;
constexpr Duration token_file_interval = 1s;
/// A plugin that has worked may only lack the network, as when a laptop wakes.
constexpr int max_plugin_failures = 4;
constexpr Duration initial_plugin_backoff = 500ms;
/// A plugin that fails so slowly is waiting for a person, and is not asked again.
constexpr Duration slow_plugin_failure = 30s;

/// What a plugin last gave this process for a server. Each part of ztune has a connection of its
/// own, and a plugin may prompt, so a new connection starts with this.
std::optional<ExecCredential>& cached_credential(const std::string& server,
                                                 const ExecPlugin& plugin) {
    static std::map<Strings, std::optional<ExecCredential>> grants;
    Strings key = plugin.arguments;
    key.insert(key.end(), {server, plugin.command});
    for (const auto& [name, value] : plugin.env) {
        key.push_back(name + "=" + value);
    }
    return grants[key];
}

} // namespace

const ClientAuth* CredentialProvider::current_auth() {
    try {
        renew();
    } catch (const Error& error) {
        handle_failure(error);
    }
    const bool usable = credential_ && (wall_time() < credential_->expires.value_or(Time::max()));
    return usable ? &credential_->auth : nullptr;
}

void CredentialProvider::poll_plugin() {
    if (plugin_ && !plugin_result_) {
        plugin_result_ = plugin_->poll();
    }
    if (plugin_result_) {
        terminal_guard_.reset();
    }
}

void CredentialProvider::renew() {
    if (!plugin_ && wall_time() < renew_at_) {
        return;
    }
    if (!user_.plugin) {
        ExecCredential grant{user_.auth, {}};
        if (!user_.token_file.empty()) {
            try {
                grant.auth.authorization = bearer_header(read_credential_file(user_.token_file));
            } catch (const Error& error) {
                if (grant.auth.authorization.empty()) {
                    fail("tokenFile {}: {}", user_.token_file.string(), error.what());
                }
            }
        }
        set_credential(std::move(grant));
    } else if (!plugin_) {
        const std::optional<ExecCredential>& last =
            cached_credential(connection_->server, *user_.plugin);
        if (generation_ == 0 && last &&
            wall_time() + max_renewal_margin < last->expires.value_or(Time::max())) {
            set_credential(*last);
            return;
        }
        plugin_started_ = Clock::now();
        terminal_guard_.emplace();
        plugin_ = start_plugin(*user_.plugin);
    } else {
        poll_plugin();
        if (const auto result = std::exchange(plugin_result_, {})) {
            const ExecCredential grant = read_exec_credential(*user_.plugin, *result);
            cached_credential(connection_->server, *user_.plugin) = grant;
            set_credential(grant);
        }
    }
}

void CredentialProvider::set_credential(ExecCredential grant) {
    const Time now = wall_time();
    renew_at_ = user_.token_file.empty() ? Time::max() : now + token_file_interval;
    if (grant.expires) {
        const Duration life = *grant.expires > now ? *grant.expires - now : expired_token_lifetime;
        grant.expires = now + std::max(life, min_token_lifetime);
        renew_at_ =
            now + std::max(life - std::min(life / 2, max_renewal_margin), min_token_lifetime);
    }
    credential_ = std::move(grant);
    plugin_.reset();
    failures_ = 0;
    ++generation_;
}

void CredentialProvider::handle_failure(const Error& error) {
    const bool slow = plugin_ && Clock::now() - plugin_started_ >= slow_plugin_failure;
    plugin_.reset();
    terminal_guard_.reset();
    const Time now = wall_time();
    if (credential_ && now < credential_->expires.value_or(Time::max())) {
        log_warning(fmt::format("{}; the old credentials are used while they last", error.what()));
        renew_at_ =
            std::min(now + expired_token_lifetime, credential_->expires.value_or(Time::max()));
    } else if (generation_ > 0 && !slow && ++failures_ <= max_plugin_failures) {
        renew_at_ = now + initial_plugin_backoff * (1U << static_cast<unsigned>(failures_ - 1));
    } else {
        failures_ = 0;
        throw Error(error.what());
    }
}

void CredentialProvider::invalidate(int generation) {
    if (generation != generation_ || !credential_) {
        return;
    }
    credential_.reset();
    if (plugin_) {
        return;
    }
    renew_at_ = {};
    try {
        user_ = reload_user(*connection_);
    } catch (const Error& error) {
        log_warning(error.what());
    }
}

} // namespace ztune::kube
