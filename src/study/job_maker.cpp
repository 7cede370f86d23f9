#include "study/job_maker.hpp"

#include "patch/config_file.hpp"
#include "patch/hazards.hpp"
#include "patch/script_files.hpp"
#include "search/checks.hpp"
#include "search/each_choice.hpp"
#include "search/effects.hpp"
#include "search/suggest.hpp"
#include "spec/names.hpp"
#include "spec/pattern.hpp"
#include "spec/torn_tuples.hpp"
#include "study/hook.hpp"
#include "study/inputs/overwritten_variables.hpp"
#include "util/files.hpp"
#include "util/log.hpp"
#include "util/masking.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// Without it, Python holds back what it prints to a pipe.
constexpr std::string_view unbuffered = "PYTHONUNBUFFERED";

bool is_read_live(const Spec& spec) {
    return spec.stop_early.follows_curves() ||
           (spec.objective.reading && spec.objective.reading->stop_after > 0);
}

bool mentions(std::string_view variable, const Patch& patch, const Json& job) {
    return contains(job.dump(), variable) ||
           std::ranges::any_of(patch.env, [&](const auto& rule) { return rule.first == variable; });
}

void check_objective_can_use(const Spec& spec, Scope scope) {
    const Expression& value = spec.objective.value;
    for (const std::string& name : value.names()) {
        if (!spec.places.contains(name)) {
            scope.set(name, Value::of_real(1));
        }
    }
    try {
        if (value.evaluate_if_present(scope)) {
            return;
        }
    } catch (const Error&) {
        return; // the made-up readings may be the cause
    }
    fail("objective.value, '{}', uses a parameter that is absent there; write 'a if condition "
         "else b'",
         value.text());
}

} // namespace

std::string job_name(const std::string& study_name, const std::string& study_id, int trial,
                     int repeat, int attempt) {
    const std::string again = (repeat > 0 ? fmt::format("r{}", repeat) : "") +
                              (attempt > 0 ? fmt::format("a{}", attempt) : "");
    const std::string tail =
        fmt::format("{}-{}{}{}", study_id, trial, again.empty() ? "" : "-", again);
    const std::size_t longest_stem = std::min<std::size_t>(16, 31 - tail.size());
    return dns_label(study_name, longest_stem) + "-" + tail;
}

fs::path jobs_folder(const fs::path& database) {
    return database.parent_path() / ".ztune-jobs";
}

Json describe_run(const Trial& trial, const Run& run) {
    return Json::object(
        {{"params", trial.point.to_json()},
         {"trial",
          Json::object({{"number", trial.number}, {"name", run.job}, {"repeat", run.repeat}})},
         {"outputs", run.outputs}});
}

JobMaker::JobMaker(const Spec& spec, const StudyRecord& study, const fs::path& database)
    : spec_(&spec), study_(&study), jobs_folder_(jobs_folder(database)),
      blueprint_(make_blueprint(spec, study.base)),
      isolator_(spec, study.base, *blueprint_.format) {}

Scope JobMaker::scope_of(const Point& point, int trial, const Run& run) const {
    Scope scope = trial_scope(point, study_->name, trial, run.repeat, run.job);
    for (const FileRule& file : spec_->patch.files) {
        scope.set("files." + file.name,
                  Value::of_text(files_folder(*spec_, study_->base, jobs_folder_, run.job) /
                                 file.file_name));
    }
    return scope;
}

Submission JobMaker::make(const Point& point, int trial, const Run& run) const {
    Strings told_before;
    return make(point, trial, run, told_before);
}

Submission JobMaker::make(const Point& point, int trial, const Run& run, Strings& warnings) const {
    const Scope scope = scope_of(point, trial, run);
    Patch patch = spec_->patch;
    if (!run.devices.empty()) {
        patch.env.emplace_back(LocalSettings::gpus_variable, Template(Value::of_text(run.devices)));
    }
    if (is_read_live(*spec_) && !mentions(unbuffered, patch, blueprint_.job)) {
        patch.env.emplace_back(unbuffered, Template(Value::of_text("1")));
    }
    Patched patched =
        apply_patch(patch, *blueprint_.format, blueprint_.job, study_->base.templated, scope);
    warnings = std::move(patched.warnings);
    Submission submission{std::move(patched.job), {}};
    submission.timeout = spec_->timeout;
    finish_job(*spec_, study_->base, run.job, submission.job);
    if (const auto* const batch = std::get_if<BatchSettings>(&spec_->job)) {
        submission.time_limit = batch->walltime;
    }
    for (const auto& [name, text] : study_->base.files.members()) {
        try {
            submission.files[name] = render_config(name, text.text(), scope);
        } catch (const Error& error) {
            fail("patch.files: {}", error.what());
        }
    }
    return submission;
}

Json JobMaker::hook_input(const Trial& trial, const Run& run, const Json& job) const {
    Json input = describe_run(trial, run);
    input.member("job") = job;
    for (const FileRule& file : spec_->patch.files) {
        input.member("files").member(file.name) =
            (files_folder(*spec_, study_->base, jobs_folder_, run.job) / file.file_name).string();
    }
    return input;
}

Json JobMaker::from_hook(const std::string& output, const Json& given) const {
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
    masker().learn_job(job);
    check_job(*spec_, job);
    if (const auto* const local = std::get_if<LocalSettings>(&spec_->job);
        local != nullptr && !local->gpus.empty()) {
        const std::string_view lent = LocalSettings::gpus_variable;
        job.member("env").member(lent) = given["env"][lent];
    }
    blueprint_.format->store(blueprint_.format->slots(job), job);
    return job;
}

Json JobMaker::through_hook(const Trial& trial, const Run& run, const Json& job,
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
        return from_hook(call.wait(), job);
    } catch (const Error& error) {
        fail("patch.exec: {}", error.what());
    }
}

Point JobMaker::first_point() const {
    return suggest(*spec_, study_->seed, {}).value_or(Point{});
}

Run JobMaker::first_run(int trial) const {
    Run run;
    run.job = job_name(study_->name, study_->id, trial, 0, 0);
    if (const auto* const local = std::get_if<LocalSettings>(&spec_->job);
        local != nullptr && !local->gpus.empty()) {
        run.devices = local->gpus[0];
    }
    return run;
}

isolation::Result JobMaker::isolate(Submission& submission, int trial, const Run& run) const {
    isolation::Result result = isolator_.isolate(submission, trial, run, study_->parallel);
    if (!result.changes.empty()) {
        finish_job(*spec_, study_->base, run.job, submission.job);
    }
    return result;
}

void JobMaker::check_hazards(const Point& point) const {
    Submission submission = make(point, 0, first_run(0));
    check_for_lost_output(format().slots(submission.job), spec_->objective.reading.has_value());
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

Strings JobMaker::rehearse_at(const Point& point) const {
    Strings warnings;
    make(point, 0, first_run(0), warnings);
    check_objective_can_use(*spec_, point);
    return warnings;
}

Json JobMaker::checked_templates() const {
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

void JobMaker::check_files_are_named(const Point& point, const Json& templates) const {
    const Scope scope = scope_of(point, 0, first_run(0));
    for (const FileRule& file : spec_->patch.files) {
        // On Kubernetes the path is the same for every trial, so the job may write it out.
        const std::string name = "files." + file.name;
        if (!not_passed_on({name}, *spec_, templates).empty() &&
            !contains(make(point, 0, first_run(0)).job.dump(), scope.find(name)->text())) {
            fail("patch.files: nothing tells the job where its file {0} is, so the job would not "
                 "read it; "
                 "pass it the path as ${{{{ files.{0} }}}}, under patch.command or patch.env",
                 file.name);
        }
    }
}

void JobMaker::check_scripts(const Point& point) const {
    const auto* const local = std::get_if<LocalSettings>(&spec_->job);
    if (local == nullptr && !std::holds_alternative<BatchSettings>(spec_->job)) {
        return;
    }
    Strings tuned;
    const auto add = [&](const std::string& variable, const Strings& names) {
        if (std::ranges::any_of(
                names, [&](const std::string& name) { return spec_->places.contains(name); })) {
            tuned.push_back(variable);
        }
    };
    for (const auto& [name, rule] : spec_->patch.env) {
        add(name, rule.names());
    }
    if (local != nullptr) {
        for (const auto& [name, text] : local->env.members()) {
            add(name, template_names(text));
        }
    }
    if (tuned.empty()) {
        return;
    }
    const Json job = make(point, 0, first_run(0)).job;
    const Slot slot = format().slots(job).at(0);
    if (local != nullptr) {
        check_script_files(slot, job["workdir"].text(), tuned);
    }
    inputs::check_variables_are_kept(open_input_site(*spec_, study_->base), slot, tuned);
}

void JobMaker::rehearse() const {
    const Json templates = checked_templates();
    check_parameters_are_used(*spec_, templates);
    check_for_torn_tuples(*spec_, study_->source.text);
    if (const auto& reading = spec_->objective.reading) {
        check_regex(reading->regex, "objective.regex");
    }
    for (const Metric& metric : spec_->metrics) {
        check_regex(metric.reading.regex, "metrics." + metric.name + ".regex");
    }

    const Strings doubts = check_search(*spec_);
    const Point first = first_point();
    const Strings warnings = rehearse_at(first);
    try_each_choice(*spec_, first, [&](const Point& point) { std::ignore = rehearse_at(point); });
    // The hook may use any parameter or file, and calling it could have side effects.
    if (!spec_->patch.exec) {
        check_files_are_named(first, templates);
        check_scripts(first);
        check_parameters_change_the_job(*spec_, first, [&](const Point& point) {
            const Submission submission = make(point, 0, first_run(0));
            std::string text = submission.job.dump();
            for (const auto& [name, content] : submission.files) {
                text += Json(content).dump();
            }
            return text;
        });
    }
    std::ranges::for_each(blueprint_.notes, log_note);
    for (const Strings& lines : {spec_->warnings, doubts, blueprint_.warnings, warnings}) {
        std::ranges::for_each(lines, log_warning);
    }
    if (!spec_->patch.exec) {
        check_hazards(first);
    }
}

} // namespace ztune
