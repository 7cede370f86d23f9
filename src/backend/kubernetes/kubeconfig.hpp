#pragma once

#include "spec/spec.hpp"
#include "util/http.hpp"

namespace ztune::kube {

/// How to reach one cluster as one user.
struct Connection {
    std::string server;
    Tls tls;
    std::string token;
    std::string context;
    std::string name_space;
    /// The kubeconfig files that it was read from.
    Strings files;

    /// Enough to find the cluster again, with no credentials. `cluster` stands for its certificate
    /// authority, which outlasts a change of address.
    [[nodiscard]] Json place() const;
};

/// From the spec's kubeconfig, else KUBECONFIG, else ~/.kube/config. Throws `Error`.
Connection connect(const KubernetesSettings& settings);

/// To the cluster of an earlier `place()`, whichever context is current now. Throws `Error`.
Connection reconnect(const KubernetesSettings& settings, const Json& place);

} // namespace ztune::kube
