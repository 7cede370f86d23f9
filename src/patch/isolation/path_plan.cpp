#include "patch/isolation/steps.hpp"
#include "util/regex.hpp"

#include <fmt/core.h>

namespace ztune::isolation {
namespace {

class PathPlanner {
public:
    PathPlanner(const JobScan& scan, const JobWrites& writes, const RunSettings& run)
        : scan_(&scan), writes_(&writes), run_(&run) {}

    [[nodiscard]] PathEdit plan(std::size_t index) const {
        const JobValue& value = scan_->values()[index];
        const PathAccess access = writes_->access[index];
        PathEdit edit{value.text, {}, Necessity::required};
        const std::vector<Span> candidates = path_candidates(value.text);
        for (const Span& part : value.kind == ValueKind::launcher_option || run_->is_shared(value)
                                    ? std::vector<Span>()
                                    : candidates) {
            const bool is_entire_text = part == candidates[0];
            if (part.begin == part.end || (!is_entire_text && !may_be_path(value.text, part))) {
                continue;
            }
            const std::string resolved = scan_->resolve(value, part);
            const OutputPath* const output = writes_->find_output(resolved);
            if (output == nullptr || contains(resolved, run_->job_name) ||
                !should_move(index, part, resolved, *output)) {
                continue;
            }
            add_insertion(value, part, *output, edit);
            if (is_entire_text && !contains_any(value.text, ",\n")) {
                break;
            }
        }
        if (edit.insertions.empty()) {
            const bool may_change = value.is_unexported() || access == PathAccess::inspects ||
                                    (value.is_indirect() && access == PathAccess::unknown);
            edit.necessity = may_change ? Necessity::none : Necessity::required;
        } else if (value.is_indirect() && (value.is_unexported() || access != PathAccess::writes)) {
            edit.necessity = Necessity::preferred;
        }
        return edit;
    }

private:
    /// A word inside a longer text counts only if it has a slash, is in quotes, or follows `=`.
    static bool may_be_path(std::string_view text, Span part) {
        const char before = part.begin > 0 ? text[part.begin - 1] : ' ';
        return contains(part.slice(text), "/") || is_any(before, "'\"=") ||
               (part.begin == 0 && text.substr(part.end).starts_with(',')) ||
               looks_like_model_file(part.slice(text));
    }

    [[nodiscard]] bool is_written_earlier(const JobValue& value,
                                          const std::string& resolved) const {
        return std::ranges::any_of(writes_->all, [&](const PathWrite& write) {
            const JobValue& writer = scan_->values()[write.value_index];
            // `cp FILE FOLDER` writes only that one file, and not the entire folder.
            const bool fills_folder =
                writer.kind != ValueKind::argument || writer.role != SettingRole::none ||
                std::ranges::any_of(writes_->outputs, [&](const OutputPath& one) {
                    return one.value_index == write.value_index;
                });
            const bool covers = fills_folder ? is_under(resolved, write.resolved)
                                             : resolved == write.resolved ||
                                                   is_copied(writer, write.resolved, resolved);
            return (covers || is_under(write.resolved, resolved)) &&
                   runs_before(writer.command, value.command);
        });
    }

    static bool is_copied(const JobValue& target, const std::string& folder,
                          const std::string& resolved) {
        return std::ranges::any_of(
            target.command->invocation->fields, [&](const shell::Field& one) {
                return is_under(resolved, fmt::format("{}/{}", folder, base_name(one.text)));
            });
    }

    /// Whether this or an earlier command already uses the path as input data, or as a plain word.
    [[nodiscard]] bool is_known_input(const JobValue& value, const std::string& resolved,
                                      const OutputPath& output) const {
        return std::ranges::any_of(scan_->values(), [&](const JobValue& other) {
            if (other.text.empty() || other.kind == ValueKind::other ||
                (other.command != value.command && !runs_before(other.command, value.command))) {
                return false;
            }
            const bool is_data = other.role == SettingRole::input && resolved != output.resolved;
            const bool is_word = other.role == SettingRole::none && !other.name.empty() &&
                                 other.name == value.name && !contains(other.text, "/");
            return (is_data || is_word) && scan_->resolve(other) == resolved &&
                   !is_written_earlier(other, resolved);
        });
    }

    [[nodiscard]] bool is_read_as_input(const std::string& resolved) const {
        return std::ranges::any_of(scan_->values(), [&](const JobValue& one) {
            return (one.role == SettingRole::input || one.role == SettingRole::resume) &&
                   one.kind != ValueKind::variable && base_name(one.text) == base_name(resolved) &&
                   scan_->resolve(one) == resolved && !is_written_earlier(one, resolved);
        });
    }

    [[nodiscard]] bool should_move(std::size_t index, Span part, const std::string& resolved,
                                   const OutputPath& output) const {
        const JobValue& value = scan_->values()[index];
        const PathAccess access = writes_->access[index];
        const std::string_view path = part.slice(value.text);
        const bool is_inside = output.suffix.starts_with('/');
        if (access == PathAccess::writes || access == PathAccess::prepares) {
            return value.role == SettingRole::none || is_path_value(value.name, path);
        }
        const bool has_variable = !value.variables().empty();
        const bool is_plain_word = !contains_any(path, "/.") && !has_variable &&
                                   (value.kind != ValueKind::other || part.begin == 0);
        if (value.kind == ValueKind::other && value.field > 0 && access == PathAccess::reads) {
            return false; // It is the program itself.
        }
        if (value.is_unexported()) {
            return access == PathAccess::unknown && contains(path, "/");
        }
        // A test that guards a step must look at the path that the step writes.
        if (value.command != nullptr && !output.contains_cwd &&
            (value.kind == ValueKind::other
                 ? value.redirection.empty() && value.field == 0 && contains(path, "/") &&
                       access == PathAccess::inspects
                 : value.kind == ValueKind::argument &&
                       in_word_list(value.command->program(), "[ test")) &&
            !is_inside && !is_read_as_input(resolved)) {
            return true;
        }
        if (is_written_earlier(value, resolved)) {
            return later_use_moves(value, resolved, output, is_plain_word);
        }
        const std::string below =
            resolved.substr(std::min(resolved.size(), output.resolved.size()));
        return access == PathAccess::unknown && value.role == SettingRole::none && !is_inside &&
               (contains(path, "/") || (has_variable && value.name.empty())) &&
               !looks_like_input(below) && !looks_like_config_file(below) &&
               !looks_like_model_file(below) && !contains(value.name, "model");
    }

    [[nodiscard]] bool later_use_moves(const JobValue& value, const std::string& resolved,
                                       const OutputPath& output, bool is_plain_word) const {
        const bool prints = in_word_list(value.command->program(), "echo printf");
        const bool is_name = value.role == SettingRole::run_name ||
                             (value.kind == ValueKind::other && value.redirection.empty());
        if (is_plain_word && (prints || is_name)) {
            return false;
        }

        return !is_known_input(value, resolved, output);
    }

    /// Plans to insert the suffix after the longest prefix of the path that resolves to the output.
    void add_insertion(const JobValue& value, Span part, const OutputPath& output,
                       PathEdit& edit) const {
        const std::string& text = value.text;
        std::optional<std::size_t> cut;
        for (std::size_t end = part.begin + 1; end <= part.end; ++end) {
            const bool ends_part = end == part.end || text[end] == '/';
            if (ends_part && (text[end - 1] != '/' || end == part.begin + 1) &&
                (!cut || output.suffix.starts_with('/') || text[end - 1] != '.') &&
                scan_->resolve(value, {part.begin, end}) == output.resolved) {
                cut = end;
            }
        }
        const auto is_new = [&](const auto& one) { return one.at < *cut - output.extension; };
        if (cut && *cut >= part.begin + output.extension) {
            if (std::ranges::all_of(edit.insertions, is_new)) {
                edit.insertions.push_back({*cut - output.extension, output.suffix});
            }
        } else if (!is_under(scan_->path_context(value).cwd, output.resolved)) {
            const JobValue& writer = scan_->values()[output.value_index];
            fail_shared(fmt::format("{} is inside the folder of {}, but ztune cannot move it along "
                                    "with that folder for each run",
                                    value.label(), writer.label()),
                        "Write both paths with the same prefix.", writer.name);
        }
    }

    const JobScan* scan_;
    const JobWrites* writes_;
    const RunSettings* run_;
};

/// Throws `Error` if a program writes to the working folder and a later command may read from it,
/// because any word of that command could name one of the files.
void check_cwd_output(const JobScan& scan, const OutputPath& output) {
    const JobValue& writer = scan.values()[output.value_index];
    if (!output.contains_cwd) {
        return;
    }
    for (const JobCommand& later : scan.commands()) {
        const bool may_read =
            later.is_program() ||
            (matches("^(cat|grep|egrep|awk|sed|jq|tail|head|cp|mv) ", later.line()) &&
             matches(R"( [^-\s/][^\s]*\.[A-Za-z]\w*( |$))", later.line()));
        if (may_read && runs_before(writer.command, &later)) {
            fail_shared(
                fmt::format("{} is the job's working folder, so ztune cannot tell which of its "
                            "files '{}' reads afterwards",
                            writer.label(), base_name(later.program())),
                "Give the job a separate output folder, and name that folder in both commands.",
                writer.name.empty() ? writer.text : writer.name);
        }
    }
}

} // namespace

std::string PathEdit::after() const {
    std::string text = before;
    for (const Insertion& one : insertions) {
        text.insert(one.at + text.size() - before.size(), one.text);
    }
    return text;
}

std::vector<PathEdit> plan_paths(const JobScan& scan, const JobWrites& writes,
                                 const RunSettings& run) {
    for (const OutputPath& output : writes.outputs) {
        check_cwd_output(scan, output);
    }
    const PathPlanner planner(scan, writes, run);
    std::vector<PathEdit> plan;
    plan.reserve(scan.values().size());
    for (std::size_t i = 0; i < scan.values().size(); ++i) {
        plan.push_back(planner.plan(i));
    }
    return plan;
}

} // namespace ztune::isolation
