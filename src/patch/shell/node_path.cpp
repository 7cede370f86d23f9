#include "patch/shell/node_path.hpp"

#include "patch/shell/interpreter.hpp"

namespace ztune::shell {

using PathVia = PathStep::Via;
using PathForm = Node::Form;
using PathKind = Node::Kind;

bool search_script(Regex& regex, std::string_view text) {
    std::string ascii(text);
    std::ranges::replace_if(ascii, [](char c) { return static_cast<unsigned char>(c) > '~'; }, '_');
    return regex.search(ascii);
}

std::size_t child_index(const NodePath& path, std::size_t level) {
    return static_cast<std::size_t>(path[level].node - path[level - 1].node->children.data());
}

bool is_child(const NodePath& path, std::size_t level) {
    return level > 0 && path[level].via == PathVia::child;
}

bool is_loop(const Node& node) {
    return node.form == PathForm::for_loop || node.form == PathForm::while_loop;
}

bool is_last_child(const NodePath& path, std::size_t level) {
    return path[level].node == &path[level - 1].node->children.back();
}

bool is_in_condition(const NodePath& path, std::size_t level) {
    return is_child(path, level) && !is_last_child(path, level) &&
           (path[level - 1].node->form == PathForm::conditional || is_loop(*path[level - 1].node));
}

Strings simple_words(const Node& node) {
    if (node.kind == PathKind::command) {
        Strings words;
        for (const Word& word : node.words) {
            words.push_back(replace_all(word.source_text(), "\"", ""));
        }
        return words;
    }
    const bool single = node.children.size() == 1 && !node.background && !node.negated &&
                        (node.kind == PathKind::and_or || node.form == PathForm::pipeline);
    return single ? simple_words(node.children[0]) : Strings();
}

std::size_t process_level(const NodePath& path, std::size_t level) {
    while (level > 0 && path[level].via != PathVia::shell &&
           path[level].via != PathVia::substitution && !path[level].node->background &&
           path[level].node->kind != PathKind::subshell && !is_piped(path, level)) {
        --level;
    }
    return level;
}

bool is_piped(const NodePath& path, std::size_t level) {
    return is_child(path, level) && path[level - 1].node->form == PathForm::pipeline &&
           path[level - 1].node->children.size() > 1;
}

bool is_exec(const Node& command) {
    const auto name = std::ranges::find(command.words, 0U, assignment_length);
    return name != command.words.end() && name->source_text() == "exec";
}

bool contains_node(const NodePath& path, const Node* node) {
    return std::ranges::find(path, node, &PathStep::node) != path.end();
}

} // namespace ztune::shell
