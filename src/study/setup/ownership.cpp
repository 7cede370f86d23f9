#include "study/setup/ownership.hpp"

#include "io/log.hpp"
#include "io/process.hpp"
#include "platform/registry.hpp"
#include "study/jobs/job_builder.hpp"
#include "study/setup/setup.hpp"
#include "util/numbers.hpp"
#include "util/regex.hpp"
#include "util/yaml.hpp"

#include <fcntl.h>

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

/// Returns whether `other` is a different file from `database` and also contains the study. A file
/// that cannot be read is assumed to contain it.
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

/// The study that writes to a log folder.
struct LogsOwner {
    std::string study_id;
    /// The path is relative to the log folder, so that both can be moved or copied together.
    fs::path database;

    bool operator==(const LogsOwner&) const = default;
};

std::optional<LogsOwner> read_owner(const fs::path& folder) {
    constexpr std::size_t max_bytes = 8192;
    const auto file = File::try_open(owner_file(folder), O_RDONLY | O_NONBLOCK);
    const std::string text = file ? file->read(max_bytes) : "";
    const std::size_t end = text.find('\n');
    return end == std::string::npos
               ? std::nullopt
               : std::optional(LogsOwner{text.substr(0, end), text.substr(end + 1)});
}

/// Removes whatever is at `path`, so that a write cannot follow a link, and returns `path`.
fs::path remove_existing(const fs::path& path) {
    std::error_code ignored;
    fs::remove(path, ignored);
    return path;
}

void write_owner(const fs::path& folder, const LogsOwner& owner) {
    const fs::path partial = remove_existing(owner_file(folder).string() + ".part");
    try {
        File(partial, O_WRONLY | O_CREAT | O_EXCL)
            .write(owner.study_id + "\n" + owner.database.string());
    } catch (const Error& error) {
        // The parent folder may be read-only. The logs in the folder still keep a new study out.
        log_verbose(error.what());
        return;
    }
    fs::rename(partial, owner_file(folder));
}

bool contains_logs(const fs::path& folder) {
    return std::ranges::any_of(fs::directory_iterator(folder), [](const auto& entry) {
        return entry.path().filename().string().starts_with("trial_");
    });
}

/// Returns whether the folder has the log of a trial that the database lacks. A run is stored
/// before its log is written, so the database must then be a backup, and a newer copy may still
/// need this folder.
bool contains_newer_logs(const fs::path& folder, const std::vector<Trial>& trials) {
    return std::ranges::any_of(fs::directory_iterator(folder), [&](const auto& entry) {
        const auto number = parse_integer(
            first_capture(R"(^trial_(\d+)\..*txt$)", entry.path().filename().string()));
        return number && std::cmp_greater_equal(*number, trials.size());
    });
}

void copy_logs(const std::vector<Trial>& trials, const fs::path& from, const fs::path& to) {
    std::set<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
        names.insert(entry.path().filename());
    }
    const auto copy = [&](const std::string& name) {
        const File target(remove_existing(to / name), O_WRONLY | O_CREAT | O_EXCL,
                          File::owner_only);
        read_in_chunks(from / name, [&](std::string_view piece) { target.write(piece); });
        target.sync();
    };
    for (const Trial& trial : trials) {
        for (const Run& run : trial.runs) {
            const fs::path main_log = log_file_name(trial.number, run);
            if (!run.has_log || !names.contains(main_log)) {
                continue;
            }
            copy(main_log);
            // Each pod's name starts with its job's.
            const std::string pod_prefix = main_log.stem().string() + "." + run.job;
            for (auto name = names.lower_bound(pod_prefix);
                 name != names.end() && name->starts_with(pod_prefix); ++name) {
                copy(*name);
            }
        }
    }
}

/// Stores the study's new log folder. `shared` is the folder with the logs that the study has in
/// common with its original.
void switch_logs_folder(Store& store, const StudyRecord& study, const std::vector<Trial>& trials,
                        const std::optional<fs::path>& shared, const fs::path& wanted) {
    const fs::path folder = logs_folder(study, store.path());
    if (shared) {
        copy_logs(trials, *shared, folder);
    }
    if (!trials.empty()) {
        store.save_study(study);
    }
    log_note(fmt::format("{} holds another study's logs, so this one's go to {}",
                         display_path(wanted), display_path(folder)));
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

fs::path owner_file(const fs::path& folder) {
    return folder.parent_path() / ("." + folder.filename().string() + ".owner");
}

File claim_logs_folder(Store& store, StudyRecord& study) {
    const std::vector<Trial> trials = store.trials(study.id);
    const fs::path first = study.logs;
    std::optional<fs::path> shared;
    for (int number = 1;; ++number) {
        study.logs = number == 1 ? first : fs::path(fmt::format("{}-{}", first.string(), number));
        make_directories(logs_folder(study, store.path()));
        const fs::path folder = fs::canonical(logs_folder(study, store.path()));
        File lock(folder, O_RDONLY);
        const std::optional<LogsOwner> owner = read_owner(folder);
        const bool is_this_studys = owner && owner->study_id == study.id;
        if (is_this_studys &&
            (is_other_copy((folder / owner->database).lexically_normal(), study, store.path()) ||
             contains_newer_logs(folder, trials))) {
            shared = shared.value_or(folder);
            continue;
        }
        // The owner file is missing if an earlier release made the folder, or if an archive left it
        // out.
        const bool has_own_logs = is_this_studys || (!owner && number == 1 && !trials.empty());
        if (!lock.try_lock_inheritably()) {
            if (has_own_logs) {
                fail("another study is writing its logs to {}; wait for it or stop it",
                     display_path(folder));
            }
            continue;
        }
        if (!has_own_logs && contains_logs(folder)) {
            continue;
        }
        if (const LogsOwner expected{study.id, store.path().lexically_relative(folder)};
            owner != expected) {
            write_owner(folder, expected);
        }
        if (number > 1) {
            switch_logs_folder(store, study, trials, shared, store.path().parent_path() / first);
        }
        return lock;
    }
}

} // namespace ztune
