#include "platform/cloud/platform.hpp"

#include "platform/cloud/azureml/azureml.hpp"
#include "platform/cloud/job_logs.hpp"
#include "platform/cloud/sagemaker/sagemaker.hpp"
#include "platform/cloud/vertex/vertex.hpp"

namespace ztune::cloud {

std::unique_ptr<Service> open_service(const CloudSettings& settings, const Json& location,
                                      std::string study_id) {
    constexpr std::array connectors{vertex::connect, azureml::connect, sagemaker::connect};
    return connectors.at(static_cast<std::size_t>(settings.kind))({settings, location},
                                                                  std::move(study_id));
}

SourceJob CloudPlatform::read_source_job() const {
    return cloud::read_source_job(settings_, true);
}

Strings CloudPlatform::identity() const {
    return {settings_.name, settings_.scope.dump()};
}

void CloudPlatform::make_comparable(Json& job) const {
    // People and tools may tag a job long after it has run.
    for (const char* pointer :
         {"/labels", "/Tags", "/properties/tags", "/properties/description"}) {
        job.erase_at(pointer);
    }
}

std::vector<std::pair<fs::path, std::string>> CloudPlatform::named_files() const {
    return {{settings_.file, "the base job"}};
}

void CloudPlatform::finalize_job(const BaseJob& base, const std::string& name, Json& job) const {
    const auto schema = make_schema(settings_.kind);
    schema->normalize_patched(base, job);
    schema->finalize(name, job);
}

std::string CloudPlatform::export_job(const BaseJob& base, const std::string& name,
                                      const Submission& submission, Strings& /*warnings*/) const {
    Json job = submission.job;
    finalize_job(base, name, job);
    return job.dump(true) + "\n";
}

isolation::JobHost CloudPlatform::job_host(const Json& job, const std::string& /*name*/,
                                           InputCache& /*inputs*/) const {
    isolation::JobHost host;
    host.storage = {false, make_schema(settings_.kind)->shared_mounts(job), false};
    return host;
}

Json CloudPlatform::hyperparameters(const Json& job) const {
    Json result = Json::object();
    for (const Json values = make_schema(settings_.kind)->hyperparameters(job);
         const auto& [pointer, value] : values.members()) {
        // The pointer is `/HyperParameters/NAME` or `/properties/inputs/NAME/value`.
        const Strings tokens = pointer_tokens(pointer);
        const std::string& name = tokens.size() > 2 ? tokens.at(tokens.size() - 2) : tokens.back();
        result.member(pointer) = Json::array({name, value.text()});
    }
    return result;
}

Strings CloudPlatform::rank_streams(const BaseJob& /*base*/, const std::string& /*job_name*/,
                                    const Strings& streams) const {
    Strings sorted = streams;
    std::ranges::sort(sorted, {}, stream_rank);
    return sorted;
}

std::vector<Orphan> CloudPlatform::find_orphans(const BaseJob& base,
                                                const OrphanQuery& query) const {
    const auto service = open_service(settings_, base.location);
    std::vector<Orphan> orphans;
    try {
        for (const auto& [id, labels] :
             service->client.scheduler.run(service->active_jobs(query))) {
            const std::string& name = labels[job_label].text();
            if (labels[origin_label].text() == query.origin && !query.known_jobs.contains(name)) {
                orphans.push_back({{name, id}, labels[study_label].text()});
            }
        }
    } catch (const ApiError& error) {
        throw Unavailable(error.what());
    }
    return orphans;
}

} // namespace ztune::cloud
