#include "backend/original.hpp"

#include "backend/kubernetes/base_job.hpp"
#include "backend/kubernetes/volumes.hpp"

namespace ztune {

Original read_original(const KubernetesSettings& settings, bool with_logs) {
    return kube::read_original(settings, with_logs);
}

Storage shared_storage(const Spec& spec, const Json& job, const Json& other) {
    return std::holds_alternative<KubernetesSettings>(spec.job) ? kube::shared_storage(job, other)
                                                                : Storage{};
}

} // namespace ztune
