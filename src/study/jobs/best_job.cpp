#include "study/jobs/best_job.hpp"

#include "io/log.hpp"
#include "patch/command_line.hpp"
#include "patch/config/render.hpp"
#include "patch/tuned_rules.hpp"
#include "spec/names.hpp"
#include "study/setup/setup.hpp"

namespace ztune {
namespace {

/// Returns the names of the parameters, and of the config files that use a parameter or that the
/// base job names.
Strings tuned_names(const Spec& spec, const BaseJob& base) {
    const Strings parameters = parameter_names(spec);
    const Strings in_base = base.templated ? template_names(base.job) : Strings{};
    Strings names = parameters;
    for (const FileRule& file : spec.patch.files) {
        const Strings used = config_template_names(base.files[file.file_name].text());
        if (std::ranges::find_first_of(used, parameters) != used.end() ||
            has(in_base, "files." + file.name)) {
            names.push_back("files." + file.name);
        }
    }
    return names;
}

} // namespace

BestJob::BestJob(const Spec& spec, const StudyRecord& study, const Trial& trial,
                 const fs::path& database)
    : spec_(&spec), study_(&study), builder_(spec, study, database),
      folder_(logs_folder(study, database) / "best"),
      name_(exported_job_name(study.base, study.name)) {
    const Strings tuned = tuned_names(spec, study.base);
    const TunedRules rules = select_tuned_rules(spec.patch, tuned);
    Scope scope = trial_scope(trial.point, study.name, trial.number, 0, name_);
    for (const FileRule& file : spec.patch.files) {
        const fs::path folder = spec_->traits.job_is_manifest
                                    ? spec.platform->files_folder(study.base, {}, name_)
                                    : folder_;
        scope.set("files." + file.name, Value::from_text(folder / file.file_name));
    }
    for (const FileRule& file : spec.patch.files) {
        if (has(tuned, "files." + file.name) || spec.patch.exec) {
            submission_.files[file.file_name] =
                render_config(file.file_name, study.base.files[file.file_name].text(), scope);
        }
    }
    const PatchResult patched =
        apply_patch(rules.patch, builder_.format(), study.base.job, study.base.templated, scope);
    Run run;
    run.job = name_;
    submission_.job = builder_.apply_patch_hook(trial, run, patched.job, scope);
    for (const auto& rule : rules.patch.env) {
        tuned_variables_.push_back(rule.first);
    }
    for (const std::string& rule : rules.dropped) {
        log_warning(
            "this rule is left out, because it tunes nothing or only applies to a trial: patch." +
            rule);
    }
    if (spec.patch.exec) {
        log_warning("every change that patch.exec makes is kept; check that none of them was meant "
                    "only for the trials");
    }
}

void BestJob::save_files() const {
    for (const auto& [name, text] : submission_.files) {
        make_directories(folder_);
        write_atomically(folder_ / name, text, File::owner_only);
        log_note(
            fmt::format("the job's file {} is saved as {}", name, display_path(folder_ / name)));
        if (!spec_->traits.ssh_host.empty()) {
            log_warning(fmt::format("the script names {} by its path on this machine; copy the "
                                    "file to {}, and correct that path",
                                    name, spec_->traits.ssh_host));
        }
    }
}

std::string BestJob::job() const {
    if (!spec_->traits.job_is_manifest) {
        save_files();
    }
    Strings warnings;
    std::string text = spec_->platform->export_job(study_->base, name_, submission_, warnings);
    std::ranges::for_each(warnings, log_warning);
    return text;
}

std::string BestJob::command() const {
    save_files();
    const std::vector<ProcessSpec> before = builder_.format().processes(study_->base.job);
    Strings roles;
    Strings texts;
    for (const ProcessSpec& process : builder_.format().processes(submission_.job)) {
        // A manifest has variables that are unrelated to the command and may be secret, so only the
        // tuned and changed ones are shown.
        Strings variables;
        for (const ProcessSpec::EnvVar& variable : process.env) {
            const auto has_variable = [&](const ProcessSpec& old) {
                return has(old.env, variable);
            };
            if (!spec_->traits.job_is_manifest || has(tuned_variables_, variable.name) ||
                std::ranges::none_of(before, has_variable)) {
                variables.push_back(variable.name);
            }
        }
        if (const std::string text = as_shell_text(process, variables);
            process.is_main && !has(texts, text)) {
            roles.push_back(process.role);
            texts.push_back(text);
        }
        if (process.is_main && process.command.empty()) {
            log_warning(process.label + " runs its image's own command, which is not shown");
        }
    }
    for (std::size_t i = 0; texts.size() > 1 && i < texts.size(); ++i) {
        texts[i].insert(0, "# " + dns_label(roles[i], roles[i].size() + 1) + "\n");
    }
    if (spec_->traits.has_hyperparameters && !spec_->patch.fields.members().empty()) {
        log_warning("the command does not show what patch.fields sets; --format job and --format "
                    "params do");
    }
    if (const fs::path folder = submission_.job["workdir"].text();
        !folder.empty() && folder != fs::current_path()) {
        log_note("the command runs in " + display_path(folder));
    }
    return join(texts, "");
}

} // namespace ztune
