#include "patch/shell/status_flow.hpp"

namespace ztune::shell {
namespace {

using Via = PathStep::Via;
using Form = Node::Form;
using Kind = Node::Kind;
using Effect = StatusFlow::Effect;

/// A shell option, with its letter if it has one.
struct ShellOption {
    std::string_view name;
    std::string_view letter;
};
constexpr ShellOption errexit{"errexit", "e"};
constexpr ShellOption pipefail{"pipefail", ""};

/// Whether the arguments of `set` or of a shell turn the option on (`sign` is `-`) or off (`+`).
bool sets_option(const Strings& words, const ShellOption& option, char sign) {
    for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
        const std::string& word = words[i];
        if (word.size() > 1 && word[0] == sign && word[1] != '-' &&
            (contains_any(word, option.letter) ||
             (word.ends_with('o') && i + 1 < words.size() && words[i + 1] == option.name))) {
            return true;
        }
    }
    return false;
}

/// Whether the option is certainly on when the node at `level` runs.
bool is_option_on(const Trace& trace, const NodePath& path, std::size_t level,
                  const ShellOption& option) {
    if (trace.any_command("set", [&](const Invocation& set) {
            return sets_option(texts_of(set.fields), option, '+');
        })) {
        return false;
    }
    for (;; --level) {
        if (const auto starter = path[level].started_by) {
            const Invocation& shell = trace.invocations[*starter];
            return shell.layout.prefixes.empty() && shell.layout.runs == Runs::shell_text &&
                   sets_option(texts_of(std::span(shell.fields).first(shell.layout.program)),
                               option, '-');
        }
        // Bash turns `set -e` off inside `$(...)`.
        if (level == 0 || path[level].via == Via::substitution) {
            return false;
        }
        const Node& parent = *path[level - 1].node;
        const bool in_list =
            is_child(path, level) && parent.kind == Kind::sequence && parent.form == Form::list;
        for (const Node& before :
             std::span(parent.children).first(in_list ? child_index(path, level) : 0)) {
            const Strings words = simple_words(before);
            if (!words.empty() && words[0] == "set" && sets_option(words, option, '-')) {
                return true;
            }
        }
    }
}

/// Whether `set -e` applies. The shell ignores it inside any command whose status is tested.
bool exits_on_error(const Trace& trace, const NodePath& path, std::size_t level) {
    for (std::size_t at = level; at > 0 && path[at].via != Via::shell; --at) {
        const Node& parent = *path[at - 1].node;
        if (parent.negated || is_in_condition(path, at) ||
            (parent.kind == Kind::and_or && !is_last_child(path, at))) {
            return false;
        }
    }
    return is_option_on(trace, path, level, errexit);
}

/// Whether a trap inside the node may change the exit status of its shell.
bool has_exiting_trap(const Trace& trace, const Node& node) {
    return trace.any_command("trap", [&](const Invocation& trap) {
        return trap_action_contains(trace, trap, "exit") && contains_node(trap.path, &node) &&
               std::ranges::any_of(std::span(trap.fields).subspan(2), [](const Field& field) {
                   return in_word_list(upper(field.text), "EXIT 0 ERR");
               });
    });
}

/// Whether the node makes the shell exit with a failure if it runs straight after a failed command.
bool exits_with_failure(const Node& node) {
    return script_matches(R"(\A(?:exit(?: +"?\$\?"?)?|)"
                          R"((?:\{(?:(?!exit|return|break|continue)[\s\S])*[;\n]\s*)?)"
                          R"(exit +[1-9]\d?[;\s]*\}?)\z)",
                          node.source_text());
}

/// Whether the rest of a list exits with the status of the preceding command, as in
/// `status=$?; rm -rf tmp; exit $status`.
bool propagates_status(std::span<const Node> rest) {
    const Strings first = simple_words(rest.front());
    if (first == Strings{"exit"} || first == Strings{"exit", "$?"}) {
        return true;
    }
    if (first.size() != 1 || !first[0].ends_with("=$?") || rest.size() < 2) {
        return false;
    }
    const std::string name = first[0].substr(0, first[0].size() - 3);
    return simple_words(rest.back()) == Strings{"exit", "$" + name} &&
           std::ranges::none_of(rest.subspan(1, rest.size() - 2), [&](const Node& between) {
               return contains(between.source_text(), "exit ") ||
                      contains(between.source_text(), "exec ") ||
                      contains(between.source_text(), name + "=");
           });
}

/// Whether the command certainly runs once the node has started.
bool always_runs(const Node& node, const Invocation& invocation) {
    const NodePath& path = invocation.path;
    for (std::size_t at = path.size() - 1; at > 0; --at) {
        if (path[at].node == &node) {
            return !contains(node.source_text(), "exit");
        }
        const Node& parent = *path[at - 1].node;
        if (parent.kind == Kind::branches ||
            (parent.kind == Kind::and_or && child_index(path, at) > 0)) {
            break;
        }
    }
    return false;
}

/// Follows a failure from a command's node outwards, one node at a time.
class FailureTracer {
public:
    FailureTracer(const Trace& trace, const NodePath& path,
                  const std::vector<const Invocation*>& fallbacks)
        : trace_(&trace), path_(&path), fallbacks_(&fallbacks) {}

    StatusFlow run() {
        start_at(path_->size() - 1);
        for (std::size_t level = path_->size() - 1;; --level) {
            if (const auto end = leave(level)) {
                return {*end, command_, level};
            }
        }
    }

private:
    void start_at(std::size_t level) {
        command_ = level;
        replaced_ = is_exec(*(*path_)[level].node);
        exiting_ = replaced_;
        triggers_errexit_ = true;
    }

    void leave_process() {
        exiting_ = false;
        replaced_ = false;
        triggers_errexit_ = true;
    }

    /// Returns the failure's final effect, or nothing if the enclosing node fails too.
    std::optional<Effect> leave(std::size_t level) {
        const PathStep& step = (*path_)[level];
        if (!replaced_ && process_level(*path_, level) == level &&
            has_exiting_trap(*trace_, *step.node)) {
            return Effect::masked;
        }
        if (step.via == Via::shell) {
            if (level == 0) {
                return Effect::fails_job;
            }
            start_at(level - 1);
            return std::nullopt;
        }
        const Node& parent = *(*path_)[level - 1].node;
        if (step.via == Via::substitution) {
            leave_process();
            // Only a bare assignment has the status of its `$(...)`.
            const bool assigns = parent.words.size() == 1 && parent.other_words.empty() &&
                                 !parent.input && assignment_length(parent.words[0]) > 0 &&
                                 parent.words[0].substitutions.size() == 1;
            return assigns ? std::nullopt : std::optional(Effect::masked);
        }
        if (step.via != Via::child || parent.kind == Kind::branches) {
            return std::nullopt;
        }
        if (parent.kind == Kind::subshell) {
            leave_process();
            return std::nullopt;
        }
        if (parent.kind == Kind::and_or) {
            return leave_and_or(parent, level);
        }
        return parent.form == Form::pipeline ? leave_pipeline(parent, level)
                                             : leave_list(parent, level);
    }

    std::optional<Effect> leave_pipeline(const Node& pipeline, std::size_t level) {
        if (pipeline.children.size() > 1) {
            leave_process();
            if (!is_last_child(*path_, level) && !is_option_on(*trace_, *path_, level, pipefail)) {
                return Effect::masked;
            }
        }
        return pipeline.negated && !exiting_ ? std::optional(Effect::masked) : std::nullopt;
    }

    std::optional<Effect> leave_and_or(const Node& and_or, std::size_t level) {
        if (exiting_) {
            return std::nullopt;
        }
        const auto rest = std::span(and_or.children).subspan(child_index(*path_, level) + 1);
        const auto handler = std::ranges::find_if(rest, &Node::follows_or);
        if (handler == rest.end()) {
            triggers_errexit_ = triggers_errexit_ && rest.empty();
            exiting_ = triggers_errexit_ && exits_on_error(*trace_, *path_, level);
            return std::nullopt;
        }
        if (exits_with_failure(*handler)) {
            exiting_ = true;
            return std::nullopt;
        }
        const auto takes_over = [&](const auto* other) { return always_runs(*handler, *other); };
        return std::ranges::any_of(*fallbacks_, takes_over) ? Effect::fallback : Effect::masked;
    }

    std::optional<Effect> leave_list(const Node& list, std::size_t level) {
        if ((*path_)[level].node->background) {
            return Effect::background;
        }
        if (exiting_) {
            return std::nullopt;
        }
        if (is_loop(list) || is_in_condition(*path_, level)) {
            return Effect::masked;
        }
        const auto rest = std::span(list.children).subspan(child_index(*path_, level) + 1);
        exiting_ = !rest.empty() && propagates_status(rest);
        return rest.empty() || exiting_ ? std::nullopt : std::optional(Effect::masked);
    }

    const Trace* trace_;
    const NodePath* path_;
    const std::vector<const Invocation*>* fallbacks_;
    std::size_t command_ = 0;
    /// The shell's process is ending with the failure, so no later command of it runs.
    bool exiting_ = false;
    /// The process is ending because `exec` has replaced the shell.
    bool replaced_ = false;
    /// `set -e` ignores a failure in any part of `a && b` but the last.
    bool triggers_errexit_ = true;
};

/// Returns whether a status test such as `[ $status -ne 0 ]` is true after a failure, if known.
std::optional<bool> is_true_on_failure(std::string_view test) {
    const char* const failed =
        R"(\A(?:\[|test |\(\().*(?:(?:-ne|-gt|!=|>) *"?0|(?:-eq| ==?) *"?[1-9]))";
    const char* const succeeded = R"(\A(?:\[|test |\(\().*(?:-eq| ==?) *"?0)";
    if (script_matches(failed, test)) {
        return true;
    }
    return script_matches(succeeded, test) ? std::optional(false) : std::nullopt;
}

/// Whether the test reads `$?`, or a variable in which a command of `between` saved a status.
bool reads_status(std::string_view test, std::span<const Node> between) {
    const auto has_status = [](std::string_view text) {
        return contains(text, "$?") || contains(text, "PIPESTATUS");
    };
    return has_status(test) || std::ranges::any_of(between, [&](const Node& node) {
               const Node& last = node.children.back();
               const Strings words = simple_words(last);
               const auto name = words.empty() ? std::nullopt : assigned_name(words.back());
               return name && (last.follows_or || has_status(words.back())) &&
                      contains(test, *name);
           });
}

/// Whether the node at `level` runs only if a test of a saved status says that there was a failure.
bool is_guarded_by_failure(const NodePath& path, std::size_t level, std::span<const Node> between) {
    if (!is_child(path, level)) {
        return false;
    }
    const Node& parent = *path[level - 1].node;
    const std::size_t index = child_index(path, level);
    const Node* test = nullptr;
    bool if_true = false;
    if (parent.kind == Kind::and_or && index > 0) {
        test = &parent.children[index - 1];
        if_true = !path[level].node->follows_or;
    } else if (parent.kind == Kind::branches && path[level - 2].node->form == Form::conditional) {
        test = path[level - 2].node->children.data();
        if_true = index == 0;
    }
    return test != nullptr && is_true_on_failure(test->source_text()) == if_true &&
           reads_status(test->source_text(), between);
}

/// Whether a `while` or `until` loop repeats until its body succeeds.
bool loops_until_success(const Node& loop) {
    const std::string_view condition = loop.children.front().source_text();
    const char* const looks_at_files = R"(\bgrep\b| -[efsd] )";
    if (!contains(condition, "read ") && script_matches(looks_at_files, condition)) {
        return true;
    }
    // A variable of the condition is a flag or a status if the loop assigns it a literal or `$?`. A
    // counter would be assigned a sum.
    return std::ranges::any_of(split(condition, " \t\n[](){}$\"!=<>&|;"), [&](const auto& name) {
        return is_identifier(name) &&
               script_matches("\\b" + name + R"(="?(?:\$\?|\$\{PIPESTATUS|\w))",
                              loop.source_text());
    });
}

} // namespace

StatusFlow trace_failure(const Trace& trace, const Invocation& invocation,
                         const std::vector<const Invocation*>& fallbacks) {
    return invocation.path.empty() ? StatusFlow{}
                                   : FailureTracer(trace, invocation.path, fallbacks).run();
}

bool runs_only_after_failure(const Invocation& earlier, const Invocation& later) {
    const auto [a, b] =
        std::ranges::mismatch(earlier.path, later.path, {}, &PathStep::node, &PathStep::node);
    if (a == earlier.path.begin() || a == earlier.path.end() || b == later.path.end() ||
        a->via != Via::child || b->via != Via::child || a->node > b->node) {
        return false;
    }
    const auto level = static_cast<std::size_t>(a - earlier.path.begin());
    const Node& common = *earlier.path[level - 1].node;
    if (common.kind == Kind::and_or) {
        return b->node->follows_or;
    }
    if (common.form == Form::conditional && is_last_child(later.path, level)) {
        const bool in_then = child_index(later.path, level + 1) == 0;
        return in_then == earlier.path[level + 1].node->negated;
    }
    if (common.kind != Kind::sequence || common.form != Form::list) {
        return false;
    }
    for (std::size_t at = level + 1; at < later.path.size(); ++at) {
        if (is_guarded_by_failure(later.path, at, {a->node, b->node})) {
            return true;
        }
    }
    return false;
}

bool is_in_retry_loop(const Invocation& invocation) {
    const NodePath& path = invocation.path;
    // Only the innermost loop counts. An outer loop repeats all attempts for each of its inputs.
    for (std::size_t level = path.size(); level-- > 1;) {
        const Node& loop = *path[level - 1].node;
        if (is_loop(loop) && is_child(path, level)) {
            const char* const exits_loop = R"((?<![\w./-])(?:break|return|exit +0)\b|&&\s*exit\b)";
            return is_in_condition(path, level) || script_matches(exits_loop, loop.source_text()) ||
                   (loop.form == Form::while_loop && loops_until_success(loop));
        }
    }
    return false;
}

bool is_status_tested(const Invocation& invocation) {
    const NodePath& path = invocation.path;
    for (std::size_t level = 1; level < path.size(); ++level) {
        const Node& parent = *path[level - 1].node;
        if (parent.negated || is_in_condition(path, level) ||
            (parent.kind == Kind::and_or &&
             std::ranges::any_of(std::span(parent.children).subspan(child_index(path, level) + 1),
                                 &Node::follows_or))) {
            return true;
        }
    }
    return false;
}

bool trap_action_contains(const Trace& trace, const Invocation& trap, std::string_view text) {
    const auto function_contains = [&](const auto& function) {
        return contains(trap.fields[1].text, function.first) &&
               contains(function.second->source_text(), text);
    };
    return trap.fields.size() > 2 && (contains(trap.fields[1].text, text) ||
                                      std::ranges::any_of(trace.functions, function_contains));
}

} // namespace ztune::shell
