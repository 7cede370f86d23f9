#include "platform/kubernetes/credentials.hpp"

#include "io/log.hpp"
#include "platform/kubernetes/kubeconfig_node.hpp"
#include "util/unicode.hpp"

#include <unistd.h>

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration plugin_timeout = 1min;
/// This timeout is long because a person may be logging in.
constexpr Duration interactive_plugin_timeout = 10min;
constexpr std::size_t max_plugin_output = std::size_t{1} << 20U;

/// Returns whether ztune is in the terminal's foreground. A background process is stopped if it
/// reads the terminal.
bool has_terminal() {
    return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
}

ExecCredential parse_exec_credential(const Json& reply, const std::string& api_version) {
    if (reply["apiVersion"].text() != api_version) {
        fail("it did not print an ExecCredential of {}, as the kubeconfig asks", api_version);
    }
    const Json& status = reply["status"];
    ExecCredential credential{
        {"", status["clientCertificateData"].text(), status["clientKeyData"].text()},
        parse_time(status["expirationTimestamp"].text())};
    ClientAuth& auth = credential.auth;
    if (!status["token"].text().empty()) {
        auth.authorization = bearer_header(status["token"].text());
    }
    if (auth.certificate.empty() != auth.key.empty() ||
        (auth.authorization.empty() && auth.key.empty())) {
        fail("it printed neither a token, nor a certificate with its key");
    }
    return credential;
}

/// Credentials are renewed this long before they expire, or halfway through their lifetime if that
/// is later.
constexpr Duration max_renewal_margin = 1min;
constexpr Duration min_token_lifetime = 500ms;
/// The assumed lifetime of credentials that seem to have expired already, as when a clock is wrong.
constexpr Duration expired_token_lifetime = 5s;
constexpr Duration token_file_interval = 1s;
/// A plugin that worked before is retried, because the network may be briefly down, as when a
/// laptop wakes.
constexpr int max_plugin_failures = 4;
constexpr Duration initial_plugin_backoff = 500ms;
/// A plugin that takes this long to fail was waiting for a person, so it is not retried.
constexpr Duration slow_plugin_failure = 30s;

/// Returns the credential that this plugin last produced for the server. Several parts of ztune
/// open connections, and sharing the credential avoids repeated prompts.
std::optional<ExecCredential>& cached_credential(const std::string& server,
                                                 const ExecPlugin& plugin) {
    static std::map<Strings, std::optional<ExecCredential>> credentials;
    Strings key = plugin.arguments;
    key.insert(key.end(), {server, plugin.command});
    for (const auto& [name, value] : plugin.env) {
        key.push_back(name + "=" + value);
    }
    return credentials[key];
}

} // namespace

std::unique_ptr<Subprocess> start_plugin(const ExecPlugin& plugin) {
    const bool interactive =
        plugin.interactive_mode != ExecPlugin::InteractiveMode::never && has_terminal();
    if (plugin.interactive_mode == ExecPlugin::InteractiveMode::always && !interactive) {
        fail("the credential plugin {} needs a terminal (interactiveMode: Always)", plugin.command);
    }
    Json info = Json::object({{"apiVersion", plugin.api_version},
                              {"kind", "ExecCredential"},
                              {"spec", Json::object({{"interactive", interactive}})}});
    if (!plugin.cluster.is_null()) {
        info.member("spec").member("cluster") = plugin.cluster;
    }
    SpawnOptions launch{plugin.command, plugin.arguments};
    launch.arguments.insert(launch.arguments.begin(), plugin.command);
    launch.detach = has_terminal() ? SpawnOptions::Detach::no : SpawnOptions::Detach::new_group;
    launch.inherit_stdin = interactive;
    launch.inherit_stderr = true;
    launch.env = plugin.env;
    launch.env["KUBERNETES_EXEC_INFO"] = info.dump();
    log_verbose("starting the credential plugin " + plugin.command);
    try {
        return std::make_unique<Subprocess>(
            launch, interactive ? interactive_plugin_timeout : plugin_timeout, max_plugin_output);
    } catch (const Error& error) {
        Strings lines = split(plugin.install_hint, "\n");
        lines.insert(lines.begin(), error.what());
        fail("the kubeconfig's credential plugin: {}", join(lines, "\n  "));
    }
}

ExecCredential read_exec_credential(const ExecPlugin& plugin, const Subprocess::Result& result) {
    try {
        if (!result.failure.empty()) {
            throw Error(result.failure);
        }
        return parse_exec_credential(Json::parse(decode_text_file(result.output)),
                                     plugin.api_version);
    } catch (const Error& error) {
        fail("the credential plugin {} failed: {}", plugin.command, error.what());
    }
}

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
        ExecCredential credential{user_.auth, {}};
        if (!user_.token_file.empty()) {
            try {
                credential.auth.authorization =
                    bearer_header(read_credential_file(user_.token_file));
            } catch (const Error& error) {
                if (credential.auth.authorization.empty()) {
                    fail("tokenFile {}: {}", user_.token_file.string(), error.what());
                }
            }
        }
        set_credential(std::move(credential));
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
            const ExecCredential credential = read_exec_credential(*user_.plugin, *result);
            cached_credential(connection_->server, *user_.plugin) = credential;
            set_credential(credential);
        }
    }
}

void CredentialProvider::set_credential(ExecCredential credential) {
    const Time now = wall_time();
    renew_at_ = user_.token_file.empty() ? Time::max() : now + token_file_interval;
    if (credential.expires) {
        const Duration lifetime =
            *credential.expires > now ? *credential.expires - now : expired_token_lifetime;
        credential.expires = now + std::max(lifetime, min_token_lifetime);
        renew_at_ = now + std::max(lifetime - std::min(lifetime / 2, max_renewal_margin),
                                   min_token_lifetime);
    }
    credential_ = std::move(credential);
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
