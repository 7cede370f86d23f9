#pragma once

#include "platform/kubernetes/connection.hpp"
#include "util/files.hpp"
#include "util/yaml.hpp"

namespace ztune::kube {

/// A part of a kubeconfig, and the file that holds it. Keys ignore letter case.
struct KubeconfigNode {
    Yaml body;
    fs::path file;

    [[nodiscard]] KubeconfigNode operator[](std::string_view key) const;
    [[nodiscard]] std::vector<KubeconfigNode> items() const;
    [[nodiscard]] std::string text(std::string_view key) const { return (*this)[key].body.text; }
    [[noreturn]] void reject(const std::string& why) const;
};

// Each of these throws `Error`, whose message never holds a secret.

/// Sets the server and the route to it.
void read_cluster(const KubeconfigNode& cluster, Connection& connection);
/// Sets the user and whom it impersonates. The cluster comes first.
void read_user(const KubeconfigNode& user, const KubeconfigNode& cluster, Connection& connection);

/// A cluster's URL in its one spelling.
std::string server_url(const KubeconfigNode& cluster);

/// A token, certificate or key.
std::string read_credential_file(const fs::path& path);

/// The Authorization header's value. Throws `Error` for a text that cannot be a token.
std::string bearer_header(std::string_view token);

} // namespace ztune::kube
