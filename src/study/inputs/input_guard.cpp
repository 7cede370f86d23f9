#include "study/inputs/input_guard.hpp"

#include "io/log.hpp"

namespace ztune {
namespace {

constexpr std::size_t max_files_named = 5;

// The members of `StudyRecord::inputs`.
constexpr std::string_view job_key = "job";
constexpr std::string_view patch_hook_key = "patch_hook";
constexpr std::string_view objective_hook_key = "objective_hook";
constexpr std::string_view outputs_known_key = "outputs_known";

InputLocation hook_input_location(const std::optional<Hook>& hook) {
    return {local_input_reader(), hook ? hook->workdir.string() : "", "."};
}

std::vector<inputs::ScanTarget> hook_scan_targets(const std::optional<Hook>& hook) {
    if (!hook) {
        return {};
    }
    ProcessSpec process;
    process.command = hook->argv;
    return {{{}, {process}}};
}

/// Returns a point that differs from `point` in every parameter that has more than one value.
Point opposite_point(const Spec& spec, Point point) {
    for (const Parameter& parameter : spec.space) {
        const Value* const value = point.find(parameter.name);
        const Value first = parameter.from_unit(0);
        point.set(parameter.name, value != nullptr && value->text() == first.text()
                                      ? parameter.from_unit(1)
                                      : first);
    }
    return point;
}

/// Returns two jobs that differ as much as they can. A file that only one of them reads has a path
/// that depends on a parameter or on the trial.
std::vector<inputs::ScanTarget> sample_jobs(const Spec& spec, const JobBuilder& builder) {
    std::vector<inputs::ScanTarget> jobs;
    const Point first = builder.first_point();
    for (const Point& point : {first, opposite_point(spec, first)}) {
        try {
            const int number = static_cast<int>(jobs.size());
            const Json job = builder.build(point, number, builder.first_run(number)).job;
            jobs.push_back({job, builder.format().processes(job)});
        } catch (const Error& error) {
            log_verbose(fmt::format("cannot look for the files that the job for {} reads: {}",
                                    point.describe(), error.what()));
        }
    }
    return jobs;
}

bool any_run(const StudySnapshot& snapshot, bool (*test)(const Run&)) {
    return std::ranges::any_of(snapshot.trials, [&](const Trial* trial) {
        return std::ranges::any_of(trial->runs, test);
    });
}

std::string changed_files_message(Strings names, const std::string& study) {
    const bool one = names.size() == 1;
    if (names.size() > max_files_named) {
        const std::size_t more = names.size() - max_files_named;
        names.resize(max_files_named);
        names.back() += fmt::format(" and {} more", more);
    }
    return fmt::format(
        "{} {} changed since the study's first trials ran\n"
        "  New trials would not be comparable with those, so no further job starts.\n"
        "  Undo the change to continue, or start another study with --name. That study can learn "
        "from this one if its spec says:  warm_start: [{{study: {}}}]",
        join(names, ", "), one ? "has" : "have", Json(study).dump());
}

/// Returns one hash of all the scripts and config files of a hook.
std::string hash_of_hook(const std::optional<Hook>& hook) {
    inputs::Fingerprints fingerprints(hook_input_location(hook), {});
    fingerprints.record(hook_scan_targets(hook));
    return fingerprints.combined_hash();
}

} // namespace

InputGuard::InputGuard(const Spec& spec, StudyRecord& study, const JobBuilder& builder)
    : spec_(&spec), study_(&study), builder_(&builder),
      job_(spec.platform->input_location(study.base), study.inputs[job_key]),
      hook_(hook_input_location(spec.patch.exec), study.inputs[patch_hook_key]) {}

void InputGuard::store(std::string_view key, Json value) {
    if (study_->inputs[key] != value) {
        study_->inputs.member(key) = std::move(value);
        dirty_ = true;
    }
}

void InputGuard::store_fingerprints(bool outputs_known) {
    store(job_key, job_.to_json());
    store(patch_hook_key, hook_.to_json());
    store(outputs_known_key, outputs_known);
}

void InputGuard::record() {
    job_.record(sample_jobs(*spec_, *builder_));
    hook_.record(hook_scan_targets(spec_->patch.exec));
    store_fingerprints(/*outputs_known=*/false);
    verified_ = true;
}

void InputGuard::refresh(bool read_all) {
    for (inputs::Fingerprints* const files : {&job_, &hook_}) {
        files->refresh(read_all);
        if (!study_->inputs[outputs_known_key].is_true()) {
            files->drop_outputs();
        }
    }
}

std::string InputGuard::describe_changes(const std::function<StudySnapshot()>& snapshot) {
    const auto may_start_over = [&] {
        return !any_run(snapshot(), [](const Run& run) { return run.value || !run.ended(); });
    };
    try {
        if (!verified_ && (!study_->inputs.has(job_key) || may_start_over())) {
            record();
        } else {
            refresh(!verified_);
            verified_ = true;
        }
        const bool is_final = study_->inputs[outputs_known_key].is_true();
        if (!is_final && (job_.was_written() || hook_.was_written()) && may_start_over()) {
            record();
        }
    } catch (const Unavailable& error) {
        if (!verified_ && !any_run(snapshot(), [](const Run& run) { return !run.ended(); })) {
            throw;
        }
        log_verbose(fmt::format("the job's files cannot be checked now: {}", error.what()));
    }
    Strings names = job_.changed();
    std::ranges::copy(hook_.changed(), std::back_inserter(names));
    return names.empty() ? "" : changed_files_message(std::move(names), study_->name);
}

void InputGuard::on_value() {
    if (!verified_ || study_->inputs[outputs_known_key].is_true()) {
        return;
    }
    try {
        refresh(true);
        store_fingerprints(/*outputs_known=*/true);
    } catch (const Unavailable& error) {
        log_verbose(fmt::format("the job's files cannot be checked now: {}", error.what()));
    }
}

bool InputGuard::has_objective_hook_hash() const {
    return study_->inputs.has(objective_hook_key);
}

bool InputGuard::objective_hook_changed() const {
    return spec_->objective.exec && has_objective_hook_hash() &&
           study_->inputs[objective_hook_key].text() != hash_of_hook(spec_->objective.exec);
}

void InputGuard::record_objective_hook() {
    if (spec_->objective.exec) {
        store(objective_hook_key, hash_of_hook(spec_->objective.exec));
    }
}

} // namespace ztune
