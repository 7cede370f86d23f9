#include "platform/kubernetes/kubeconfig.hpp"

#include "util/error.hpp"

namespace ztune::kube {
namespace {

/// Caches the text of a pipe, as in `KUBECONFIG=<(...)`, because a pipe can be read only once.
std::string read_kubeconfig_text(const fs::path& file) {
    static std::map<fs::path, std::string> pipes;
    if (fs::is_regular_file(file)) {
        return read_yaml_text(file);
    }
    if (!pipes.contains(file)) {
        pipes[file] = read_yaml_text(file);
    }
    return pipes[file];
}

} // namespace

Kubeconfig::Kubeconfig(const Strings& paths) : paths_(paths) {
    for (const std::string& path : paths) {
        if (std::error_code ignored; fs::exists(path, ignored)) {
            add(fs::absolute(path));
        }
    }
}

void Kubeconfig::add(const fs::path& file) {
    files_.push_back(file.string());
    for (Yaml& body : parse_yaml(read_kubeconfig_text(file), file.string())) {
        const KubeconfigNode document{std::move(body), file};
        if (!document.body.is_map()) {
            document.reject("this is not a kubeconfig, which has clusters, contexts and users");
        }
        current_ = current_.empty() ? document.text("current-context") : current_;
        for (const auto& [entries, key] :
             {std::pair(&clusters_, "cluster"), std::pair(&users_, "user"),
              std::pair(&contexts_, "context")}) {
            for (const KubeconfigNode& item : document[key + std::string("s")].items()) {
                entries->try_emplace(item.text("name"), item[key]);
            }
        }
    }
}

const KubeconfigNode& Kubeconfig::find(const Entries& entries, std::string_view what,
                                       const std::string& name) const {
    const auto found = entries.find(name);
    if (found == entries.end()) {
        Strings names;
        std::ranges::transform(entries, std::back_inserter(names), &Entries::value_type::first);
        fail("{} has no {} '{}'{}", join(files_, ", "), what, name, did_you_mean(name, names));
    }
    return found->second;
}

Connection Kubeconfig::connect(const std::string& wanted) const {
    if (files_.empty()) {
        fail("there is no kubeconfig at {}; set KUBECONFIG or job.kubernetes.kubeconfig",
             join(paths_, " or "));
    }
    Connection connection;
    connection.files = files_;
    connection.context = wanted.empty() ? current_ : wanted;
    if (connection.context.empty()) {
        fail("{} has no current-context; set job.kubernetes.context", join(files_, ", "));
    }
    const KubeconfigNode& context = find(contexts_, "context", connection.context);
    const KubeconfigNode& cluster = find(clusters_, "cluster", context.text("cluster"));
    connection.name_space = context.text("namespace");
    read_cluster(cluster, connection);
    const std::string user = context.text("user");
    if (users_.contains(user) || (!user.empty() && connection.server.starts_with("https://"))) {
        read_user(find(users_, "user", user), cluster, connection);
    }
    return connection;
}

const KubeconfigNode* Kubeconfig::cluster_of(const std::string& context) const {
    const auto found = contexts_.find(context);
    const auto cluster =
        found != contexts_.end() ? clusters_.find(found->second.text("cluster")) : clusters_.end();
    return cluster != clusters_.end() ? &cluster->second : nullptr;
}

std::optional<std::string> Kubeconfig::context_for(const Json& location) const {
    const std::string& stored = location["context"].text();
    Strings names;
    for (const auto& [name, context] : contexts_) {
        const KubeconfigNode* const cluster = cluster_of(name);
        if (cluster != nullptr && server_url(*cluster) == location["server"].text()) {
            names.push_back(name);
        }
    }
    if (has(names, stored) || has(names, current_)) {
        return has(names, stored) ? stored : current_;
    }
    // Clusters can share a certificate authority, so the current context is matched by its
    // authority only for a study that started in-cluster.
    const std::string& candidate = stored.empty() ? current_ : stored;
    if (const KubeconfigNode* const cluster = cluster_of(candidate);
        names.empty() && cluster != nullptr) {
        Connection connection;
        read_cluster(*cluster, connection);
        return connection.location()["cluster"] == location["cluster"] ? std::optional(candidate)
                                                                       : std::nullopt;
    }
    return names.size() == 1 ? std::optional(names[0]) : std::nullopt;
}

} // namespace ztune::kube
