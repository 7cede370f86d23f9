#include "study/setup/logs_folder.hpp"

#include "io/log.hpp"
#include "study/setup/ownership.hpp"
#include "study/setup/setup.hpp"
#include "util/numbers.hpp"
#include "util/regex.hpp"

#include <fcntl.h>

namespace ztune {
namespace {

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
