#include "patch/shell/retries.hpp"

#include <span>

namespace ztune::shell {
namespace {

using StepVia = PathStep::Via;
using NodeForm = Node::Form;
using NodeKind = Node::Kind;

/// For a test of a saved status, such as `[ $status -ne 0 ]`: whether it is true after a failure.
std::optional<bool> is_true_on_failure(std::string_view test) {
    static Regex failed(R"(\A(?:\[|test |\(\().*(?:(?:-ne|-gt|!=|>) *"?0|(?:-eq| ==?) *"?[1-9]))");
    static Regex succeeded(R"(\A(?:\[|test |\(\().*(?:-eq| ==?) *"?0)");
    if (search_script(failed, test)) {
        return true;
    }
    return search_script(succeeded, test) ? std::optional(false) : std::nullopt;
}

/// Whether the test reads a status: `$?` itself, or a variable that was given one by `between`.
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
    if (parent.kind == NodeKind::and_or && index > 0) {
        test = &parent.children[index - 1];
        if_true = !path[level].node->follows_or;
    } else if (parent.kind == NodeKind::branches &&
               path[level - 2].node->form == NodeForm::conditional) {
        test = path[level - 2].node->children.data();
        if_true = index == 0;
    }
    return test != nullptr && is_true_on_failure(test->source_text()) == if_true &&
           reads_status(test->source_text(), between);
}

/// Whether a `while` or `until` loop runs for as long as its body does not work.
bool loops_until_success(const Node& loop) {
    const std::string_view condition = loop.children.front().source_text();
    static Regex looks_at_files(R"(\bgrep\b| -[efsd] )");
    if (!contains(condition, "read ") && search_script(looks_at_files, condition)) {
        return true;
    }
    // A counter is assigned a sum. Anything else that the condition reads is a flag or a status.
    return std::ranges::any_of(split(condition, " \t\n[](){}$\"!=<>&|;"), [&](const auto& name) {
        if (!is_identifier(name)) {
            return false;
        }
        Regex flag("\\b" + name + R"(="?(?:\$\?|\$\{PIPESTATUS|\w))");
        return search_script(flag, loop.source_text());
    });
}

} // namespace

bool runs_only_after_failure(const Invocation& earlier, const Invocation& later) {
    const auto [a, b] =
        std::ranges::mismatch(earlier.path, later.path, {}, &PathStep::node, &PathStep::node);
    if (a == earlier.path.begin() || a == earlier.path.end() || b == later.path.end() ||
        a->via != StepVia::child || b->via != StepVia::child || a->node > b->node) {
        return false;
    }
    const auto level = static_cast<std::size_t>(a - earlier.path.begin());
    const Node& common = *earlier.path[level - 1].node;
    if (common.kind == NodeKind::and_or) {
        return b->node->follows_or;
    }
    if (common.form == NodeForm::conditional && is_last_child(later.path, level)) {
        const bool in_then = child_index(later.path, level + 1) == 0;
        return in_then == earlier.path[level + 1].node->negated;
    }
    if (common.kind != NodeKind::sequence || common.form != NodeForm::list) {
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
    // Only the nearest loop counts. One around it repeats the whole for each of its inputs.
    for (std::size_t level = path.size(); level-- > 1;) {
        const Node& loop = *path[level - 1].node;
        if (is_loop(loop) && is_child(path, level)) {
            static Regex leaves(R"((?<![\w./-])(?:break|return|exit +0)\b|&&\s*exit\b)");
            return is_in_condition(path, level) || search_script(leaves, loop.source_text()) ||
                   (loop.form == NodeForm::while_loop && loops_until_success(loop));
        }
    }
    return false;
}

bool is_status_tested(const Invocation& invocation) {
    const NodePath& path = invocation.path;
    for (std::size_t level = 1; level < path.size(); ++level) {
        const Node& parent = *path[level - 1].node;
        if (parent.negated || is_in_condition(path, level) ||
            (parent.kind == NodeKind::and_or &&
             std::ranges::any_of(std::span(parent.children).subspan(child_index(path, level) + 1),
                                 &Node::follows_or))) {
            return true;
        }
    }
    return false;
}

} // namespace ztune::shell
