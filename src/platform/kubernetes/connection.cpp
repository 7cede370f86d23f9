#include "platform/kubernetes/connection.hpp"

#include "platform/kubernetes/kubeconfig.hpp"
#include "util/environment.hpp"
#include "util/error.hpp"

namespace ztune::kube {
namespace {

Strings kubeconfig_paths(const fs::path& file) {
    if (!file.empty()) {
        return {file.string()};
    }
    const Strings paths = split(getenv_or_empty("KUBECONFIG"), ":");
    return paths.empty() ? Strings{resolve_path("", "~/.kube/config").string()} : paths;
}

/// The service account of the pod that ztune runs in.
std::optional<Connection> in_cluster_connection() {
    const fs::path folder = "/var/run/secrets/kubernetes.io/serviceaccount";
    const std::string host = getenv_or_empty("KUBERNETES_SERVICE_HOST");
    const std::string port = getenv_or_empty("KUBERNETES_SERVICE_PORT");
    std::error_code ignored;
    if (host.empty() || port.empty() || !fs::exists(folder / "token", ignored)) {
        return std::nullopt;
    }
    Connection connection;
    connection.server =
        fmt::format("https://{}:{}", contains(host, ":") ? "[" + host + "]" : host, port);
    connection.route.ca_pem = read_credential_file(folder / "ca.crt");
    connection.user.token_file = folder / "token";
    connection.name_space = getenv_or_empty("POD_NAMESPACE");
    if (connection.name_space.empty() && fs::exists(folder / "namespace", ignored)) {
        connection.name_space = trim(read_credential_file(folder / "namespace"));
    }
    return connection;
}

} // namespace

Json Connection::location() const {
    // The same authority is saved with and without a last line end, or with CRLF.
    const std::string authority = join(split(route.ca_pem, " \r\n"), "");
    return Json::object(
        {{"server", server},
         {"cluster", authority.empty() ? server : std::to_string(stable_hash(authority))},
         {"namespace", name_space},
         {"context", context},
         {"files", files}});
}

Connection connect(const fs::path& file, const std::string& context) {
    const Kubeconfig config(kubeconfig_paths(file));
    if (file.empty() && context.empty() && config.current_context().empty()) {
        if (auto connection = in_cluster_connection()) {
            return *connection;
        }
    }
    return config.connect(context);
}

Connection reconnect(const fs::path& file, const Json& place) {
    const auto there = [&](Connection connection) {
        connection.name_space = place["namespace"].text();
        return connection;
    };
    std::optional<Connection> same_address;
    for (const Strings& paths : {kubeconfig_paths(file), place["files"].texts()}) {
        const Kubeconfig config(paths);
        if (const auto context = config.context_for(place)) {
            const Connection found = there(config.connect(*context));
            if (found.location()["cluster"] == place["cluster"]) {
                return found;
            }
            same_address = same_address.value_or(found);
        }
    }
    // A cluster can change its authority, but a port on this machine can lead to another cluster.
    if (same_address && !is_loopback(parse_url(same_address->server).value_or(Url{}).host)) {
        return *same_address;
    }
    if (const auto own = in_cluster_connection();
        own && own->location()["cluster"] == place["cluster"]) {
        return there(*own);
    }
    const std::string& context = place["context"].text();
    fail("this study runs on the cluster at {}{}, and no kubeconfig here leads there; set "
         "KUBECONFIG to one that does",
         place["server"].text(), context.empty() ? "" : " (context '" + context + "')");
}

AuthInfo reload_user(const Connection& connection) {
    if (connection.files.empty()) {
        return connection.user;
    }
    const Connection now = Kubeconfig(connection.files).connect(connection.context);
    // Another cluster's credentials are never sent to this one.
    return now.server == connection.server ? now.user : connection.user;
}

} // namespace ztune::kube
