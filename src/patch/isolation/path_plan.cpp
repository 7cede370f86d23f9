#include "patch/isolation/path_plan.hpp"

#include "util/error.hpp"
#include "util/matching.hpp"

namespace ztune::isolation {
namespace {

using Kind = Mention::Kind;
using Demand = Expectation::Demand;

class Planner {
public:
    Planner(const Scan& scan, const Writes& writes, const Request& request)
        : scan_(&scan), writes_(&writes), request_(&request) {}

    [[nodiscard]] Expectation plan(std::size_t index) const {
        const Mention& mention = scan_->mentions()[index];
        const Access access = writes_->access[index];
        const bool is_private = mention.kind == Kind::variable && !mention.exported;
        Expectation expectation{mention.text, {}, Demand::required};
        const std::vector<Span> candidates = path_candidates(mention.text);
        for (const Span& part : mention.kind == Kind::launcher_option || request_->shares(mention)
                                    ? std::vector<Span>()
                                    : candidates) {
            const bool is_whole = part == candidates[0];
            if (part.begin == part.end || (!is_whole && !may_be_path(mention.text, part))) {
                continue;
            }
            const std::string key = scan_->key_of(mention, part);
            const auto output = std::ranges::find_if(
                writes_->outputs, [&](const Output& one) { return one.holds(key); });
            if (output == writes_->outputs.end() || contains(key, request_->job_name) ||
                !follows(index, part, key, *output)) {
                continue;
            }
            add_insertion(mention, part, *output, expectation);
            if (is_whole && !contains_any(mention.text, ",\n")) {
                break;
            }
        }
        if (expectation.insertions.empty()) {
            const bool is_free = is_private || access == Access::inspects ||
                                 (mention.is_passed_on() && access == Access::unknown);
            expectation.demand = is_free ? Demand::none : Demand::required;
        } else if (mention.is_passed_on() && (is_private || access != Access::writes)) {
            expectation.demand = Demand::preferred;
        }
        return expectation;
    }

private:
    /// A word inside a longer text counts only if it has a slash, is in quotes, or follows `=`.
    static bool may_be_path(std::string_view text, Span part) {
        const char before = part.begin > 0 ? text[part.begin - 1] : ' ';
        return contains(part.of(text), "/") || is_any(before, "'\"=") ||
               (part.begin == 0 && text.substr(part.end).starts_with(',')) ||
               looks_like_model_file(part.of(text));
    }

    [[nodiscard]] bool is_written_earlier(const Mention& mention, const std::string& key) const {
        return std::ranges::any_of(writes_->all, [&](const Write& write) {
            const Mention& writer = scan_->mentions()[write.mention];
            // What `cp FILE FOLDER` writes is that one file.
            const bool fills_folder = writer.kind != Kind::argument || writer.role != Role::none ||
                                      std::ranges::any_of(writes_->outputs, [&](const Output& one) {
                                          return one.mention == write.mention;
                                      });
            const bool covers = fills_folder
                                    ? lies_in(key, write.key)
                                    : key == write.key || is_copied(writer, write.key, key);
            return (covers || lies_in(write.key, key)) &&
                   runs_before(writer.command, mention.command);
        });
    }

    static bool is_copied(const Mention& target, const std::string& folder,
                          const std::string& key) {
        return std::ranges::any_of(
            target.command->invocation->fields, [&](const shell::Field& one) {
                return lies_in(key, fmt::format("{}/{}", folder, base_name(one.text)));
            });
    }

    /// Whether an earlier command already has this path as its data, or this word as a plain value.
    [[nodiscard]] bool is_known_input(const Mention& mention, const std::string& key,
                                      const Output& output) const {
        return std::ranges::any_of(scan_->mentions(), [&](const Mention& other) {
            if (other.text.empty() || other.kind == Kind::other ||
                (other.command != mention.command &&
                 !runs_before(other.command, mention.command))) {
                return false;
            }
            const bool is_data = other.role == Role::input && key != output.key;
            const bool is_word = other.role == Role::none && !other.name.empty() &&
                                 other.name == mention.name && !contains(other.text, "/");
            return (is_data || is_word) && scan_->key_of(other) == key &&
                   !is_written_earlier(other, key);
        });
    }

    [[nodiscard]] bool is_read_as_input(const std::string& key) const {
        return std::ranges::any_of(scan_->mentions(), [&](const Mention& one) {
            return (one.role == Role::input || one.role == Role::resume) &&
                   one.kind != Kind::variable && base_name(one.text) == base_name(key) &&
                   scan_->key_of(one) == key && !is_written_earlier(one, key);
        });
    }

    [[nodiscard]] bool follows(std::size_t index, Span part, const std::string& key,
                               const Output& output) const {
        const Mention& mention = scan_->mentions()[index];
        const Access access = writes_->access[index];
        const std::string_view path = part.of(mention.text);
        const bool is_inside = output.suffix.starts_with('/');
        if (access == Access::writes || access == Access::prepares) {
            return mention.role == Role::none || is_path_value(mention.name, path);
        }
        const bool has_variable = !mention.variables().empty();
        const bool is_plain_word = !contains_any(path, "/.") && !has_variable &&
                                   (mention.kind != Kind::other || part.begin == 0);
        if (mention.kind == Kind::other && mention.field > 0 && access == Access::reads) {
            return false; // It is the program itself.
        }
        if (mention.kind == Kind::variable && !mention.exported) {
            return access == Access::unknown && contains(path, "/");
        }
        // A test that guards a step must see what that step writes.
        if (mention.command != nullptr && !output.is_working_folder &&
            (mention.kind == Kind::other ? mention.redirection.empty() && mention.field == 0 &&
                                               contains(path, "/") && access == Access::inspects
                                         : mention.kind == Kind::argument &&
                                               listed(mention.command->program(), "[ test")) &&
            !is_inside && !is_read_as_input(key)) {
            return true;
        }
        if (is_written_earlier(mention, key)) {
            return follows_as_later_step(mention, key, output, is_plain_word);
        }
        const std::string below = key.substr(std::min(key.size(), output.key.size()));
        return access == Access::unknown && mention.role == Role::none && !is_inside &&
               (contains(path, "/") || (has_variable && mention.name.empty())) &&
               !looks_like_input(below) && !looks_like_config_file(below) &&
               !looks_like_model_file(below) && !contains(mention.name, "model");
    }

    [[nodiscard]] bool follows_as_later_step(const Mention& mention, const std::string& key,
                                             const Output& output, bool is_plain_word) const {
        const bool prints = listed(mention.command->program(), "echo printf");
        const bool is_name = mention.role == Role::run_name ||
                             (mention.kind == Kind::other && mention.redirection.empty());
        if (is_plain_word && (prints || is_name)) {
            return false;
        }

        return !is_known_input(mention, key, output);
    }

    /// The suffix goes after the last of the path's leading parts that is the output.
    void add_insertion(const Mention& mention, Span part, const Output& output,
                       Expectation& expectation) const {
        const std::string& text = mention.text;
        std::optional<std::size_t> cut;
        for (std::size_t end = part.begin + 1; end <= part.end; ++end) {
            const bool ends_part = end == part.end || text[end] == '/';
            if (ends_part && (text[end - 1] != '/' || end == part.begin + 1) &&
                (!cut || output.suffix.starts_with('/') || text[end - 1] != '.') &&
                scan_->key_of(mention, {part.begin, end}) == output.key) {
                cut = end;
            }
        }
        const auto is_new = [&](const auto& one) { return one.at < *cut - output.extension; };
        if (cut && *cut >= part.begin + output.extension) {
            if (std::ranges::all_of(expectation.insertions, is_new)) {
                expectation.insertions.push_back({*cut - output.extension, output.suffix});
            }
        } else if (!lies_in(scan_->location_of(mention).folder, output.key)) {
            const Mention& writer = scan_->mentions()[output.mention];
            refuse(
                fmt::format("{} lies in the folder of {}, but cannot follow it to each run's own",
                            mention.label(), writer.label()),
                "Write both paths so that they start alike.", writer.name);
        }
    }

    const Scan* scan_;
    const Writes* writes_;
    const Request* request_;
};

/// After a program that writes to the current folder, any word could name one of its files.
void check_current_folder(const Scan& scan, const Output& output) {
    const Mention& writer = scan.mentions()[output.mention];
    if (!output.is_working_folder) {
        return;
    }
    for (const Command& later : scan.commands()) {
        const bool may_read =
            later.is_program() ||
            (matches("^(cat|grep|egrep|awk|sed|jq|tail|head|cp|mv) ", later.line()) &&
             matches(R"( [^-\s/][^\s]*\.[A-Za-z]\w*( |$))", later.line()));
        if (may_read && runs_before(writer.command, &later)) {
            refuse(fmt::format("{} is the job's working folder, so ztune cannot tell which of its "
                               "files '{}' reads afterwards",
                               writer.label(), base_name(later.program())),
                   "Give the job an output folder of its own, and name that folder in both "
                   "commands.",
                   writer.name.empty() ? writer.text : writer.name);
        }
    }
}

} // namespace

std::string Expectation::after() const {
    std::string text = before;
    for (const Insertion& one : insertions) {
        text.insert(one.at + text.size() - before.size(), one.text);
    }
    return text;
}

std::vector<Expectation> plan_paths(const Scan& scan, const Writes& writes,
                                    const Request& request) {
    for (const Output& output : writes.outputs) {
        check_current_folder(scan, output);
    }
    const Planner planner(scan, writes, request);
    std::vector<Expectation> plan;
    plan.reserve(scan.mentions().size());
    for (std::size_t i = 0; i < scan.mentions().size(); ++i) {
        plan.push_back(planner.plan(i));
    }
    return plan;
}

} // namespace ztune::isolation
