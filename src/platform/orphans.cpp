#include "platform/orphans.hpp"

#include "io/host.hpp"
#include "platform/batch/orphans.hpp"
#include "platform/cloud/orphans.hpp"
#include "platform/kubernetes/orphans.hpp"
#include "platform/local/orphans.hpp"
#include "util/files.hpp"

namespace ztune {

std::string database_origin(const Spec& spec, const fs::path& database) {
    if (std::holds_alternative<LocalSettings>(spec.job)) {
        return database.string();
    }
    // A cluster's login nodes share their files. Elsewhere, one path on two hosts is two databases.
    const auto* const batch = std::get_if<BatchSettings>(&spec.job);
    const std::string host = batch != nullptr && batch->ssh.empty() ? "" : host_name();
    return fmt::format("z{:016x}", stable_hash(host + ":" + database.string()));
}

std::vector<Orphan> find_orphans(const Spec& spec, const BaseJob& base, const fs::path& jobs_folder,
                                 const OrphanQuery& query) {
    if (const auto* const settings = std::get_if<KubernetesSettings>(&spec.job)) {
        return kube::find_orphans(*settings, base, query);
    }
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        return batch::find_orphans(*settings, base, query);
    }
    if (const auto* const settings = std::get_if<CloudSettings>(&spec.job)) {
        return cloud::find_orphans(*settings, base, query);
    }
    return local::find_orphans(jobs_folder, query);
}

} // namespace ztune
