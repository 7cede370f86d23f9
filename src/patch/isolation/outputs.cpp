#include "patch/isolation/outputs.hpp"

#include "util/files.hpp"
#include "util/regex.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

namespace ztune::isolation {
namespace {

/// What a utility does with its operands.
struct FileUtility {
    /// A regex for its command line.
    std::string_view command;
    PathAccess operands;
    PathAccess target;
    /// A regex that captures the target. If it is empty, the target is the last operand.
    std::string_view target_regex = {}; // NOLINT(readability-redundant-member-init)
};

constexpr std::array file_utilities{
    FileUtility{
        "^(mkdir|rm|rmdir|chmod|chown) |^find .* -(delete|exec rm)|^(aws s3|gsutil( -\\S+)*|"
        "gcloud storage) rm ",
        PathAccess::prepares, PathAccess::prepares},
    FileUtility{"^(tee|touch|truncate|mv) |^sed (.* )?-i", PathAccess::writes, PathAccess::writes},
    FileUtility{
        "^(cp|ln|install|rsync|scp|rclone|azcopy) |^(aws s3|gsutil( -\\S+)*|gcloud storage) "
        "(cp|sync|rsync|mv) ",
        PathAccess::reads, PathAccess::writes},
    FileUtility{"^tar (.* )?-?[a-z]*c[a-z]*f ", PathAccess::reads, PathAccess::writes,
                " -?[a-z]*f (\\S+)"},
    FileUtility{"^zip ", PathAccess::reads, PathAccess::writes, "^zip (?:-\\S+ )*(\\S+)"},
    FileUtility{R"(^(source|\.) )", PathAccess::reads, PathAccess::reads},
};

/// Returns the entry for a command such as `cp` or `rm`, or null.
const FileUtility* find_utility(const JobCommand& command) {
    const std::string line = command.line();
    const auto* const found = std::ranges::find_if(file_utilities, [&](const FileUtility& one) {
        return matches(std::string(one.command), line);
    });
    return found == file_utilities.end() ? nullptr : found;
}

/// Returns the index of the field that a utility writes to. By default, that is the last word that
/// is neither an option nor the value of a long option.
std::size_t target_field(const JobCommand& command) {
    const shell::Fields& fields = command.invocation->fields;
    if (const FileUtility* const utility = find_utility(command);
        utility != nullptr && !utility->target_regex.empty()) {
        const std::string word = first_capture(std::string(utility->target_regex), command.line());
        return static_cast<std::size_t>(std::ranges::find(fields, word, &shell::Field::text) -
                                        fields.begin());
    }
    std::size_t at = fields.size() - 1;
    while (at > command.invocation->layout.program &&
           (shell::is_option(fields[at].text) ||
            matches("^--(ex|in)clude$|^--(region|profile|acl|endpoint-url|storage-class)$",
                    fields[at - 1].text))) {
        --at;
    }
    return at;
}

/// Matches the dynamic parts of a path that differ for every job, such as `$(mktemp)`.
constexpr const char* unique_part_regex =
    R"(\x01[<>]\(|\x01[^\x03]*(mktemp|uuid|(?i:job_?id|pod_?(name|uid))|^\$\$|\$\$\x03|\$(AIP|SM|AZURE\w*)_))";

bool is_unique_per_job(const JobValue& value, const std::string& resolved, const RunSettings& run) {
    // Hydra or Azure ML may replace `${...}` with a path that is isolated separately.
    const std::string reference = first_capture(R"(^['"]?\$\{+(?:oc\.env:)?([\w.:]+))", value.text);
    return contains(resolved, run.job_name) || matches(unique_part_regex, resolved) ||
           matches("^(hydra:|outputs\\.)", reference) ||
           (classify_setting(reference, false) >= SettingRole::output &&
            classify_setting(reference, false) <= SettingRole::checkpoint_folder);
}

std::size_t extension_length(const std::string& resolved, const JobValue& value,
                             const JobHost& host) {
    std::error_code ignored;
    if (is_folder_name(value.name) || value.text.ends_with('/') ||
        (host.has_local_files && resolved.starts_with('/') &&
         fs::is_directory(resolved, ignored))) {
        return 0;
    }
    return first_capture(R"([^./]((?:\.(?:tar|pth))?\.[A-Za-z]\w{0,11})$)", base_name(resolved))
        .size();
}

/// Whether the program declares the option with a fixed set of values.
bool has_choices(std::string_view source, std::string_view option) {
    const std::size_t at = std::min(source.find(fmt::format("'{}'", option)),
                                    source.find(fmt::format("\"{}\"", option)));
    return at != std::string_view::npos &&
           matches(R"(\A[^()]*\bchoices\s*=)", source.substr(at, 300));
}

/// Whether the program loads from the option's value, and otherwise only tests or prints it.
bool is_only_loaded(std::string_view source, std::string_view option) {
    const std::string attribute = "." + normalize_name(option);
    bool is_loaded = false;
    for (const std::string& line : contains(source, attribute) ? split(source, "\n") : Strings()) {
        if (!contains(line, attribute)) {
            continue;
        }
        if (matches("(?i)save|dump|write|makedirs|mkdir", line) ||
            !matches(R"(load|from_pretrained|^\s*(el)?if |print\()", line)) {
            return false;
        }
        is_loaded = is_loaded || matches("load|from_pretrained", line);
    }
    return is_loaded;
}

class WriteFinder {
public:
    WriteFinder(const JobParts& job, const JobScan& scan, const RunSettings& run)
        : job_(&job), scan_(&scan), run_(&run) {
        for (const JobValue& value : scan.values()) {
            if (value.role == SettingRole::output && is_path_value(value.name, value.text)) {
                with_output_.insert(value.command);
            }
        }
    }

    JobWrites find() && {
        const std::vector<JobValue>& values = scan_->values();
        std::ranges::transform(values, std::back_inserter(writes_.access),
                               [&](const JobValue& value) { return classify_access(value); });
        std::vector<PathWrite> sources;
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (writes_.access[i] != PathAccess::writes || values[i].text.empty()) {
                continue;
            }
            const PathWrite write{i, scan_->resolve(values[i])};
            if (values[i].kind == ValueKind::variable && is_false_output(write)) {
                writes_.access[i] = PathAccess::unknown;
                continue;
            }
            writes_.all.push_back(write);
            if (scan_->is_isolated(values[i].process) && is_result(values[i], write.resolved)) {
                sources.push_back(write);
            }
        }
        for (const PathWrite& write : writes_.all) {
            if (is_copy_of_result(write, sources)) {
                sources.push_back(write);
            }
        }
        std::ranges::stable_sort(sources, {},
                                 [](const PathWrite& one) { return one.resolved.size(); });
        for (const PathWrite& write : sources) {
            add_output(write);
        }
        widen_outputs(*scan_, *run_, writes_);
        return std::move(writes_);
    }

private:
    [[nodiscard]] PathAccess setting_access(const JobValue& value) const {
        const bool has_output = with_output_.contains(value.command);
        // For an option such as `-o` or `--project`, only the value shows that it is an output.
        const bool has_output_value =
            value.kind == ValueKind::argument && value.role == SettingRole::none &&
            value.command->trains &&
            (value.name == "-o"
                 ? matches(R"([/.]|(?i)out|ckpt|checkpoint|run)", value.text)
                 : !has_output && matches("(?i)(dir|folder|root|project)$", value.name) &&
                       matches(R"((?i)(^|/)(runs|ckpts?|checkpoints?|outputs?)(/[^/]*){0,2}$)",
                               value.text));
        if (is_written(has_output_value ? SettingRole::output : value.role, value.name, value.text,
                       value.command, has_output) &&
            !is_downloaded(value)) {
            return PathAccess::writes;
        }
        return value.role >= SettingRole::input && value.role <= SettingRole::model
                   ? PathAccess::reads
                   : PathAccess::unknown;
    }

    /// Whether an earlier command downloads this model or checkpoint folder.
    [[nodiscard]] bool is_downloaded(const JobValue& value) const {
        return (value.role == SettingRole::model || value.role == SettingRole::checkpoint_folder) &&
               std::ranges::any_of(scan_->values(), [&](const JobValue& one) {
                   return one.text == value.text && one.kind == ValueKind::argument &&
                          runs_before(one.command, value.command) &&
                          matches("^(wget|curl|(hf|huggingface-cli) download|git clone) ",
                                  one.command->line());
               });
    }

    [[nodiscard]] PathAccess classify_access(const JobValue& value) const {
        if (value.kind == ValueKind::launcher_option || value.is_switch) {
            return PathAccess::inspects;
        }
        if (contains(value.redirection, ">")) {
            const bool is_descriptor = value.redirection == ">&" && value.text.size() == 1;
            return is_descriptor ? PathAccess::inspects : PathAccess::writes;
        }
        if (value.kind == ValueKind::other) {
            const bool is_code = value.text.ends_with(".py") || value.text.ends_with(".sh");
            return is_code ? PathAccess::reads : PathAccess::inspects;
        }
        if (value.kind != ValueKind::argument) {
            return setting_access(value);
        }
        if (const FileUtility* const utility = find_utility(*value.command)) {
            return value.field == target_field(*value.command) ? utility->target
                                                               : utility->operands;
        }
        return is_setting(value) ? setting_access(value) : PathAccess::inspects;
    }

    /// Whether the value is a setting of the user's program, and not an operand of a utility.
    static bool is_setting(const JobValue& value) {
        return value.kind == ValueKind::variable || value.kind == ValueKind::config ||
               (value.kind == ValueKind::argument && find_utility(*value.command) == nullptr &&
                (!value.command->is_utility() || value.command->invocation->starts_shell));
    }

    /// Whether a variable that is named like an output should not count as one. The option that the
    /// variable is passed to is better evidence than its name.
    [[nodiscard]] bool is_false_output(const PathWrite& variable) const {
        const JobValue& value = scan_->values()[variable.value_index];
        if (is_fully_dynamic(variable.resolved) ||
            (value.exported && value.role == SettingRole::output)) {
            return is_fully_dynamic(variable.resolved);
        }
        bool is_read = false;
        for (std::size_t i = 0; i < writes_.access.size(); ++i) {
            const JobValue& other = scan_->values()[i];
            if (other.kind != ValueKind::variable && is_setting(other) &&
                other.command == value.command && other.text == value.text) {
                if (writes_.access[i] == PathAccess::writes) {
                    return false;
                }
                is_read = is_read || writes_.access[i] == PathAccess::reads;
            }
        }
        return is_read;
    }

    /// Whether a written path is a result that must be isolated. Every output setting is one. So is
    /// a file that `>` or `tee` fills for a later step or with the training program's output,
    /// because parallel trials would read each other's. A file that is appended to, or that only a
    /// utility writes, is not.
    [[nodiscard]] bool is_result(const JobValue& value, const std::string& resolved) const {
        if (is_setting(value)) {
            return true;
        }
        const JobCommand& command = *value.command;
        const bool is_tee = value.redirection.empty();
        // A fully dynamic target may be a device, such as /dev/stdout.
        if (!is_path_value("", value.text) || is_fully_dynamic(resolved) ||
            value.redirection.ends_with(">>") ||
            (is_tee && !matches("^tee (?!(.* )?(-a|--append)\\b)", command.line()))) {
            return false;
        }
        const bool is_from_program = is_tee || command.is_program();
        const bool is_log =
            matches(R"((?i)\.(log|out|err)$|(^|[/_.-])logs?([/_.-]|$))", value.text);
        return (is_from_program && is_log) || (!is_tee && command.trains) ||
               std::ranges::any_of(scan_->values(), [&](const JobValue& later) {
                   return later.kind == ValueKind::argument &&
                          base_name(later.text) == base_name(resolved) &&
                          runs_before(&command, later.command) &&
                          (is_from_program || later.command->is_program()) &&
                          scan_->resolve(later) == resolved;
               });
    }

    /// Whether the job copies what it has trained to this path.
    [[nodiscard]] bool is_copy_of_result(const PathWrite& target,
                                         const std::vector<PathWrite>& results) const {
        const std::vector<JobValue>& values = scan_->values();
        const JobValue& value = values[target.value_index];
        if (value.kind != ValueKind::argument || is_setting(value) ||
            value.field != target_field(*value.command)) {
            return false;
        }
        const bool is_main = job_->processes[value.process].is_main;
        const bool follows_training =
            std::ranges::any_of(scan_->commands(), [&](const JobCommand& command) {
                return command.trains && runs_before(&command, value.command);
            });
        return std::ranges::any_of(values, [&](const JobValue& source) {
            if (source.command != value.command || source.kind != ValueKind::argument ||
                &source == &value || source.is_switch) {
                return false;
            }
            const std::string resolved = scan_->resolve(source);
            const auto contains_source = [&](const PathWrite& result) {
                return is_under(resolved, result.resolved) &&
                       (!is_main || runs_before(values[result.value_index].command, value.command));
            };
            return std::ranges::any_of(results, contains_source) ||
                   (follows_training &&
                    (is_url(target.resolved) || looks_like_model_file(resolved)));
        });
    }

    void add_output(const PathWrite& write) {
        const JobValue& value = scan_->values()[write.value_index];
        const JobHost& host = *run_->host;
        if (run_->is_shared(value) || is_unique_per_job(value, write.resolved, *run_) ||
            !is_on_shared_storage(write.resolved, host) ||
            writes_.find_output(write.resolved) != nullptr) {
            return;
        }
        const std::size_t extension = extension_length(write.resolved, value, host);
        const bool is_inside =
            in_word_list(base_name(value.text), ". ..") ||
            ((extension == 0 || is_url(write.resolved)) &&
             cannot_add_sibling(write.resolved, scan_->path_context(value), host));
        writes_.outputs.push_back({write.resolved, write.value_index,
                                   (is_inside ? "/" : "-") + run_->tag(), is_inside ? 0 : extension,
                                   is_under(scan_->path_context(value).cwd, write.resolved)});
    }

    const JobParts* job_;
    const JobScan* scan_;
    const RunSettings* run_;
    std::set<const JobCommand*> with_output_;
    JobWrites writes_;
};

} // namespace

JobWrites find_writes(const JobParts& job, const JobScan& scan, const RunSettings& run) {
    return WriteFinder(job, scan, run).find();
}

// A path with an ambiguous name is treated as an output. If that is wrong, the trial usually fails
// at once, whereas the opposite mistake would silently damage a checkpoint.
bool is_written(SettingRole role, std::string_view name, std::string_view value,
                const JobCommand* command, bool has_output) {
    if (role < SettingRole::output || role > SettingRole::model || !is_path_value(name, value)) {
        return false;
    }
    const std::string_view source = command != nullptr ? command->source : std::string_view();
    if (role == SettingRole::output || role == SettingRole::log) {
        return contains_any(value, "/.") || !has_choices(source, name);
    }
    if (is_only_loaded(source, name) ||
        (has_output && matches("(?i)(^|/)(weights|models|hf)/", value))) {
        return false;
    }
    if ((command != nullptr && command->only_uses_model) ||
        matches("(?i)pretrained", std::string(value))) {
        return false;
    }
    if (role == SettingRole::checkpoint_folder) {
        return true;
    }
    const bool trains = command != nullptr && command->trains;
    return !has_output && !looks_like_input(base_name(value)) &&
           (is_folder_name(name) ||
            (trains && (looks_like_model_file(value) || !contains(lower(name), "model"))));
}

bool runs_before(const JobCommand* first, const JobCommand* second) {
    if (first == nullptr || second == nullptr || first->process != second->process) {
        return first != nullptr && second != nullptr && first->precedes_main &&
               !second->precedes_main && first->process > second->process;
    }
    if (first->invocation->id == second->invocation->id) {
        return false;
    }
    // A trap, or a `tail -f` in the background, reads what a later command writes.
    const bool is_deferred = second->program() == "trap" ||
                             (second->is_utility() && second->invocation->is_in_background());
    return !in_different_branches(*first->invocation, *second->invocation) &&
           (first->step < second->step || is_deferred);
}

} // namespace ztune::isolation
