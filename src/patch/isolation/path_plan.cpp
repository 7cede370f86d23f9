#include "patch/isolation/steps.hpp"
#include "util/error.hpp"
#include "util/regex_cache.hpp"

namespace ztune::isolation {
namespace {

class PathPlanner {
public:
    PathPlanner(const JobScan& scan, const JobWrites& writes, const RunSettings& request)
        : scan_(&scan), writes_(&writes), request_(&request) {}

    [[nodiscard]] PathEdit plan(std::size_t index) const {
        const JobValue& mention = scan_->values()[index];
        const PathAccess access = writes_->access[index];
        PathEdit expectation{mention.text, {}, Necessity::required};
        const std::vector<Span> candidates = path_candidates(mention.text);
        for (const Span& part :
             mention.kind == ValueKind::launcher_option || request_->is_shared(mention)
                 ? std::vector<Span>()
                 : candidates) {
            const bool is_whole = part == candidates[0];
            if (part.begin == part.end || (!is_whole && !may_be_path(mention.text, part))) {
                continue;
            }
            const std::string key = scan_->resolve(mention, part);
            const OutputPath* const output = writes_->find_output(key);
            if (output == nullptr || contains(key, request_->job_name) ||
                !should_move(index, part, key, *output)) {
                continue;
            }
            add_insertion(mention, part, *output, expectation);
            if (is_whole && !contains_any(mention.text, ",\n")) {
                break;
            }
        }
        if (expectation.insertions.empty()) {
            const bool is_free = mention.is_unexported() || access == PathAccess::inspects ||
                                 (mention.is_indirect() && access == PathAccess::unknown);
            expectation.necessity = is_free ? Necessity::none : Necessity::required;
        } else if (mention.is_indirect() &&
                   (mention.is_unexported() || access != PathAccess::writes)) {
            expectation.necessity = Necessity::preferred;
        }
        return expectation;
    }

private:
    /// A word inside a longer text counts only if it has a slash, is in quotes, or follows `=`.
    static bool may_be_path(std::string_view text, Span part) {
        const char before = part.begin > 0 ? text[part.begin - 1] : ' ';
        return contains(part.slice(text), "/") || is_any(before, "'\"=") ||
               (part.begin == 0 && text.substr(part.end).starts_with(',')) ||
               looks_like_model_file(part.slice(text));
    }

    [[nodiscard]] bool is_written_earlier(const JobValue& mention, const std::string& key) const {
        return std::ranges::any_of(writes_->all, [&](const PathWrite& write) {
            const JobValue& writer = scan_->values()[write.value_index];
            // What `cp FILE FOLDER` writes is that one file.
            const bool fills_folder =
                writer.kind != ValueKind::argument || writer.role != SettingRole::none ||
                std::ranges::any_of(writes_->outputs, [&](const OutputPath& one) {
                    return one.value_index == write.value_index;
                });
            const bool covers =
                fills_folder ? is_under(key, write.resolved)
                             : key == write.resolved || is_copied(writer, write.resolved, key);
            return (covers || is_under(write.resolved, key)) &&
                   runs_before(writer.command, mention.command);
        });
    }

    static bool is_copied(const JobValue& target, const std::string& folder,
                          const std::string& key) {
        return std::ranges::any_of(
            target.command->invocation->fields, [&](const shell::Field& one) {
                return is_under(key, fmt::format("{}/{}", folder, base_name(one.text)));
            });
    }

    /// Whether an earlier command already has this path as its data, or this word as a plain value.
    [[nodiscard]] bool is_known_input(const JobValue& mention, const std::string& key,
                                      const OutputPath& output) const {
        return std::ranges::any_of(scan_->values(), [&](const JobValue& other) {
            if (other.text.empty() || other.kind == ValueKind::other ||
                (other.command != mention.command &&
                 !runs_before(other.command, mention.command))) {
                return false;
            }
            const bool is_data = other.role == SettingRole::input && key != output.resolved;
            const bool is_word = other.role == SettingRole::none && !other.name.empty() &&
                                 other.name == mention.name && !contains(other.text, "/");
            return (is_data || is_word) && scan_->resolve(other) == key &&
                   !is_written_earlier(other, key);
        });
    }

    [[nodiscard]] bool is_read_as_input(const std::string& key) const {
        return std::ranges::any_of(scan_->values(), [&](const JobValue& one) {
            return (one.role == SettingRole::input || one.role == SettingRole::resume) &&
                   one.kind != ValueKind::variable && base_name(one.text) == base_name(key) &&
                   scan_->resolve(one) == key && !is_written_earlier(one, key);
        });
    }

    [[nodiscard]] bool should_move(std::size_t index, Span part, const std::string& key,
                                   const OutputPath& output) const {
        const JobValue& mention = scan_->values()[index];
        const PathAccess access = writes_->access[index];
        const std::string_view path = part.slice(mention.text);
        const bool is_inside = output.suffix.starts_with('/');
        if (access == PathAccess::writes || access == PathAccess::prepares) {
            return mention.role == SettingRole::none || is_path_value(mention.name, path);
        }
        const bool has_variable = !mention.variables().empty();
        const bool is_plain_word = !contains_any(path, "/.") && !has_variable &&
                                   (mention.kind != ValueKind::other || part.begin == 0);
        if (mention.kind == ValueKind::other && mention.field > 0 && access == PathAccess::reads) {
            return false; // It is the program itself.
        }
        if (mention.is_unexported()) {
            return access == PathAccess::unknown && contains(path, "/");
        }
        // A test that guards a step must see what that step writes.
        if (mention.command != nullptr && !output.contains_cwd &&
            (mention.kind == ValueKind::other
                 ? mention.redirection.empty() && mention.field == 0 && contains(path, "/") &&
                       access == PathAccess::inspects
                 : mention.kind == ValueKind::argument &&
                       in_word_list(mention.command->program(), "[ test")) &&
            !is_inside && !is_read_as_input(key)) {
            return true;
        }
        if (is_written_earlier(mention, key)) {
            return later_use_moves(mention, key, output, is_plain_word);
        }
        const std::string below = key.substr(std::min(key.size(), output.resolved.size()));
        return access == PathAccess::unknown && mention.role == SettingRole::none && !is_inside &&
               (contains(path, "/") || (has_variable && mention.name.empty())) &&
               !looks_like_input(below) && !looks_like_config_file(below) &&
               !looks_like_model_file(below) && !contains(mention.name, "model");
    }

    [[nodiscard]] bool later_use_moves(const JobValue& mention, const std::string& key,
                                       const OutputPath& output, bool is_plain_word) const {
        const bool prints = in_word_list(mention.command->program(), "echo printf");
        const bool is_name = mention.role == SettingRole::run_name ||
                             (mention.kind == ValueKind::other && mention.redirection.empty());
        if (is_plain_word && (prints || is_name)) {
            return false;
        }

        return !is_known_input(mention, key, output);
    }

    /// The suffix goes after the last of the path's leading parts that is the output.
    void add_insertion(const JobValue& mention, Span part, const OutputPath& output,
                       PathEdit& expectation) const {
        const std::string& text = mention.text;
        std::optional<std::size_t> cut;
        for (std::size_t end = part.begin + 1; end <= part.end; ++end) {
            const bool ends_part = end == part.end || text[end] == '/';
            if (ends_part && (text[end - 1] != '/' || end == part.begin + 1) &&
                (!cut || output.suffix.starts_with('/') || text[end - 1] != '.') &&
                scan_->resolve(mention, {part.begin, end}) == output.resolved) {
                cut = end;
            }
        }
        const auto is_new = [&](const auto& one) { return one.at < *cut - output.extension; };
        if (cut && *cut >= part.begin + output.extension) {
            if (std::ranges::all_of(expectation.insertions, is_new)) {
                expectation.insertions.push_back({*cut - output.extension, output.suffix});
            }
        } else if (!is_under(scan_->path_context(mention).cwd, output.resolved)) {
            const JobValue& writer = scan_->values()[output.value_index];
            fail_shared(
                fmt::format("{} lies in the folder of {}, but cannot follow it to each run's own",
                            mention.label(), writer.label()),
                "Write both paths so that they start alike.", writer.name);
        }
    }

    const JobScan* scan_;
    const JobWrites* writes_;
    const RunSettings* request_;
};

/// After a program that writes to the current folder, any word could name one of its files.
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
                "Give the job an output folder of its own, and name that folder in both "
                "commands.",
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
                                 const RunSettings& request) {
    for (const OutputPath& output : writes.outputs) {
        check_cwd_output(scan, output);
    }
    const PathPlanner planner(scan, writes, request);
    std::vector<PathEdit> plan;
    plan.reserve(scan.values().size());
    for (std::size_t i = 0; i < scan.values().size(); ++i) {
        plan.push_back(planner.plan(i));
    }
    return plan;
}

} // namespace ztune::isolation
