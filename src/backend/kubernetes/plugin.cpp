#include "backend/kubernetes/plugin.hpp"

#include "backend/kubernetes/kubeconfig_entry.hpp"
#include "util/error.hpp"
#include "util/log.hpp"
#include "util/unicode.hpp"

#include <unistd.h>

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_alone = 1min;
/// Someone may be logging in.
constexpr Duration time_at_terminal = 10min;
constexpr std::size_t largest_output = std::size_t{1} << 20U;

/// A process in the background is stopped if it reads the terminal.
bool has_terminal() {
    return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
}

Grant grant_in(const Json& reply, const std::string& api_version) {
    if (reply["apiVersion"].text() != api_version) {
        fail("it did not print an ExecCredential of {}, as the kubeconfig asks", api_version);
    }
    const Json& status = reply["status"];
    Grant grant{{"", status["clientCertificateData"].text(), status["clientKeyData"].text()},
                parse_time(status["expirationTimestamp"].text())};
    Identity& identity = grant.identity;
    if (!status["token"].text().empty()) {
        identity.authorization = bearer(status["token"].text());
    }
    if (identity.certificate.empty() != identity.key.empty() ||
        (identity.authorization.empty() && identity.key.empty())) {
        fail("it printed neither a token, nor a certificate with its key");
    }
    return grant;
}

} // namespace

std::unique_ptr<Subprocess> start_plugin(const Plugin& plugin) {
    const bool interactive = plugin.terminal != Plugin::Terminal::never && has_terminal();
    if (plugin.terminal == Plugin::Terminal::always && !interactive) {
        fail("the credential plugin {} needs a terminal (interactiveMode: Always)", plugin.command);
    }
    Json info = Json::object({{"apiVersion", plugin.api_version},
                              {"kind", "ExecCredential"},
                              {"spec", Json::object({{"interactive", interactive}})}});
    if (!plugin.cluster.is_null()) {
        info.member("spec").member("cluster") = plugin.cluster;
    }
    Launch launch{plugin.command, plugin.arguments};
    launch.arguments.insert(launch.arguments.begin(), plugin.command);
    launch.apart = has_terminal() ? Launch::Apart::no : Launch::Apart::own_group;
    launch.shares_stdin = interactive;
    launch.shares_stderr = true;
    launch.env = plugin.env;
    launch.env["KUBERNETES_EXEC_INFO"] = info.dump();
    log_detail("starting the credential plugin " + plugin.command);
    try {
        return std::make_unique<Subprocess>(launch, interactive ? time_at_terminal : time_alone,
                                            largest_output);
    } catch (const Error& error) {
        Strings lines = split(plugin.install_hint, "\n");
        lines.insert(lines.begin(), error.what());
        fail("the kubeconfig's credential plugin: {}", join(lines, "\n  "));
    }
}

Grant read_grant(const Plugin& plugin, const Subprocess::Result& result) {
    try {
        if (!result.failure.empty()) {
            throw Error(result.failure);
        }
        return grant_in(Json::parse(decode_text_file(result.output)), plugin.api_version);
    } catch (const Error& error) {
        fail("the credential plugin {} failed: {}", plugin.command, error.what());
    }
}

} // namespace ztune::kube
