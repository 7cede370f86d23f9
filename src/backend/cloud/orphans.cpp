#include "backend/cloud/orphans.hpp"

#include "backend/cloud/dialect.hpp"
#include "util/error.hpp"

namespace ztune::cloud {

std::vector<Orphan> find_orphans(const CloudSettings& settings, const BaseJob& base,
                                 const OrphanQuery& query) {
    const auto service = dialect_of(settings.kind)->connect({settings, base.place}, "");
    std::vector<Orphan> orphans;
    try {
        for (const auto& [id, labels] : service->client.reactor.run(service->active_jobs(query))) {
            const std::string& name = labels[job_label].text();
            if (labels[origin_label].text() == query.origin && !query.known.contains(name)) {
                orphans.push_back({{name, id}, labels[study_label].text()});
            }
        }
    } catch (const Refusal& refusal) {
        throw Unavailable(refusal.what());
    }
    return orphans;
}

} // namespace ztune::cloud
