#include "platform/kubernetes/await.hpp"

#include "io/signals.hpp"
#include "util/backoff.hpp"

namespace ztune::kube {

using namespace std::chrono_literals;

KubeResponse await_response(KubeClient& api, const RequestStarter& request) {
    std::optional<KubeResponse> reply;
    request([&](KubeResponse answer) { reply = std::move(answer); });
    while (!reply) {
        api.poll(1s);
    }
    return *reply;
}

KubeResponse await_with_retries(KubeClient& api, const RequestStarter& request) {
    Backoff backoff(static_cast<std::uint64_t>(current_time().time_since_epoch().count()));
    for (const auto start = Clock::now();; sleep_until_signal(backoff.next())) {
        const auto asked = Clock::now();
        KubeResponse reply = await_response(api, request);
        // No job is out yet, so whoever is not on the cluster's network is told soon.
        const Duration patience = reply.status == 0 ? 2s : 30s;
        if (!reply.fault || !reply.fault->is_transient() || asked - start > patience) {
            return reply;
        }
    }
}

} // namespace ztune::kube
