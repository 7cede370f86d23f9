#pragma once

#include "io/http.hpp"
#include "util/json.hpp"

#include <filesystem>
#include <map>

namespace ztune::kube {

/// A program that prints credentials.
struct ExecPlugin {
    enum class InteractiveMode : std::uint8_t { never, if_available, always };

    std::string api_version;
    std::string command;
    Strings arguments;
    std::map<std::string, std::string> env;
    std::string install_hint;
    InteractiveMode interactive_mode = InteractiveMode::if_available;
    /// The cluster information for the plugin. It is null unless `provideClusterInfo` is set.
    Json cluster;
};

/// The credentials that authenticate a request.
struct ClientAuth {
    /// The value of the Authorization header.
    std::string authorization;
    std::string certificate;
    std::string key;
};

/// The sources of a user's credentials.
struct AuthInfo {
    ClientAuth auth;
    /// A file that holds a token, which another program replaces from time to time.
    std::filesystem::path token_file;
    std::optional<ExecPlugin> plugin;
};

/// The settings needed to reach one cluster as one user.
struct Connection {
    std::string server;
    ConnectionOptions route;
    AuthInfo user;
    /// The HTTP headers that impersonate another user.
    Strings impersonation;
    /// The kubeconfig context, which is empty for an in-cluster connection.
    std::string context;
    std::string name_space;
    /// The kubeconfig files from which the connection was read.
    Strings files;

    /// Returns what `reconnect` needs to find the cluster again, without any credentials. The
    /// member `cluster` identifies the certificate authority, which survives a change of address.
    [[nodiscard]] Json location() const;
};

/// Connects using the first available of `file`, KUBECONFIG, ~/.kube/config and this pod's service
/// account. Either argument may be empty. Throws `Error`.
Connection connect(const std::filesystem::path& file, const std::string& context);

/// Connects to the cluster of an earlier `location()`, regardless of the current context. Throws
/// `Error`.
Connection reconnect(const std::filesystem::path& file, const Json& location);

/// Reads the connection's user from the kubeconfig again, as is needed after a new login. Throws
/// `Error`.
AuthInfo reload_user(const Connection& connection);

} // namespace ztune::kube
