#include "study/inputs/input_guard.hpp"

#include "util/log.hpp"

namespace ztune {
namespace {

constexpr std::size_t most_named = 5;

// The members of `StudyRecord::inputs`.
constexpr std::string_view job_key = "job";
constexpr std::string_view patch_hook_key = "patch_hook";
constexpr std::string_view objective_hook_key = "objective_hook";
constexpr std::string_view outputs_known_key = "outputs_known";

InputSite site_of(const std::optional<Hook>& hook) {
    return {local_input_reader(), hook ? hook->folder.string() : "", "."};
}

std::vector<inputs::Command> commands_of(const std::optional<Hook>& hook) {
    if (!hook) {
        return {};
    }
    Slot slot;
    slot.command = hook->words;
    return {{{}, {slot}}};
}

/// Returns a point in which every parameter has another value, wherever it has a second one.
Point opposite_of(const Spec& spec, Point point) {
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
std::vector<inputs::Command> sample_jobs(const Spec& spec, const JobMaker& maker) {
    std::vector<inputs::Command> jobs;
    const Point first = maker.first_point();
    for (const Point& point : {first, opposite_of(spec, first)}) {
        try {
            const int number = static_cast<int>(jobs.size());
            const Json job = maker.make(point, number, maker.first_run(number)).job;
            jobs.push_back({job, maker.format().slots(job)});
        } catch (const Error& error) {
            log_detail(fmt::format("no files are looked for in the job for {}: {}",
                                   point.describe(), error.what()));
        }
    }
    return jobs;
}

bool any_run(const Glance& glance, bool (*test)(const Run&)) {
    return std::ranges::any_of(
        glance.trials, [&](const Trial* trial) { return std::ranges::any_of(trial->runs, test); });
}

bool has_value(const Glance& glance) {
    return any_run(glance, [](const Run& run) { return run.value.has_value(); });
}

bool has_jobs(const Glance& glance) {
    return any_run(glance, [](const Run& run) { return !run.ended(); });
}

std::string message_about(Strings names, const std::string& study) {
    const bool one = names.size() == 1;
    if (names.size() > most_named) {
        const std::size_t more = names.size() - most_named;
        names.resize(most_named);
        names.back() += fmt::format(" and {} more", more);
    }
    return fmt::format(
        "{} {} changed since the study's first trials ran\n"
        "  New trials would not be comparable with those, so no further job starts.\n"
        "  Undo the change to go on, or start another study with --name. That study can learn "
        "from this one if its spec says:  warm_start: [{{study: {}}}]",
        join(names, ", "), one ? "has" : "have", Json(study).dump());
}

/// Returns one hash of all the scripts and config files of a hook.
std::string hash_of_hook(const std::optional<Hook>& hook) {
    inputs::Fingerprints fingerprints(site_of(hook), {});
    fingerprints.record(commands_of(hook));
    std::string hashes;
    for (const Json all = fingerprints.to_json(); const auto& file : all["files"].members()) {
        hashes += file.value["role"].text() != "possible_output" ? file.value["hash"].text() : "";
    }
    return fmt::format("{:016x}", stable_hash(hashes));
}

} // namespace

InputGuard::InputGuard(const Spec& spec, StudyRecord& study, const JobMaker& maker)
    : spec_(&spec), study_(&study), maker_(&maker),
      job_(open_input_site(spec, study.base), study.inputs[job_key]),
      hook_(site_of(spec.patch.exec), study.inputs[patch_hook_key]) {}

void InputGuard::keep(std::string_view key, Json value) {
    if (study_->inputs[key] != value) {
        study_->inputs.member(key) = std::move(value);
        unsaved_ = true;
    }
}

void InputGuard::keep_fingerprints() {
    keep(job_key, job_.to_json());
    keep(patch_hook_key, hook_.to_json());
}

void InputGuard::record() {
    job_.record(sample_jobs(*spec_, *maker_));
    hook_.record(commands_of(spec_->patch.exec));
    keep_fingerprints();
    keep(outputs_known_key, false);
    verified_ = true;
}

void InputGuard::refresh(bool thorough) {
    for (inputs::Fingerprints* const files : {&job_, &hook_}) {
        files->refresh(thorough);
        if (!study_->inputs[outputs_known_key].is_true()) {
            files->drop_outputs();
        }
    }
}

std::string InputGuard::changes(const std::function<Glance()>& glance) {
    const auto may_start_over = [&] {
        const Glance now = glance();
        return !has_value(now) && !has_jobs(now);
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
        if (!verified_ && !has_jobs(glance())) {
            throw;
        }
        log_detail(fmt::format("the job's files cannot be checked now: {}", error.what()));
    }
    Strings names = job_.changed();
    std::ranges::copy(hook_.changed(), std::back_inserter(names));
    return names.empty() ? "" : message_about(std::move(names), study_->name);
}

void InputGuard::note_value() {
    if (!verified_ || study_->inputs[outputs_known_key].is_true()) {
        return;
    }
    try {
        refresh(true);
        keep_fingerprints();
        keep(outputs_known_key, true);
    } catch (const Unavailable& error) {
        log_detail(fmt::format("the job's files cannot be checked now: {}", error.what()));
    }
}

bool InputGuard::knows_objective_hook() const {
    return study_->inputs.has(objective_hook_key);
}

bool InputGuard::objective_hook_changed() const {
    return spec_->objective.exec && knows_objective_hook() &&
           study_->inputs[objective_hook_key].text() != hash_of_hook(spec_->objective.exec);
}

void InputGuard::note_objective_hook() {
    if (spec_->objective.exec) {
        keep(objective_hook_key, hash_of_hook(spec_->objective.exec));
    }
}

} // namespace ztune
