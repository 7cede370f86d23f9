#include "platform/cloud/orphans.hpp"

#include "platform/cloud/job_schema.hpp"
#include "util/error.hpp"

namespace ztune::cloud {

std::vector<Orphan> find_orphans(const CloudSettings& settings, const BaseJob& base,
                                 const OrphanQuery& query) {
    const auto service = make_schema(settings.kind)->connect({settings, base.location}, "");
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
