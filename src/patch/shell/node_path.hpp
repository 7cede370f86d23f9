#pragma once

#include "patch/shell/trace.hpp"

/// Queries on the syntax nodes that lead to a command. A `level` is an index into the path.
namespace ztune::shell {

/// Searches a script's text, which may hold bytes that are not UTF-8.
bool script_matches(const std::string& pattern, std::string_view text);

/// Whether the node at `level` is a direct child of the previous node. A function body, a command
/// substitution and a nested script are not.
bool is_child(const NodePath& path, std::size_t level);
/// Returns the position of a direct child among its parent's children.
std::size_t child_index(const NodePath& path, std::size_t level);
bool is_last_child(const NodePath& path, std::size_t level);
/// Whether the node at `level` is part of the condition of an `if` or a loop.
bool is_in_condition(const NodePath& path, std::size_t level);

bool is_loop(const Node& node);

/// Returns the words, without double quotes, of a node that is just one simple command, or empty.
Strings simple_words(const Node& node);

/// Returns the level of the node that starts the shell process in which the node at `level` runs.
/// That is the nearest script, subshell, substitution, background job or part of a pipeline.
std::size_t process_level(const NodePath& path, std::size_t level);

/// Whether the node at `level` is one of several commands of a pipeline.
bool is_piped(const NodePath& path, std::size_t level);

/// Returns the level of the innermost command list that runs in the background, if any.
std::optional<std::size_t> background_level(const NodePath& path);

/// Whether the simple command starts with `exec`.
bool is_exec(const Node& command);

bool contains_node(const NodePath& path, const Node* node);

} // namespace ztune::shell
