#include "study/setup/ownership.hpp"

#include "io/log.hpp"
#include "io/process.hpp"
#include "platform/registry.hpp"
#include "study/jobs/job_builder.hpp"
#include "util/yaml.hpp"

#include <random>

namespace ztune {
namespace {

/// Returns the folder of a local job, if that was copied along with the database.
std::optional<fs::path> copied_folder(const std::string& job, const fs::path& database,
                                      const fs::path& original) {
    const fs::path path = jobs_folder(database) / job;
    std::error_code ignored;
    return fs::exists(path, ignored) && !fs::equivalent(path, jobs_folder(original) / job, ignored)
               ? std::optional(path)
               : std::nullopt;
}

/// Leaves the run's job to the original database. Returns true if that job had not ended.
bool disown_job(Run& run, const Spec& spec, const fs::path& database, const fs::path& original) {
    const auto folder = spec.traits.runs_on_this_machine
                            ? copied_folder(run.job, database, original)
                            : std::nullopt;
    // If the job has ended and its folder was copied, this database may read and remove that copy.
    if (folder && (run.ended() || spec.platform->has_end_record(*folder))) {
        run.job_id = folder->string();
        return false;
    }
    run.cleanup_state = CleanupState::foreign;
    if (run.ended()) {
        return false;
    }
    run.state = RunState::cancelled;
    run.finished = run.started.value_or(run.submitted);
    run.log_positions.clear();
    run.backend_state.clear();
    return true;
}

/// Returns the names of the jobs that had not ended.
Strings disown_jobs(std::vector<Trial>& trials, const Spec& spec, const fs::path& database,
                    const fs::path& original) {
    Strings names;
    for (Trial& trial : trials) {
        for (Run& run : trial.runs) {
            if (run.cleanup_state < CleanupState::removed &&
                disown_job(run, spec, database, original)) {
                names.push_back(run.job);
            }
        }
    }
    return names;
}

bool file_has_text(const fs::path& path, const std::string& text) {
    try {
        return read_yaml_text(path) == text;
    } catch (const Error&) {
        return false;
    }
}

} // namespace

std::string random_name_part(std::size_t length) {
    constexpr std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz0123456789";
    std::random_device device;
    std::string text;
    while (text.size() < length) {
        text += alphabet[device() % alphabet.size()];
    }
    return text;
}

std::string new_name_suffix(const Store& store, const StudyRecord& study) {
    constexpr std::size_t length = 4;
    return store.find_study(study.name) ? random_name_part(length) : "";
}

bool is_other_copy(const fs::path& other, const StudyRecord& study, const fs::path& database) {
    std::error_code error;
    if (!fs::is_regular_file(other, error)) {
        // The file may be in a folder that only another user can read. On a different host, the
        // same path is an unrelated folder.
        return error == std::errc::permission_denied && study.host == host_name();
    }
    if (fs::equivalent(other, database, error) || fs::is_empty(other, error)) {
        return false;
    }
    try {
        const auto found = Store(other, Store::Open::read_only).find_study(study.name);
        return found && found->id == study.id;
    } catch (const std::runtime_error&) {
        return true;
    }
}

std::optional<fs::path> original_database(const StudyRecord& study, const fs::path& database) {
    return is_other_copy(study.database_path, study, database) ? std::optional(study.database_path)
                                                               : std::nullopt;
}

std::vector<Trial> owned_trials(const Store& store, const StudyRecord& study, const Spec& spec) {
    std::vector<Trial> trials = store.trials(study.id);
    if (const auto original = original_database(study, store.path())) {
        disown_jobs(trials, spec, store.path(), *original);
    }
    return trials;
}

bool has_jobs_left(const std::vector<Trial>& trials) {
    return std::ranges::any_of(trials, [](const Trial& trial) {
        return !std::ranges::all_of(trial.runs, &Run::is_cleaned_up);
    });
}

void relocate_spec(const Store& store, StudyRecord& study) {
    const fs::path before = study.database_path.parent_path();
    const fs::path now = store.path().parent_path();
    if (study.database_path.empty() || before == now) {
        return;
    }
    std::error_code ignored;
    const fs::path folder = fs::weakly_canonical(study.source.path.parent_path(), ignored);
    const fs::path moved =
        (now / folder.lexically_relative(before) / study.source.path.filename()).lexically_normal();
    const bool has_moved = file_has_text(moved, study.source.text);
    if (has_moved) {
        study.source.path = moved;
    }
    const Spec spec = parse_spec(study.source);
    if (!spec.traits.workdir_follows_spec) {
        return;
    }
    if (!has_moved) {
        if (original_database(study, store.path())) {
            fail("{} is a copy of {}, and its jobs would run in the original's folder; continue "
                 "with 'ztune run SPEC', which runs them beside that spec",
                 display_path(store.path()), display_path(study.database_path));
        }
    } else if (spec.traits.job_is_in_spec) {
        study.base.job.member("workdir") = spec.platform->load_base_job().job["workdir"];
    } else if (!has_jobs_left(owned_trials(store, study, spec))) {
        // A remaining batch job writes to the old path, so the study only moves once no job is
        // left.
        study.base.location = spec.platform->load_base_job().location;
    }
}

void take_ownership(Store& store, StudyRecord& study, const Spec& spec) {
    const auto original = original_database(study, store.path());
    const bool has_moved = !study.database_path.empty() && study.database_path != store.path();
    study.database_path = store.path();
    study.host = host_name();
    if (!has_moved) {
        return;
    }
    if (!original) {
        store.save_study(study, {});
        return;
    }
    std::vector<Trial> trials = store.trials(study.id);
    const Strings unfinished = disown_jobs(trials, spec, store.path(), *original);
    // These folders are erased directly. The back end finds jobs by name, so it could cancel the
    // original's jobs.
    for (const std::string& job : unfinished) {
        if (const auto folder = copied_folder(job, store.path(), *original)) {
            spec.platform->erase_job_folder(*folder);
        }
    }
    store.save_study(study, trial_pointers(trials));
    if (!unfinished.empty()) {
        log_warning(fmt::format("{} is a copy of {}, which keeps its unfinished jobs: {}. The copy "
                                "runs their trials again.",
                                display_path(store.path()), display_path(*original),
                                join(unfinished, ", ")));
    }
}

} // namespace ztune
