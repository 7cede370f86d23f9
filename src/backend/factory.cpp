#include "backend/factory.hpp"

#include "backend/kubernetes/backend.hpp"
#include "backend/kubernetes/base_job.hpp"
#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/config_files.hpp"
#include "backend/kubernetes/format.hpp"
#include "backend/local/backend.hpp"
#include "backend/local/format.hpp"
#include "backend/local/job_folder.hpp"
#include "util/process.hpp"

namespace ztune {

BaseJob load_base_job(const Spec& spec) {
    if (const auto* const settings = std::get_if<KubernetesSettings>(&spec.job)) {
        return kube::load_base_job(*settings);
    }
    return local::load_base_job(std::get<LocalSettings>(spec.job));
}

Blueprint make_blueprint(const Spec& spec, const BaseJob& base) {
    const auto* const settings = std::get_if<KubernetesSettings>(&spec.job);
    if (settings == nullptr) {
        return {base.job, std::make_unique<local::Format>(), {}, {}};
    }
    const kube::Kind& kind = kube::kind_of(base.job);
    Blueprint blueprint{base.job,
                        std::make_unique<kube::Format>(kind, settings->container),
                        {},
                        kube::warnings_about(kind, base.job)};
    const Strings changes = kube::make_trial_safe(kind, blueprint.job, spec.patch.fields);
    if (!changes.empty()) {
        blueprint.notes.push_back("so that a trial starts, fails at its first crash and keeps its "
                                  "logs, its job gets " +
                                  join(changes, ", ") + " (patch.fields can set these back)");
    }
    return blueprint;
}

fs::path files_folder(const Spec& spec, const fs::path& jobs_folder, const std::string& job) {
    return std::holds_alternative<LocalSettings>(spec.job)
               ? local::JobFolder(jobs_folder / job).files()
               : fs::path(kube::files_folder);
}

void check_can_run(const Spec& spec, const BaseJob& base) {
    if (std::holds_alternative<LocalSettings>(spec.job)) {
        local::check_workdir(base);
    }
}

std::unique_ptr<Backend> open_backend(const Spec& spec, const BaseJob& base,
                                      const std::string& study_id,
                                      const std::filesystem::path& jobs_folder) {
    if (const auto* const settings = std::get_if<KubernetesSettings>(&spec.job)) {
        return kube::open_backend(*settings, base, study_id);
    }
    return local::open_backend(jobs_folder, own_executable(), spec.timeout);
}

} // namespace ztune
