#pragma once

#include "backend/kubernetes/api.hpp"

namespace ztune::kube {

/// Starts one request with the callback that it is given.
using Request = std::function<void(Api::Callback)>;

/// Waits for the reply, for a command that has nothing else to do.
Reply await_reply(Api& api, const Request& request);

/// The same, but it asks again for a short while after a passing fault.
Reply await_answer(Api& api, const Request& request);

} // namespace ztune::kube
