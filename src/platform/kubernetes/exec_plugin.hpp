#pragma once

#include "io/subprocess.hpp"
#include "platform/kubernetes/connection.hpp"

namespace ztune::kube {

/// An identity for a time.
struct ExecCredential {
    ClientAuth auth;
    std::optional<Time> expires;
};

/// Throws `Error` if it cannot be run.
std::unique_ptr<Subprocess> start_plugin(const ExecPlugin& plugin);

/// Throws `Error`, with nothing of the output in it, unless the plugin gave credentials.
ExecCredential read_exec_credential(const ExecPlugin& plugin, const Subprocess::Result& result);

} // namespace ztune::kube
