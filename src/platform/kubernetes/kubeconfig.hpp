#pragma once

#include "platform/kubernetes/kubeconfig_node.hpp"

namespace ztune::kube {

/// The merged content of several kubeconfig files. The first file that defines a name supplies its
/// entire entry.
class Kubeconfig {
public:
    /// Skips missing files. Throws `Error` if a file cannot be read.
    explicit Kubeconfig(const Strings& paths);

    [[nodiscard]] const std::string& current_context() const { return current_; }

    /// Uses the context `wanted`, or the current context if `wanted` is empty. Throws `Error`.
    [[nodiscard]] Connection connect(const std::string& wanted) const;

    /// Returns a context for the location's server: the stored context, the current one or the only
    /// one, in that order. If no context has that address, returns the stored or current context
    /// provided that it has the same certificate authority.
    [[nodiscard]] std::optional<std::string> context_for(const Json& location) const;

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
