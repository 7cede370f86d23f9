#include "study/jobs/job_builder.hpp"

#include "io/log.hpp"
#include "patch/config/render.hpp"
#include "patch/lost_output.hpp"
#include "patch/script_env_check.hpp"
#include "search/spec_checks/spec_checks.hpp"
#include "search/suggester.hpp"
#include "spec/names.hpp"
#include "spec/pattern.hpp"
#include "study/hooks/hook.hpp"
#include "study/inputs/finder.hpp"
#include "util/masking.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// Without this variable, Python buffers what it prints to a pipe.
constexpr std::string_view unbuffered_variable = "PYTHONUNBUFFERED";

bool is_read_live(const Spec& spec) {
    return spec.stop_early.uses_curves() ||
           (spec.objective.pattern && spec.objective.pattern->stop_after > 0);
}

bool mentions_variable(std::string_view variable, const Patch& patch, const Json& job) {
    return contains(job.dump(), variable) ||
           std::ranges::any_of(patch.env, [&](const auto& rule) { return rule.first == variable; });
}

void check_objective_can_use(const Spec& spec, Scope scope) {
    const Expression& value = spec.objective.value;
    for (const std::string& name : value.names()) {
        if (!spec.parameter_locations.contains(name)) {
            scope.set(name, Value::from_real(1));
        }
    }
    try {
        if (value.evaluate_if_present(scope)) {
            return;
        }
    } catch (const Error&) {
        return; // The placeholder readings may have caused the error.
    }
    fail("objective.value, '{}', uses a parameter that is absent at this point; write 'a if "
         "condition else b'",
         value.text());
}

} // namespace

std::string job_name(const std::string& study_name, const std::string& study_id, int trial,
                     int repeat, int attempt) {
    const std::string suffix = (repeat > 0 ? fmt::format("r{}", repeat) : "") +
                               (attempt > 0 ? fmt::format("a{}", attempt) : "");
    const std::string tail =
        fmt::format("{}-{}{}{}", study_id, trial, suffix.empty() ? "" : "-", suffix);
    const std::size_t max_stem = std::min<std::size_t>(16, 31 - tail.size());
    return dns_label(study_name, max_stem) + "-" + tail;
}

fs::path jobs_folder(const fs::path& database) {
    return database.parent_path() / ".ztune-jobs";
}

Json hook_run_info(const Trial& trial, const Run& run) {
    return Json::object(
        {{"params", trial.point.to_json()},
         {"trial",
          Json::object({{"number", trial.number}, {"name", run.job}, {"repeat", run.repeat}})},
         {"outputs", run.outputs}});
}

JobBuilder::JobBuilder(const Spec& spec, const StudyRecord& study, const fs::path& database)
    : spec_(&spec), study_(&study), jobs_folder_(jobs_folder(database)),
      template_(spec.platform->make_job_template(spec, study.base)),
      inputs_(spec.platform->input_location(study.base)) {}

Scope JobBuilder::template_scope(const Point& point, int trial, const Run& run) const {
    Scope scope = trial_scope(point, study_->name, trial, run.repeat, run.job);
    for (const FileRule& file : spec_->patch.files) {
        scope.set("files." + file.name, Value::from_text(spec_->platform->files_folder(
                                                             study_->base, jobs_folder_, run.job) /
                                                         file.file_name));
    }
    return scope;
}

Submission JobBuilder::build(const Point& point, int trial, const Run& run,
                             Strings* warnings) const {
    const Scope scope = template_scope(point, trial, run);
    Patch patch = spec_->patch;
    if (!run.devices.empty()) {
        patch.env.emplace_back(PlatformTraits::gpus_variable,
                               Template(Value::from_text(run.devices)));
    }
    if (is_read_live(*spec_) && !mentions_variable(unbuffered_variable, patch, template_.job)) {
        patch.env.emplace_back(unbuffered_variable, Template(Value::from_text("1")));
    }
    PatchResult patched =
        apply_patch(patch, *template_.format, template_.job, study_->base.templated, scope);
    if (warnings != nullptr) {
        *warnings = std::move(patched.warnings);
    }
    Submission submission{std::move(patched.job), {}};
    submission.timeout = spec_->timeout;
    spec_->platform->finalize_job(study_->base, run.job, submission.job);
    submission.time_limit = spec_->traits.walltime;
    for (const auto& [name, text] : study_->base.files.members()) {
        try {
            submission.files[name] = render_config(name, text.text(), scope);
        } catch (const Error& error) {
            fail("patch.files: {}", error.what());
        }
    }
    return submission;
}

Json JobBuilder::hook_input(const Trial& trial, const Run& run, const Json& job) const {
    Json input = hook_run_info(trial, run);
    input.member("job") = job;
    for (const FileRule& file : spec_->patch.files) {
        input.member("files").member(file.name) =
            (spec_->platform->files_folder(study_->base, jobs_folder_, run.job) / file.file_name)
                .string();
    }
    return input;
}

Json JobBuilder::parse_hook_job(const std::string& output, const Json& given) const {
    Json job;
    try {
        job = Json::parse(decode_text_file(output));
    } catch (const Error& error) {
        fail("it must print the job as JSON, and printed '{}': {}", excerpt(output), error.what());
    }
    if (job.has("job") && !given.has("job")) {
        job = Json(job["job"]);
    }
    for (const std::string_view key : {"apiVersion", "kind", "workdir"}) {
        if (given.has(key) && job.is_object() && !job.has(key)) {
            job.member(key) = given[key];
        }
    }
    if (job["kind"] != given["kind"] || job["apiVersion"] != given["apiVersion"]) {
        fail("it must print a job of the kind that it was given, and printed '{}'",
             excerpt(output));
    }
    masker().add_job(job);
    spec_->platform->check_job(job);
    if (!spec_->traits.gpu_pool.empty()) {
        const std::string_view variable = PlatformTraits::gpus_variable;
        job.member("env").member(variable) = given["env"][variable];
    }
    template_.format->set_processes(template_.format->processes(job), job);
    return job;
}

Json JobBuilder::apply_patch_hook(const Trial& trial, const Run& run, const Json& job,
                                  const Scope& paths) const {
    if (!spec_->patch.exec) {
        return job;
    }
    int running = 0;
    Json input = hook_input(trial, run, job);
    for (const FileRule& file : spec_->patch.files) {
        if (const Value* const path = paths.find("files." + file.name)) {
            input.member("files").member(file.name) = path->text();
        }
    }
    HookCall call(spec_->patch.exec.value_or(Hook{}), input, spec_->hook_timeout, running);
    try {
        return parse_hook_job(call.wait(), job);
    } catch (const Error& error) {
        fail("patch.exec: {}", error.what());
    }
}

Point JobBuilder::first_point() const {
    return suggest(*spec_, study_->seed, {}).value_or(Point{});
}

Run JobBuilder::first_run(int trial) const {
    Run run;
    run.job = job_name(study_->name, study_->id, trial, 0, 0);
    if (!spec_->traits.gpu_pool.empty()) {
        run.devices = spec_->traits.gpu_pool[0];
    }
    return run;
}

isolation::IsolationResult JobBuilder::isolate(Submission& submission, int trial,
                                               const Run& run) const {
    isolation::IsolationResult result =
        isolate_run(*spec_, format(), inputs_, submission, trial, run, study_->parallel);
    if (!result.changes.empty()) {
        spec_->platform->finalize_job(study_->base, run.job, submission.job);
    }
    return result;
}

void JobBuilder::check_outputs(const Point& point) const {
    Submission submission = build(point, 0, first_run(0));
    check_for_lost_output(format().processes(submission.job), spec_->objective.pattern.has_value());
    Strings names;
    for (const isolation::Change& change : isolate(submission, 0, first_run(0)).changes) {
        if (!has(names, change.name)) {
            names.push_back(change.name);
        }
    }
    if (!names.empty()) {
        log_note(fmt::format("to keep the runs apart from each other and from the base job, ztune "
                             "changes {}; 'ztune check' shows how, and 'shared' in the spec keeps "
                             "a setting as it is",
                             join(names, ", ")));
    }
}

Strings JobBuilder::dry_run_at(const Point& point) const {
    Strings warnings;
    std::ignore = build(point, 0, first_run(0), &warnings);
    check_objective_can_use(*spec_, point);
    return warnings;
}

Json JobBuilder::checked_templates() const {
    Json templates = Json::array({study_->base.templated ? study_->base.job : Json()});
    try {
        check_template_names(template_names(templates), *spec_);
    } catch (const Error& error) {
        fail("in a template of the base job: {}", error.what());
    }
    for (const FileRule& file : spec_->patch.files) {
        const Json& text = study_->base.files[file.file_name];
        try {
            check_template_names(config_template_names(text.text()), *spec_);
        } catch (const Error& error) {
            fail("patch.files.{}: in {}: {}", file.name, display_path(file.source), error.what());
        }
        templates.push(text);
    }
    return templates;
}

void JobBuilder::check_files_are_used(const Point& point, const Json& templates) const {
    const Scope scope = template_scope(point, 0, first_run(0));
    for (const FileRule& file : spec_->patch.files) {
        // On Kubernetes the path is the same for every trial, so the job may contain it literally.
        const std::string name = "files." + file.name;
        if (!names_unused_by_job({name}, *spec_, templates).empty() &&
            !contains(build(point, 0, first_run(0)).job.dump(), scope.find(name)->text())) {
            fail("patch.files: nothing tells the job where its file {0} is, so the job would not "
                 "read it; "
                 "pass it the path as ${{{{ files.{0} }}}}, under patch.command or patch.env",
                 file.name);
        }
    }
}

void JobBuilder::check_scripts(const Point& point) const {
    if (spec_->traits.job_is_manifest) {
        return;
    }
    Strings tuned;
    const auto add = [&](const std::string& variable, const Strings& names) {
        if (std::ranges::any_of(names, [&](const std::string& name) {
                return spec_->parameter_locations.contains(name);
            })) {
            tuned.push_back(variable);
        }
    };
    for (const auto& [name, rule] : spec_->patch.env) {
        add(name, rule.names());
    }
    if (spec_->traits.job_is_in_spec) {
        for (const auto& [name, text] : study_->base.job["env"].members()) {
            add(name, template_names(text));
        }
    }
    if (tuned.empty()) {
        return;
    }
    const Json job = build(point, 0, first_run(0)).job;
    const ProcessSpec process = format().processes(job).at(0);
    if (spec_->traits.runs_on_this_machine) {
        check_script_files(process, job["workdir"].text(), tuned);
    }
    inputs::check_variables_are_kept(spec_->platform->input_location(study_->base), process, tuned);
}

void JobBuilder::dry_run() const {
    const Json templates = checked_templates();
    check_parameters_are_used(*spec_, templates);
    check_no_split_tuples(*spec_, study_->source.text);
    if (const auto& pattern = spec_->objective.pattern) {
        check_regex(pattern->regex, "objective.regex");
    }
    for (const Metric& metric : spec_->metrics) {
        check_regex(metric.pattern.regex, "metrics." + metric.name + ".regex");
    }

    const Strings space_warnings = check_feasibility(*spec_);
    const Point first = first_point();
    const Strings warnings = dry_run_at(first);
    test_each_choice(*spec_, first, [&](const Point& point) { std::ignore = dry_run_at(point); });
    // The hook may use any parameter or file, and calling it could have side effects.
    if (!spec_->patch.exec) {
        check_files_are_used(first, templates);
        check_scripts(first);
        check_parameters_change_the_job(*spec_, first, [&](const Point& point) {
            const Submission submission = build(point, 0, first_run(0));
            std::string text = submission.job.dump();
            for (const auto& [name, content] : submission.files) {
                text += Json(content).dump();
            }
            return text;
        });
    }
    std::ranges::for_each(template_.notes, log_note);
    for (const Strings& lines : {space_warnings, template_.warnings, warnings}) {
        std::ranges::for_each(lines, log_warning);
    }
    if (!spec_->patch.exec) {
        check_outputs(first);
    }
}

} // namespace ztune
