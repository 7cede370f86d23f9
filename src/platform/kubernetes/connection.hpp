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
    /// What it is told of the cluster; null unless it asks.
    Json cluster;
};

/// What a request shows to say who makes it.
struct ClientAuth {
    /// The value of the Authorization header.
    std::string authorization;
    std::string certificate;
    std::string key;
};

/// Where an identity comes from.
struct AuthInfo {
    ClientAuth auth;
    /// Holds a token, which something else replaces now and then.
    std::filesystem::path token_file;
    std::optional<ExecPlugin> plugin;
};

/// How to reach one cluster as one user.
struct Connection {
    std::string server;
    ConnectionOptions route;
    AuthInfo user;
    /// The headers that make the user act as another.
    Strings impersonation;
    /// Empty inside the cluster.
    std::string context;
    std::string name_space;
    /// The kubeconfig files that it was read from.
    Strings files;

    /// Enough to find the cluster again, with no credentials. `cluster` stands for its certificate
    /// authority, which outlasts a change of address.
    [[nodiscard]] Json location() const;
};

/// From the kubeconfig `file`, else KUBECONFIG, else ~/.kube/config, else this pod's own account.
/// Either argument may be empty. Throws `Error`.
Connection connect(const std::filesystem::path& file, const std::string& context);

/// To the cluster of an earlier `place()`, whichever context is current now. Throws `Error`.
Connection reconnect(const std::filesystem::path& file, const Json& place);

/// The connection's user as its files now have it, after a new login, say. Throws `Error`.
AuthInfo reload_user(const Connection& connection);

} // namespace ztune::kube
