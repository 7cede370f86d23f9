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

/// Returns a connection that uses the service account of the pod in which ztune runs, if any.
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
    // Whitespace is removed, because one certificate may be saved with CRLF or without a final
    // newline.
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

Connection reconnect(const fs::path& file, const Json& location) {
    const auto with_namespace = [&](Connection connection) {
        connection.name_space = location["namespace"].text();
        return connection;
    };
    std::optional<Connection> same_address;
    for (const Strings& paths : {kubeconfig_paths(file), location["files"].texts()}) {
        const Kubeconfig config(paths);
        if (const auto context = config.context_for(location)) {
            const Connection found = with_namespace(config.connect(*context));
            if (found.location()["cluster"] == location["cluster"]) {
                return found;
            }
            same_address = same_address.value_or(found);
        }
    }
    // A cluster can change its certificate authority, so the same address is enough. A loopback
    // address is not, because a local port can be forwarded to another cluster.
    if (same_address && !is_loopback(parse_url(same_address->server).value_or(Url{}).host)) {
        return *same_address;
    }
    if (const auto in_cluster = in_cluster_connection();
        in_cluster && in_cluster->location()["cluster"] == location["cluster"]) {
        return with_namespace(*in_cluster);
    }
    const std::string& context = location["context"].text();
    fail("this study runs on the cluster at {}{}, and no kubeconfig here leads there; set "
         "KUBECONFIG to one that does",
         location["server"].text(), context.empty() ? "" : " (context '" + context + "')");
}

AuthInfo reload_user(const Connection& connection) {
    if (connection.files.empty()) {
        return connection.user;
    }
    const Connection reloaded = Kubeconfig(connection.files).connect(connection.context);
    // Another cluster's credentials are never sent to this one.
    return reloaded.server == connection.server ? reloaded.user : connection.user;
}

} // namespace ztune::kube
