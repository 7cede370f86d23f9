#pragma once

#include "platform/cloud/job_schema.hpp"
#include "platform/registry.hpp"

namespace ztune::cloud {

/// Runs jobs on a managed training service: Vertex AI, Azure ML or SageMaker.
class CloudPlatform : public Platform {
public:
    explicit CloudPlatform(CloudSettings settings) : settings_(std::move(settings)) {}

    [[nodiscard]] BaseJob load_base_job() const override;
    [[nodiscard]] SourceJob read_source_job() const override;
    [[nodiscard]] Strings identity() const override;
    void make_comparable(Json& job) const override;
    [[nodiscard]] std::vector<std::pair<fs::path, std::string>> named_files() const override;
    [[nodiscard]] JobTemplate make_job_template(const Spec& spec,
                                                const BaseJob& base) const override;
    void finalize_job(const BaseJob& base, const std::string& name, Json& job) const override;
    std::string export_job(const BaseJob& base, const std::string& name,
                           const Submission& submission, Strings& warnings) const override;
    [[nodiscard]] isolation::JobHost job_host(const Json& job, const std::string& name,
                                              InputCache& inputs) const override;
    [[nodiscard]] Json hyperparameters(const Json& job) const override;
    void isolate_fields(const isolation::RunSettings& run, Json& job,
                        isolation::IsolationResult& result) const override;
    [[nodiscard]] PreflightResult preflight(const Spec& spec, const BaseJob& base,
                                            const std::string& study_id, const JobRef& job,
                                            const Submission& submission) const override;
    [[nodiscard]] std::unique_ptr<Backend> open_backend(const Spec& spec, const BaseJob& base,
                                                        const std::string& study_id,
                                                        const fs::path& jobs_folder) const override;
    [[nodiscard]] Strings rank_streams(const BaseJob& base, const std::string& job_name,
                                       const Strings& streams) const override;
    [[nodiscard]] std::vector<Orphan> find_orphans(const BaseJob& base,
                                                   const OrphanQuery& query) const override;

private:
    CloudSettings settings_;
};

/// Parses a job's description, which is YAML or JSON. Throws `Error`.
Json parse_description(std::string_view text, const std::string& file);

SourceJob read_source_job(const CloudSettings& settings, bool with_logs);

/// Sets the spec's platform and traits.
void set_platform(Spec& spec, const CloudSettings& settings);

std::optional<InspectedJob> inspect(const InitRequest& request);

PlatformFactory factory();

} // namespace ztune::cloud
