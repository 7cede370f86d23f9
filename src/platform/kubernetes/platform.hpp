#pragma once

#include "platform/kubernetes/settings.hpp"
#include "platform/registry.hpp"

namespace ztune::kube {

/// Runs jobs on a Kubernetes cluster through its REST API.
class KubernetesPlatform : public Platform {
public:
    explicit KubernetesPlatform(KubernetesSettings settings) : settings_(std::move(settings)) {}

    [[nodiscard]] BaseJob load_base_job() const override;
    [[nodiscard]] SourceJob read_source_job() const override;
    [[nodiscard]] Strings identity() const override;
    void make_comparable(Json& job) const override;
    [[nodiscard]] std::vector<std::pair<fs::path, std::string>> named_files() const override;
    [[nodiscard]] JobTemplate make_job_template(const Spec& spec,
                                                const BaseJob& base) const override;
    [[nodiscard]] fs::path files_folder(const BaseJob& base, const fs::path& jobs_folder,
                                        const std::string& job_name) const override;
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
    [[nodiscard]] std::unique_ptr<Backend> open_backend(const Spec& spec, const BaseJob& base,
                                                        const std::string& study_id,
                                                        const fs::path& jobs_folder) const override;
    [[nodiscard]] Strings rank_streams(const BaseJob& base, const std::string& job_name,
                                       const Strings& streams) const override;
    [[nodiscard]] std::vector<Orphan> find_orphans(const BaseJob& base,
                                                   const OrphanQuery& query) const override;

private:
    KubernetesSettings settings_;
};

PlatformFactory factory();

} // namespace ztune::kube
