#include "platform/local/job_folder.hpp"
#include "platform/local/platform.hpp"

namespace ztune::local {

std::vector<Orphan> LocalPlatform::find_orphans(const BaseJob& /*base*/,
                                                const OrphanQuery& query) const {
    std::vector<Orphan> orphans;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(query.jobs_folder, ignored)) {
        const std::string name = entry.path().filename();
        const JobFolder folder(entry.path());
        // Another user's folder is not ours to look into.
        if (query.known_jobs.contains(name) || !folder.is_owned_by_user()) {
            continue;
        }
        const fs::path database = folder.database();
        const bool has_other_owner =
            fs::exists(database, ignored) && !fs::equivalent(database, query.origin, ignored);
        if (!has_other_owner && folder.has_processes()) {
            orphans.push_back({{name, folder.path().string()},
                               "",
                               folder.variable(PlatformTraits::gpus_variable)});
        }
    }
    return orphans;
}

} // namespace ztune::local
