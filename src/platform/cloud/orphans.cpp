#include "platform/cloud/job_schema.hpp"
#include "platform/cloud/platform.hpp"
#include "util/error.hpp"

namespace ztune::cloud {

std::vector<Orphan> CloudPlatform::find_orphans(const BaseJob& base,
                                                const OrphanQuery& query) const {
    const auto service = make_schema(settings_.kind)->connect({settings_, base.location}, "");
    std::vector<Orphan> orphans;
    try {
        for (const auto& [id, labels] : service->client.loop.run(service->active_jobs(query))) {
            const std::string& name = labels[job_label].text();
            if (labels[origin_label].text() == query.origin && !query.known_jobs.contains(name)) {
                orphans.push_back({{name, id}, labels[study_label].text()});
            }
        }
    } catch (const ApiError& refusal) {
        throw Unavailable(refusal.what());
    }
    return orphans;
}

} // namespace ztune::cloud
