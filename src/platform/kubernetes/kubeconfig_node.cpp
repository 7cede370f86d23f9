#include "platform/kubernetes/kubeconfig_node.hpp"

#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune::kube {
namespace {

constexpr std::string_view plugin_group = "client.authentication.k8s.io/";

bool read_bool(const KubeconfigNode& entry, std::string_view key) {
    const std::string word = normalize_keyword(entry.text(key));
    if (!one_of(word, {"true", "yes", "on", "false", "no", "off", ""})) {
        entry[key].reject(fmt::format("{} must be true or false", key));
    }
    return one_of(word, {"true", "yes", "on"});
}

/// Returns an empty path if the key is missing. Rejects a value that looks like a secret, because
/// errors about a file print its path.
fs::path read_path(const KubeconfigNode& entry, const std::string& key,
                   const std::string& inline_key) {
    const std::string path = entry.text(key);
    // These are the prefixes of PEM, base64-encoded PEM and a JSON web token.
    if (path.starts_with("-----") || path.starts_with("LS0t") || path.starts_with("eyJ")) {
        entry[key].reject(fmt::format("{} names a file; the content goes in {}", key, inline_key));
    }
    return path.empty() ? fs::path() : resolve_path(entry.file.parent_path(), path);
}

/// Returns the decoded value of `<key>-data`, or else the content of the file that `key` names.
std::string read_pem(const KubeconfigNode& entry, const std::string& key) {
    if (const std::string data = entry.text(key + "-data"); !data.empty()) {
        const auto decoded = decode_base64(data);
        if (!decoded) {
            entry[key + "-data"].reject(key + "-data is not base64");
        }
        return *decoded;
    }
    const fs::path path = read_path(entry, key, key + "-data");
    return path.empty() ? "" : read_credential_file(path);
}

std::string header_value(const KubeconfigNode& entry) {
    if (printable(entry.body.text) != entry.body.text) {
        entry.reject("this value contains a line break or another control character");
    }
    return entry.body.text;
}

std::string read_proxy(const KubeconfigNode& cluster) {
    std::string text = cluster.text("proxy-url");
    const auto url = parse_url(text);
    if (!text.empty() && !(url && one_of(url->scheme, {"http", "https", "socks5"}))) {
        cluster["proxy-url"].reject("proxy-url must be an http, https or socks5 URL");
    }
    // As with kubectl, the proxy resolves the server's name.
    return url && url->scheme == "socks5" ? text.insert(url->scheme.size(), "h") : text;
}

Json extension_json(const Yaml& node) {
    Json json = node.is_list() ? Json::array() : Json();
    if (node.is_scalar() && !node.quoted && one_of(node.text, {"true", "false"})) {
        json = node.text == "true";
    } else if (node.is_scalar()) {
        json = node.quoted ? node.text : Json::number_literal(node.text).value_or(node.text);
    }
    for (const Yaml& item : node.items) {
        json.push(extension_json(item));
    }
    for (const auto& [key, value] : node.entries) {
        json.member(key.text) = extension_json(value);
    }
    return json;
}

Json cluster_info(const KubeconfigNode& cluster, const Connection& connection) {
    Json info = Json::object({{"server", connection.server}});
    for (const auto& [key, value] :
         {std::pair("tls-server-name", connection.route.server_name),
          std::pair("certificate-authority-data", encode_base64(connection.route.ca_pem)),
          std::pair("proxy-url", cluster.text("proxy-url"))}) {
        if (!value.empty()) {
            info.member(key) = value;
        }
    }
    if (!connection.route.verify) {
        info.member("insecure-skip-tls-verify") = true;
    }
    for (const KubeconfigNode& extension : cluster["extensions"].items()) {
        if (extension.text("name") == fmt::format("{}exec", plugin_group)) {
            info.member("config") = extension_json(extension["extension"].body);
        }
    }
    return info;
}

ExecPlugin read_exec_plugin(const KubeconfigNode& exec) {
    ExecPlugin plugin;
    plugin.api_version = normalize_keyword(exec.text("apiVersion"));
    if (!plugin.api_version.starts_with(plugin_group) ||
        !one_of(base_name(plugin.api_version), {"v1", "v1beta1"})) {
        exec.reject(fmt::format("exec needs the apiVersion {0}v1 or {0}v1beta1", plugin_group));
    }
    plugin.command = exec.text("command");
    if (plugin.command.empty()) {
        exec.reject("exec needs a command");
    }
    if (contains(plugin.command, "/")) {
        plugin.command = resolve_path(exec.file.parent_path(), plugin.command).string();
    }
    for (const KubeconfigNode& word : exec["args"].items()) {
        plugin.arguments.push_back(word.body.text);
    }
    for (const KubeconfigNode& variable : exec["env"].items()) {
        plugin.env[variable.text("name")] = variable.text("value");
    }
    plugin.install_hint = trim(exec.text("installHint"));
    const std::string mode = normalize_keyword(exec.text("interactiveMode"));
    if (one_of(mode, {"never", "always"})) {
        plugin.interactive_mode = mode == "never" ? ExecPlugin::InteractiveMode::never
                                                  : ExecPlugin::InteractiveMode::always;
    } else if (!one_of(mode, {"ifavailable", ""})) {
        exec["interactiveMode"].reject("interactiveMode must be Never, IfAvailable or Always");
    }
    return plugin;
}

Strings impersonation_headers(const KubeconfigNode& user) {
    Strings headers;
    const auto add = [&](const std::string& name, const KubeconfigNode& value) {
        for (const KubeconfigNode& one : value.items()) {
            if (!one.body.text.empty()) {
                headers.push_back(fmt::format("Impersonate-{}: {}", name, header_value(one)));
            }
        }
    };
    add("User", user["as"]);
    add("Uid", user["as-uid"]);
    add("Group", user["as-groups"]);
    for (const KubeconfigNode extra = user["as-user-extra"];
         const auto& [key, value] : extra.body.entries) {
        add("Extra-" + url_escape(key.text), {value, user.file});
    }
    if (!headers.empty() && user.text("as").empty()) {
        user.reject("as-uid, as-groups and as-user-extra need 'as', the user to impersonate");
    }
    return headers;
}

std::string authorization_header(const KubeconfigNode& user) {
    // kubectl keeps an auth-provider's token in the file, and renews it there.
    const KubeconfigNode provider = user["auth-provider"];
    for (const KubeconfigNode& token :
         {user["token"], provider["config"]["id-token"], provider["config"]["access-token"]}) {
        try {
            if (!trim(token.body.text).empty()) {
                return bearer_header(token.body.text);
            }
        } catch (const Error& error) {
            token.reject(error.what());
        }
    }
    if (provider.body.is_map()) {
        provider.reject("this auth-provider has no token yet; run any kubectl command once, or "
                        "use an exec plugin");
    }
    const std::string name = user.text("username");
    return name.empty() ? "" : "Basic " + encode_base64(name + ":" + user.text("password"));
}

} // namespace

KubeconfigNode KubeconfigNode::operator[](std::string_view key) const {
    const auto found = std::ranges::find_if(
        body.entries, [&](const Yaml::Entry& one) { return lower(one.key.text) == lower(key); });
    return {found != body.entries.end() ? found->value : Yaml{}, file};
}

std::vector<KubeconfigNode> KubeconfigNode::items() const {
    std::vector<KubeconfigNode> all;
    for (const Yaml& item : body.is_list() || body.is_null() ? body.items : std::vector{body}) {
        all.push_back({item, file});
    }
    return all;
}

void KubeconfigNode::reject(const std::string& why) const {
    fail("{}:{}:{}: {}", file.string(), body.line, body.column, why);
}

std::string server_url(const KubeconfigNode& cluster) {
    std::string server(trim(cluster.text("server")));
    server.resize(server.find_last_not_of('/') + 1);
    const std::size_t scheme = server.find("://");
    return scheme == std::string::npos ? "https://" + server
                                       : lower(server.substr(0, scheme)) + server.substr(scheme);
}

void read_cluster(const KubeconfigNode& cluster, Connection& connection) {
    connection.server = server_url(cluster);
    const auto url = parse_url(connection.server);
    if (!url || url->has_user || !one_of(url->scheme, {"https", "http"})) {
        cluster.reject("the cluster's server must be a URL such as https://host:6443, with no "
                       "password in it");
    }
    ConnectionOptions& route = connection.route;
    route.proxy = read_proxy(cluster);
    if (!connection.server.starts_with("https://")) {
        return;
    }
    route.ca_pem = read_pem(cluster, "certificate-authority");
    route.verify = !read_bool(cluster, "insecure-skip-tls-verify");
    if (!route.verify && !route.ca_pem.empty()) {
        cluster.reject("the cluster has both a certificate authority and "
                       "insecure-skip-tls-verify; keep one");
    }
    route.server_name = cluster.text("tls-server-name");
    if (!std::ranges::all_of(route.server_name,
                             [](char c) { return is_name_char(c) || is_any(c, ".-:"); })) {
        cluster["tls-server-name"].reject("tls-server-name must be a host's name or address");
    }
}

void read_user(const KubeconfigNode& user, const KubeconfigNode& cluster, Connection& connection) {
    connection.impersonation = impersonation_headers(user);
    if (!connection.server.starts_with("https://")) {
        return; // credentials are never sent unencrypted
    }
    ClientAuth& auth = connection.user.auth;
    auth = {authorization_header(user), read_pem(user, "client-certificate"),
            read_pem(user, "client-key")};
    connection.user.token_file = read_path(user, "tokenFile", "token");
    if (const KubeconfigNode exec = user["exec"];
        !exec.body.is_null() && connection.user.token_file.empty() && auth.authorization.empty() &&
        auth.certificate.empty()) {
        connection.user.plugin.emplace(read_exec_plugin(exec)).cluster =
            read_bool(exec, "provideClusterInfo") ? cluster_info(cluster, connection) : Json();
    }
}

std::string read_credential_file(const fs::path& path) {
    constexpr std::size_t max_size = std::size_t{8} << 20U;
    return decode_text_file(read_file(path, max_size));
}

std::string bearer_header(std::string_view token) {
    token = trim(token);
    if (token.empty() || printable(token) != token) {
        fail("the token is empty, or contains a line break or another control character");
    }
    return fmt::format("Bearer {}", token);
}

} // namespace ztune::kube
