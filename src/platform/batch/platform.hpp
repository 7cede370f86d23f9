#pragma once

#include "platform/batch/settings.hpp"
#include "platform/registry.hpp"

namespace ztune::batch {

/// Runs jobs under Slurm or PBS, on this machine or through ssh.
class BatchPlatform : public Platform {
public:
    explicit BatchPlatform(BatchSettings settings) : settings_(std::move(settings)) {}

    [[nodiscard]] BaseJob load_base_job() const override;
    [[nodiscard]] Strings identity() const override;
    void make_comparable(Json& job) const override;
    [[nodiscard]] std::vector<std::pair<fs::path, std::string>> named_files() const override;
    [[nodiscard]] JobTemplate make_job_template(const Spec& spec,
                                                const BaseJob& base) const override;
    void check_job(const Json& job) const override;
    void finalize_job(const BaseJob& base, const std::string& name, Json& job) const override;
    [[nodiscard]] fs::path files_folder(const BaseJob& base, const fs::path& jobs_folder,
                                        const std::string& job_name) const override;
    [[nodiscard]] JobWalltime walltime(const Json& job) const override;
    std::string export_job(const BaseJob& base, const std::string& name,
                           const Submission& submission, Strings& warnings) const override;
    [[nodiscard]] InputLocation input_location(const BaseJob& base) const override;
    [[nodiscard]] isolation::JobHost job_host(const Json& job, const std::string& name,
                                              InputCache& inputs) const override;
    [[nodiscard]] std::map<std::string, std::string>
    inherited_variables(const Json& job, InputCache& inputs) const override;
    [[nodiscard]] PreflightResult preflight(const Spec& spec, const BaseJob& base,
                                            const std::string& study_id, const JobRef& job,
                                            const Submission& submission) const override;
    void check_can_run(const BaseJob& base) const override;
    [[nodiscard]] std::unique_ptr<Backend> open_backend(const Spec& spec, const BaseJob& base,
                                                        const std::string& study_id,
                                                        const fs::path& jobs_folder) const override;
    [[nodiscard]] std::string database_origin(const fs::path& database) const override;
    [[nodiscard]] std::vector<Orphan> find_orphans(const BaseJob& base,
                                                   const OrphanQuery& query) const override;

private:
    BatchSettings settings_;
};

/// Sets the spec's platform and traits.
void set_platform(Spec& spec, const BatchSettings& settings);

std::optional<InspectedJob> inspect(const InitRequest& request);

PlatformFactory factory();

} // namespace ztune::batch
