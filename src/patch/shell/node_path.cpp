#include "patch/shell/node_path.hpp"

#include "util/regex.hpp"

namespace ztune::shell {

bool script_matches(const std::string& pattern, std::string_view text) {
    std::string ascii(text);
    std::ranges::replace_if(ascii, [](char c) { return static_cast<unsigned char>(c) > '~'; }, '_');
    return matches(pattern, ascii);
}

std::size_t child_index(const NodePath& path, std::size_t level) {
    return static_cast<std::size_t>(path[level].node - path[level - 1].node->children.data());
}

bool is_child(const NodePath& path, std::size_t level) {
    return level > 0 && path[level].via == PathStep::Via::child;
}

bool is_loop(const Node& node) {
    return node.form == Node::Form::for_loop || node.form == Node::Form::while_loop;
}

bool is_last_child(const NodePath& path, std::size_t level) {
    return path[level].node == &path[level - 1].node->children.back();
}

bool is_in_condition(const NodePath& path, std::size_t level) {
    return is_child(path, level) && !is_last_child(path, level) &&
           (path[level - 1].node->form == Node::Form::conditional ||
            is_loop(*path[level - 1].node));
}

Strings simple_words(const Node& node) {
    if (node.kind == Node::Kind::command) {
        Strings words;
        for (const Word& word : node.words) {
            words.push_back(replace_all(word.source_text(), "\"", ""));
        }
        return words;
    }
    const bool single = node.children.size() == 1 && !node.background && !node.negated &&
                        (node.kind == Node::Kind::and_or || node.form == Node::Form::pipeline);
    return single ? simple_words(node.children[0]) : Strings();
}

std::size_t process_level(const NodePath& path, std::size_t level) {
    while (level > 0 && path[level].via != PathStep::Via::shell &&
           path[level].via != PathStep::Via::substitution && !path[level].node->background &&
           path[level].node->kind != Node::Kind::subshell && !is_piped(path, level)) {
        --level;
    }
    return level;
}

bool is_piped(const NodePath& path, std::size_t level) {
    return is_child(path, level) && path[level - 1].node->form == Node::Form::pipeline &&
           path[level - 1].node->children.size() > 1;
}

std::optional<std::size_t> background_level(const NodePath& path) {
    for (std::size_t level = path.size(); level-- > 0;) {
        if (path[level].node->background) {
            return level;
        }
    }
    return std::nullopt;
}

bool is_exec(const Node& command) {
    const auto name = std::ranges::find(command.words, 0U, assignment_length);
    return name != command.words.end() && name->source_text() == "exec";
}

bool contains_node(const NodePath& path, const Node* node) {
    return std::ranges::find(path, node, &PathStep::node) != path.end();
}

} // namespace ztune::shell
