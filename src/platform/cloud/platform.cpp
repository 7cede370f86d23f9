#include "platform/cloud/platform.hpp"

#include "platform/cloud/base_job.hpp"
#include "platform/cloud/isolation.hpp"
#include "platform/cloud/job_logs.hpp"

namespace ztune::cloud {

SourceJob CloudPlatform::read_source_job() const {
    return cloud::read_source_job(settings_, true);
}

Strings CloudPlatform::identity() const {
    return {settings_.name, settings_.scope.dump()};
}

void CloudPlatform::make_comparable(Json& job) const {
    // People and tools tag a job long after it has run.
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
        result.member(pointer) = Json::array({setting_name(pointer), value.text()});
    }
    return result;
}

void CloudPlatform::isolate_fields(const isolation::RunSettings& run, Json& job,
                                   isolation::IsolationResult& result) const {
    cloud::isolate_fields(*make_schema(settings_.kind), run, job, result);
}

Strings CloudPlatform::rank_streams(const BaseJob& /*base*/, const std::string& /*job_name*/,
                                    const Strings& streams) const {
    return in_rank_order(streams);
}

} // namespace ztune::cloud
