#pragma once

#include "platform/kubernetes/client.hpp"

namespace ztune::kube {

/// Starts one request with the callback that it is given.
using RequestStarter = std::function<void(KubeClient::Callback)>;

/// Waits for the reply, for a command that has nothing else to do.
KubeResponse await_response(KubeClient& api, const RequestStarter& request);

/// The same, but it asks again for a short while after a passing fault.
KubeResponse await_with_retries(KubeClient& api, const RequestStarter& request);

} // namespace ztune::kube
