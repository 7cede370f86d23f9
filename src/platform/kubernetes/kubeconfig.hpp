#pragma once

#include "platform/kubernetes/kubeconfig_node.hpp"

namespace ztune::kube {

/// A list of kubeconfig files, merged: the first to define a name wins, whole.
class Kubeconfig {
public:
    /// Files that are missing are skipped. Throws `Error` for one that cannot be read.
    explicit Kubeconfig(const Strings& paths);

    [[nodiscard]] const std::string& current_context() const { return current_; }

    /// With the current context, unless one is `wanted`. Throws `Error`.
    [[nodiscard]] Connection connect(const std::string& wanted) const;

    /// A context for the place's server: its own, else the current one, else the only one. Failing
    /// that, its own or the current context at another address of the same cluster.
    [[nodiscard]] std::optional<std::string> context_for(const Json& place) const;

private:
    using Entries = std::map<std::string, KubeconfigNode>;

    void add(const fs::path& file);
    [[nodiscard]] const KubeconfigNode& find(const Entries& entries, std::string_view what,
                                             const std::string& name) const;
    [[nodiscard]] const KubeconfigNode* cluster_of(const std::string& context) const;

    Strings paths_;
    Strings files_;
    std::string current_;
    Entries clusters_;
    Entries users_;
    Entries contexts_;
};

} // namespace ztune::kube
