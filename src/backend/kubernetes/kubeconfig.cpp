#include "backend/kubernetes/kubeconfig.hpp"

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

#include <cstdlib>

namespace ztune::kube {
namespace {

constexpr std::size_t largest_pem = std::size_t{8} << 20U;

/// A pipe, as in `KUBECONFIG=<(...)`, gives its text only once.
std::string read_again(const fs::path& file) {
    static std::map<fs::path, std::string> pipes;
    if (fs::is_regular_file(file)) {
        return read_yaml_text(file);
    }
    if (!pipes.contains(file)) {
        pipes[file] = read_yaml_text(file);
    }
    return pipes[file];
}

/// A named cluster, user or context, and the file that defines it.
struct Entry {
    Yaml body;
    fs::path file;

    [[nodiscard]] const std::string& text(std::string_view key) const { return body[key].text; }

    /// `key-data` or the file that `key` names.
    [[nodiscard]] std::string pem(const std::string& key) const {
        if (const std::string& data = text(key + "-data"); !data.empty()) {
            const auto decoded = decode_base64(data);
            if (!decoded) {
                fail("{}: {}-data is not base64", file.string(), key);
            }
            return *decoded;
        }
        return text(key).empty() ? "" : read_file(file.parent_path() / text(key), largest_pem);
    }

    /// Ignoring one of these would reach another server, or act as someone else.
    void refuse(std::string_view keys) const {
        for (const auto& [key, value] : body.entries) {
            if (listed(key.text, keys) &&
                !(value.text.empty() && value.items.empty() && value.entries.empty())) {
                fail("{}:{}:{}: ztune does not support '{}' in a kubeconfig; use a context with a "
                     "client certificate or a token",
                     file.string(), key.line, key.column, key.text);
            }
        }
    }
};

using Entries = std::map<std::string, Entry>;

/// The first file to define a name wins, whole.
class Kubeconfig {
public:
    explicit Kubeconfig(const Strings& paths) : paths_(paths) {
        for (const std::string& path : paths) {
            if (std::error_code ignored; fs::exists(path, ignored)) {
                add(fs::absolute(path));
            }
        }
    }

    [[nodiscard]] Connection connect(const std::string& wanted) const {
        if (files_.empty()) {
            fail("there is no kubeconfig at {}; set KUBECONFIG or job.kubernetes.kubeconfig",
                 join(paths_, " or "));
        }
        const std::string& name = wanted.empty() ? current_ : wanted;
        if (name.empty()) {
            fail("{} has no current-context; set job.kubernetes.context", join(files_, ", "));
        }
        const Entry& context = find(contexts_, "context", name);
        const Entry& cluster = find(clusters_, "cluster", context.text("cluster"));
        cluster.refuse("proxy-url tls-server-name");

        Connection connection{server_of(cluster), {}, {}, name, context.text("namespace"), files_};
        if (!connection.server.starts_with("https://")) {
            return connection; // credentials never travel in the clear
        }
        connection.tls.authority = cluster.pem("certificate-authority");
        connection.tls.verify = lower(cluster.text("insecure-skip-tls-verify")) != "true";
        if (!context.text("user").empty()) {
            add_credentials(find(users_, "user", context.text("user")), connection);
        }
        return connection;
    }

    /// A context for the place's server: its own, else the current one, else the only one. Failing
    /// that, its own context at a new address of the same cluster.
    [[nodiscard]] std::optional<std::string> context_for(const Json& place) const {
        const std::string& server = place["server"].text();
        const std::string& name = place["context"].text();
        Strings names;
        for (const auto& [one, context] : contexts_) {
            const auto cluster = clusters_.find(context.text("cluster"));
            if (cluster != clusters_.end() &&
                normalised(cluster->second.text("server")) == server) {
                names.push_back(one);
            }
        }
        if (has(names, name) || has(names, current_)) {
            return has(names, name) ? name : current_;
        }
        if (names.empty() && contexts_.contains(name) &&
            connect(name).place()["cluster"] == place["cluster"]) {
            return name;
        }
        return names.size() == 1 ? std::optional(names[0]) : std::nullopt;
    }

private:
    void add(const fs::path& file) {
        files_.push_back(file.string());
        for (const Yaml& document : parse_yaml(read_again(file), file.string())) {
            current_ = current_.empty() ? document["current-context"].text : current_;
            for (const auto& [entries, key] :
                 {std::pair(&clusters_, "cluster"), std::pair(&users_, "user"),
                  std::pair(&contexts_, "context")}) {
                for (const Yaml& item : document[key + std::string("s")].items) {
                    entries->try_emplace(item["name"].text, Entry{item[key], file});
                }
            }
        }
    }

    [[nodiscard]] const Entry& find(const Entries& entries, std::string_view what,
                                    const std::string& name) const {
        const auto found = entries.find(name);
        if (found == entries.end()) {
            Strings names;
            std::ranges::transform(entries, std::back_inserter(names), &Entries::value_type::first);
            fail("{} has no {} '{}'{}", join(files_, ", "), what, name, suggestion(name, names));
        }
        return found->second;
    }

    static std::string normalised(std::string_view server) {
        server = trim(server);
        server.remove_suffix(server.ends_with('/') ? 1 : 0);
        return (contains(server, "://") ? "" : "https://") + std::string(server);
    }

    static std::string server_of(const Entry& cluster) {
        std::string server = normalised(cluster.text("server"));
        if (cluster.text("server").empty() || contains_any(server, "@ ") ||
            !(server.starts_with("https://") || server.starts_with("http://"))) {
            fail("{}:{}: the cluster's server must be a URL such as https://host:6443, with no "
                 "password in it",
                 cluster.file.string(), cluster.body.line);
        }
        return server;
    }

    static void add_credentials(const Entry& user, Connection& connection) {
        user.refuse("as as-uid as-groups as-user-extra tokenFile username password");
        connection.token = trim(user.text("token"));
        connection.tls.certificate = user.pem("client-certificate");
        connection.tls.key = user.pem("client-key");
        if (printable(connection.token) != connection.token) {
            fail("{}:{}: the token holds a line end or another control character",
                 user.file.string(), user.body["token"].line);
        }
        if (connection.token.empty() && connection.tls.certificate.empty()) {
            user.refuse("exec auth-provider");
        }
    }

    Strings paths_;
    Strings files_;
    std::string current_;
    Entries clusters_;
    Entries users_;
    Entries contexts_;
};

Strings usual_paths(const KubernetesSettings& settings) {
    if (!settings.kubeconfig.empty()) {
        return {settings.kubeconfig.string()};
    }
    const char* const list = std::getenv("KUBECONFIG");
    const Strings paths = split(list != nullptr ? list : "", ":");
    return paths.empty() ? Strings{resolve_path("", "~/.kube/config").string()} : paths;
}

} // namespace

Json Connection::place() const {
    const std::string cluster =
        tls.authority.empty() ? server : std::to_string(stable_hash(tls.authority));
    return Json::object({{"server", server},
                         {"cluster", cluster},
                         {"namespace", name_space},
                         {"context", context},
                         {"files", files}});
}

Connection connect(const KubernetesSettings& settings) {
    return Kubeconfig(usual_paths(settings)).connect(settings.context);
}

Connection reconnect(const KubernetesSettings& settings, const Json& place) {
    const std::string& server = place["server"].text();
    for (const Strings& paths : {usual_paths(settings), place["files"].texts()}) {
        const Kubeconfig config(paths);
        if (const auto context = config.context_for(place)) {
            Connection connection = config.connect(*context);
            connection.name_space = place["namespace"].text();
            return connection;
        }
    }
    fail("this study runs on the cluster at {} (context '{}'), and no kubeconfig here leads "
         "there; set KUBECONFIG to one that does",
         server, place["context"].text());
}

} // namespace ztune::kube
