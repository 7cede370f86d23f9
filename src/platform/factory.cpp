#include "platform/factory.hpp"

#include "platform/batch/backend.hpp"
#include "platform/batch/base_job.hpp"
#include "platform/batch/format.hpp"
#include "platform/batch/preflight.hpp"
#include "platform/cloud/backend.hpp"
#include "platform/cloud/base_job.hpp"
#include "platform/cloud/job_logs.hpp"
#include "platform/kubernetes/backend.hpp"
#include "platform/kubernetes/base_job.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/config_files.hpp"
#include "platform/kubernetes/format.hpp"
#include "platform/kubernetes/job_export.hpp"
#include "platform/kubernetes/pod_names.hpp"
#include "platform/kubernetes/preflight.hpp"

#include "io/process.hpp"
#include "platform/local/backend.hpp"
#include "platform/local/format.hpp"
#include "platform/local/job_folder.hpp"
#include "platform/local/preflight.hpp"
#include "util/regex.hpp"
#include "util/yaml_writer.hpp"

namespace ztune {
namespace {

JobTemplate batch_job_template(const BatchSettings& settings, const BaseJob& base) {
    JobTemplate blueprint{base.job, std::make_unique<batch::BatchFormat>(settings.kind), {}, {}};
    const std::string option =
        batch::scheduler_of(settings.kind)
            .time_dependent_option(batch::JobOptions(settings.kind, base.job));
    if (settings.auto_walltime && !option.empty()) {
        blueprint.warnings.push_back(fmt::format(
            "walltime: auto leaves the time limit as it is, since with {} the job could end early "
            "and seem complete",
            option));
    }
    if (Regex(R"((?m)^[^#\n]*\b(sbatch|qsub|scancel|qdel|scontrol +requeue) )")
            .search(base.job["script"].text())) {
        blueprint.warnings.emplace_back(
            "the script seems to submit or end jobs itself; ztune reads only a trial's own job, "
            "removes no other, and runs one again that was cancelled or requeued");
    }
    return blueprint;
}

} // namespace

BaseJob load_base_job(const Spec& spec) {
    if (const auto* const settings = std::get_if<KubernetesSettings>(&spec.job)) {
        return kube::load_base_job(*settings);
    }
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        return batch::load_base_job(*settings);
    }
    if (const auto* const settings = std::get_if<CloudSettings>(&spec.job)) {
        return cloud::load_base_job(*settings);
    }
    return local::load_base_job(std::get<LocalSettings>(spec.job));
}

JobTemplate make_job_template(const Spec& spec, const BaseJob& base) {
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        return batch_job_template(*settings, base);
    }
    if (std::holds_alternative<CloudSettings>(spec.job)) {
        return cloud::make_job_template(spec, base);
    }
    const auto* const settings = std::get_if<KubernetesSettings>(&spec.job);
    if (settings == nullptr) {
        return {base.job, std::make_unique<local::LocalFormat>(), {}, {}};
    }
    const kube::JobKind& kind = kube::kind_of(base.job);
    JobTemplate blueprint{base.job,
                          std::make_unique<kube::KubernetesFormat>(kind, settings->container),
                          {},
                          kube::clone_warnings(kind, base.job)};
    const Strings changes = kube::apply_trial_overrides(kind, blueprint.job, spec.patch.fields);
    if (!changes.empty()) {
        blueprint.notes.push_back("so that a trial starts, fails at its first crash and keeps its "
                                  "logs, its job gets " +
                                  join(changes, ", ") + " (patch.fields can set these back)");
    }
    return blueprint;
}

SourceJob read_source_job(const KubernetesSettings& settings, bool with_logs) {
    return kube::read_source_job(settings, with_logs);
}

SourceJob read_source_job(const Spec& spec) {
    if (const auto* const settings = std::get_if<KubernetesSettings>(&spec.job)) {
        return kube::read_source_job(*settings, true);
    }
    if (const auto* const settings = std::get_if<CloudSettings>(&spec.job)) {
        return cloud::read_source_job(*settings, true);
    }
    return {{}, {}, "this job has no log that ztune can find"};
}

PreflightResult preflight(const Spec& spec, const BaseJob& base, const std::string& study_id,
                          const JobRef& job, const Submission& submission) {
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        return batch::preflight(*settings, base, job, submission);
    }
    if (const auto* const settings = std::get_if<CloudSettings>(&spec.job)) {
        return cloud::preflight(*settings, base, job);
    }
    return std::holds_alternative<KubernetesSettings>(spec.job)
               ? kube::preflight(spec, base, study_id, job, submission)
               : local::preflight(submission.job);
}

std::string exported_job_name(const BaseJob& base, const std::string& study_name) {
    constexpr std::size_t longest_stem = 34;
    const std::string& own =
        (base.location.has("name") ? base.location : base.job["metadata"])["name"].text();
    return dns_label(own.empty() || contains(own, "${{") ? study_name : own, longest_stem) +
           "-tuned";
}

std::string export_job(const Spec& spec, const BaseJob& base, const std::string& name,
                       const Submission& submission, Strings& warnings) {
    if (const auto* const settings = std::get_if<KubernetesSettings>(&spec.job)) {
        return kube::export_manifests(*settings, base, name, submission, warnings);
    }
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        return batch::export_script(*settings, submission.job, warnings);
    }
    if (std::holds_alternative<CloudSettings>(spec.job)) {
        Json job = submission.job;
        finalize_job(spec, base, name, job);
        return job.dump(true) + "\n";
    }
    return to_yaml(local::to_spec_form(submission.job));
}

Strings rank_streams(const BaseJob& base, const std::string& job, const Strings& streams) {
    if (!base.job.has("kind")) {
        return cloud::in_rank_order(streams);
    }
    return streams.size() > 1 ? kube::rank_pod_names(base.job, job, streams) : streams;
}

std::string dns_label(std::string_view text, std::size_t longest) {
    std::string label = lower(text);
    std::ranges::replace_if(label, [](char c) { return !is_letter(c) && !is_digit(c); }, '-');
    label = join(split(label, "-"), "-");
    label = ((label.empty() || is_digit(label[0]) ? "z" : "") + label).substr(0, longest);
    return label.substr(0, label.find_last_not_of('-') + 1);
}

fs::path files_folder(const Spec& spec, const BaseJob& base, const fs::path& jobs_folder,
                      const std::string& job) {
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        return fs::path(batch::job_folders(*settings, base).path(job)) / "files";
    }
    return std::holds_alternative<LocalSettings>(spec.job)
               ? local::JobFolder(jobs_folder / job).files_dir()
               : fs::path(kube::files_folder);
}

void check_job(const Spec& spec, const Json& job) {
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        batch::check_job(settings->kind, job);
    } else if (std::holds_alternative<LocalSettings>(spec.job)) {
        local::check_job(job);
    }
}

void finalize_job(const Spec& spec, const BaseJob& base, const std::string& name, Json& job) {
    if (const auto* const settings = std::get_if<CloudSettings>(&spec.job)) {
        const auto dialect = cloud::make_schema(settings->kind);
        dialect->normalize_patched(base, job);
        dialect->finalize(name, job);
    } else if (std::holds_alternative<BatchSettings>(spec.job)) {
        check_job(spec, job);
    }
}

JobWalltime job_walltime(const Spec& spec, const Json& job) {
    const auto* const settings = std::get_if<BatchSettings>(&spec.job);
    if (settings == nullptr) {
        return {};
    }
    const batch::Scheduler& scheduler = batch::scheduler_of(settings->kind);
    const batch::JobOptions asked(settings->kind, job);
    return {settings->walltime ? settings->walltime : scheduler.time_limit(asked),
            settings->auto_walltime && scheduler.time_dependent_option(asked).empty()};
}

void check_can_run(const Spec& spec, const BaseJob& base) {
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        batch::check_cluster(*settings, base);
    } else if (std::holds_alternative<LocalSettings>(spec.job)) {
        local::check_workdir(base);
    }
}

std::optional<Time> submitter_time(const Spec& spec, const fs::path& jobs_folder,
                                   const std::string& job) {
    return std::holds_alternative<LocalSettings>(spec.job)
               ? local::JobFolder(jobs_folder / job).submitter_time()
               : std::nullopt;
}

std::unique_ptr<Backend> open_backend(const Spec& spec, const BaseJob& base,
                                      const std::string& study_id,
                                      const std::filesystem::path& jobs_folder) {
    if (const auto* const settings = std::get_if<KubernetesSettings>(&spec.job)) {
        return kube::open_backend(*settings, base, study_id);
    }
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        return batch::open_backend(*settings, base, study_id, spec.timeout);
    }
    if (std::holds_alternative<CloudSettings>(spec.job)) {
        return cloud::open_backend(spec, base, study_id);
    }
    return local::open_backend(jobs_folder, current_executable(), spec.timeout);
}

} // namespace ztune
