#pragma once

#include "platform/kubernetes/connection.hpp"
#include "util/files.hpp"
#include "util/yaml.hpp"

namespace ztune::kube {

/// A node of a kubeconfig, with the file that holds it. Key lookups ignore case.
struct KubeconfigNode {
    Yaml body;
    fs::path file;

    [[nodiscard]] KubeconfigNode operator[](std::string_view key) const;
    [[nodiscard]] std::vector<KubeconfigNode> items() const;
    [[nodiscard]] std::string text(std::string_view key) const { return (*this)[key].body.text; }
    [[noreturn]] void reject(const std::string& why) const;
};

// These functions throw `Error` for invalid input. The message never contains a secret.

/// Sets the server and the route to it.
void read_cluster(const KubeconfigNode& cluster, Connection& connection);
/// Sets the user's credentials and impersonation. Call `read_cluster` first.
void read_user(const KubeconfigNode& user, const KubeconfigNode& cluster, Connection& connection);

/// Returns a cluster's URL in canonical form.
std::string server_url(const KubeconfigNode& cluster);

/// Reads a token, certificate or key.
std::string read_credential_file(const fs::path& path);

/// Returns the Authorization header's value. Throws `Error` if the text cannot be a token.
std::string bearer_header(std::string_view token);

} // namespace ztune::kube
