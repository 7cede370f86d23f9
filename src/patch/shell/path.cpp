#include "patch/shell/path.hpp"

#include "patch/shell/interpreter.hpp"

namespace ztune::shell {

using Entry = Frame::Entry;
using Form = Node::Form;
using Kind = Node::Kind;

bool matches(Regex& regex, std::string_view text) {
    std::string ascii(text);
    std::ranges::replace_if(ascii, [](char c) { return static_cast<unsigned char>(c) > '~'; }, '_');
    return regex.search(ascii);
}

std::size_t child_index(const Path& path, std::size_t level) {
    return static_cast<std::size_t>(path[level].node - path[level - 1].node->children.data());
}

bool is_child(const Path& path, std::size_t level) {
    return level > 0 && path[level].entry == Entry::child;
}

bool is_loop(const Node& node) {
    return node.form == Form::for_loop || node.form == Form::while_loop;
}

bool is_last_child(const Path& path, std::size_t level) {
    return path[level].node == &path[level - 1].node->children.back();
}

bool is_in_condition(const Path& path, std::size_t level) {
    return is_child(path, level) && !is_last_child(path, level) &&
           (path[level - 1].node->form == Form::conditional || is_loop(*path[level - 1].node));
}

Strings simple_words(const Node& node) {
    if (node.kind == Kind::command) {
        Strings words;
        for (const Word& word : node.words) {
            words.push_back(replace_all(word.written(), "\"", ""));
        }
        return words;
    }
    const bool single = node.children.size() == 1 && !node.background && !node.negated &&
                        (node.kind == Kind::chain || node.form == Form::pipeline);
    return single ? simple_words(node.children[0]) : Strings();
}

std::size_t process_level(const Path& path, std::size_t level) {
    while (level > 0 && path[level].entry != Entry::shell &&
           path[level].entry != Entry::substitution && !path[level].node->background &&
           path[level].node->kind != Kind::subshell && !is_piped(path, level)) {
        --level;
    }
    return level;
}

bool is_piped(const Path& path, std::size_t level) {
    return is_child(path, level) && path[level - 1].node->form == Form::pipeline &&
           path[level - 1].node->children.size() > 1;
}

bool is_exec(const Node& command) {
    const auto name = std::ranges::find(command.words, 0U, assignment_length);
    return name != command.words.end() && name->written() == "exec";
}

bool passes_through(const Path& path, const Node* node) {
    return std::ranges::find(path, node, &Frame::node) != path.end();
}

} // namespace ztune::shell
