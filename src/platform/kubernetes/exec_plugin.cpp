#include "platform/kubernetes/exec_plugin.hpp"

#include "io/log.hpp"
#include "platform/kubernetes/kubeconfig_node.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

#include <unistd.h>

namespace ztune::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration plugin_timeout = 1min;
/// Someone may be logging in.
constexpr Duration interactive_plugin_timeout = 10min;
constexpr std::size_t max_plugin_output = std::size_t{1} << 20U;

/// A process in the background is stopped if it reads the terminal.
bool has_terminal() {
    return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
}

ExecCredential parse_exec_credential(const Json& reply, const std::string& api_version) {
    if (reply["apiVersion"].text() != api_version) {
        fail("it did not print an ExecCredential of {}, as the kubeconfig asks", api_version);
    }
    const Json& status = reply["status"];
    ExecCredential grant{
        {"", status["clientCertificateData"].text(), status["clientKeyData"].text()},
        parse_time(status["expirationTimestamp"].text())};
    ClientAuth& identity = grant.auth;
    if (!status["token"].text().empty()) {
        identity.authorization = bearer_header(status["token"].text());
    }
    if (identity.certificate.empty() != identity.key.empty() ||
        (identity.authorization.empty() && identity.key.empty())) {
        fail("it printed neither a token, nor a certificate with its key");
    }
    return grant;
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

} // namespace ztune::kube
