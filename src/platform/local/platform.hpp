#pragma once

#include "platform/registry.hpp"

namespace ztune::local {

struct LocalSettings {
    /// A script for `sh -c`, or a list of words. Like `env`, it may contain templates.
    Json command;
    /// Maps each variable to its value, or to null to unset it.
    Json env = Json::object();
    fs::path workdir;
    std::string workdir_as_written = ".";
    /// Each entry is one device, or several separated by commas.
    Strings gpus;
};

/// Runs jobs as processes on this machine.
class LocalPlatform : public Platform {
public:
    explicit LocalPlatform(LocalSettings settings) : settings_(std::move(settings)) {}

    [[nodiscard]] BaseJob load_base_job() const override;
    void make_comparable(Json& job) const override;
    [[nodiscard]] JobTemplate make_job_template(const Spec& spec,
                                                const BaseJob& base) const override;
    void check_job(const Json& job) const override;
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
    [[nodiscard]] std::optional<Time> submitter_time(const fs::path& job_folder) const override;
    [[nodiscard]] bool has_end_record(const fs::path& job_folder) const override;
    void erase_job_folder(const fs::path& job_folder) const override;

private:
    LocalSettings settings_;
};

/// Sets the spec's platform and traits.
void set_platform(Spec& spec, const LocalSettings& settings);

std::optional<InspectedJob> inspect(const InitRequest& request);

PlatformFactory factory();

} // namespace ztune::local
