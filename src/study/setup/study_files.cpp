// Recognises the files that a study needs, so that `-o` never overwrites one.
#include "platform/registry.hpp"
#include "study/jobs/job_builder.hpp"
#include "study/setup/ownership.hpp"
#include "study/setup/setup.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

#include <fcntl.h>

#include <set>

namespace ztune {
namespace {

/// A path, and the role of that file.
using StudyFile = std::pair<fs::path, std::string>;

/// Returns where a write would go, even through a link to a file that is not there yet.
fs::path resolve_write_target(fs::path path) {
    constexpr int max_links = 40;
    std::error_code error;
    path = fs::absolute(path);
    for (int count = 0; count < max_links && fs::is_symlink(path, error); ++count) {
        path = path.parent_path() / fs::read_symlink(path, error);
    }
    return fs::weakly_canonical(path, error);
}

bool is_same_file(const fs::path& target, const fs::path& other) {
    std::error_code ignored;
    return !other.empty() &&
           (fs::equivalent(target, other, ignored) || target == resolve_write_target(other));
}

void add_files_of_spec(const SpecSource& source, std::vector<StudyFile>& files) {
    files.emplace_back(source.path, "the spec");
    const Spec spec = parse_spec(source);
    std::ranges::copy(spec.platform->named_files(), std::back_inserter(files));
    for (const FileRule& file : spec.patch.files) {
        files.emplace_back(file.source, "a template");
    }
    for (const std::optional<Hook>& hook : {spec.patch.exec, spec.objective.exec}) {
        const auto [words, folder] = hook.value_or(Hook{});
        for (const std::string& word : words) {
            const fs::path path = resolve_path(folder, word);
            if (std::error_code ignored; fs::is_regular_file(path, ignored)) {
                files.emplace_back(path, "a file of a hook");
            }
        }
    }
}

/// Returns the spec's stored path, and where it is now if the study's folder was moved or copied.
std::set<fs::path> spec_locations(const fs::path& stored, const fs::path& database) {
    std::set<fs::path> locations{stored};
    for (fs::path above = stored; above.has_relative_path();) {
        above = above.parent_path();
        for (const fs::path& folder : {database.parent_path(), fs::current_path()}) {
            const fs::path moved = folder / stored.lexically_relative(above);
            if (std::error_code ignored; fs::exists(moved, ignored)) {
                locations.insert(moved);
            }
        }
    }
    return locations;
}

std::vector<StudyFile> list_study_files(const StudyRecord& study, const fs::path& database) {
    std::vector<StudyFile> files;
    for (const fs::path& spec : spec_locations(study.source.path, database)) {
        add_files_of_spec({spec, study.source.text}, files);
        for (const char* const key : {"job", "patch_hook"}) {
            for (const auto& [stored, fingerprint] : study.inputs[key]["files"].members()) {
                const fs::path path = spec.parent_path() / fs::path(stored).lexically_relative(
                                                               study.source.path.parent_path());
                if (std::error_code ignored; fs::is_regular_file(path, ignored)) {
                    files.emplace_back(path, "a script or config file");
                }
            }
        }
    }
    return files;
}

/// Returns whether `target` is a trial's log. The name decides, because a report may be written to
/// the log folder too.
bool is_trial_log(const fs::path& target, const fs::path& logs) {
    static Regex log_name(R"(\Atrial_\d.*\.txt\z)");
    const auto has_log_name = [](const fs::path& path) {
        return log_name.search(valid_utf8(path.filename().string()));
    };
    std::error_code error;
    return (has_log_name(target) && is_same_file(target.parent_path(), logs)) ||
           std::ranges::any_of(fs::directory_iterator(logs, error), [&](const auto& entry) {
               return has_log_name(entry.path()) && fs::equivalent(target, entry.path(), error);
           });
}

/// Recognises a spec or a database by its content, even if it was renamed.
std::string role_by_content(const fs::path& target) {
    try {
        if (!fs::is_regular_file(target)) {
            return "";
        }
        if (File(target, O_RDONLY).read(64).starts_with("SQLite format 3")) {
            return "a database";
        }
        const std::string text = read_yaml_text(target);
        if (!contains(text, "job") || !contains(text, "parameters")) {
            return "";
        }
        const std::vector<Yaml> documents = parse_yaml(text, "");
        const bool is_spec = !documents.empty() && documents[0]["job"].is_map() &&
                             !documents[0]["parameters"].is_null();
        return is_spec ? "a spec" : "";
    } catch (const std::runtime_error&) {
        return "";
    }
}

} // namespace

std::string describe_study_file(const fs::path& file, const Store& store) {
    const fs::path target = resolve_write_target(file);
    if (is_same_file(target, store.path())) {
        return "the database";
    }
    for (const char* const suffix : {"-journal", ".lock"}) {
        if (is_same_file(target, store.path().string() + suffix)) {
            return "a file of the database";
        }
    }
    if (relative_if_below(target, resolve_write_target(jobs_folder(store.path()))) != target) {
        return "a file of a running job";
    }
    for (const std::string& name : store.study_names()) {
        const StudyRecord study = store.find_study(name).value_or(StudyRecord{});
        for (const auto& [path, role] : list_study_files(study, store.path())) {
            if (is_same_file(target, path)) {
                return fmt::format("{} of the study {}", role, name);
            }
        }
        if (is_trial_log(target, logs_folder(study, store.path()))) {
            return "a log of the study " + name;
        }
    }
    // The log folder of a study in another database is recognised by its owner file.
    const fs::path folder = target.parent_path();
    std::error_code ignored;
    if (matches(R"(^\..+\.owner$)", target.filename().string())) {
        return "the file that says which study a folder of logs belongs to";
    }
    if (fs::exists(owner_file(folder), ignored) && is_trial_log(target, folder)) {
        return "a log of another study";
    }
    return role_by_content(target);
}

} // namespace ztune
