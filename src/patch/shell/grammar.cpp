// Parses lists, pipelines, compound commands and redirections.
#include "patch/shell/parser.hpp"
#include "util/regex.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace ztune::shell {
namespace {

Node make_node(Node::Kind kind) {
    Node node;
    node.kind = kind;
    return node;
}

Node make_parent(Node::Kind kind, Node child) {
    Node node = make_node(kind);
    node.children.push_back(std::move(child));
    return node;
}

/// Returns the variables that an arithmetic expression assigns.
Strings arithmetic_targets(std::string_view arithmetic) {
    static Regex assignment(R"(([A-Za-z_]\w*+)\s*(?:\+\+|--|[-+*/%]?=(?!=)))");
    std::string ascii(arithmetic);
    std::ranges::replace_if(ascii, [](char c) { return c < ' ' || c > '~'; }, ' ');
    Strings names;
    for (Span name; assignment.search(ascii, name.end);) {
        name = assignment.group(1).value_or(Span{0, ascii.size()});
        names.emplace_back(name.slice(ascii));
    }
    return names;
}

} // namespace

Node Parser::script() {
    Node node = list();
    if (!at_end()) {
        syntax_error(fmt::format("unexpected '{}'", at_word() ? keyword() : text_.substr(at_, 1)));
    }
    return node;
}

Node Parser::list() {
    Node node;
    for (skip_lines(); !at_end() && peek() != ')' && peek() != ';' &&
                       !in_word_list(keyword(), "then elif else fi do done esac }");
         skip_lines()) {
        node.children.push_back(and_or());
        skip_blanks();
        if (accept("&")) {
            node.children.back().background = true;
            node.children.back().range.end = at_;
        } else if (peek() == ';' && peek(1) != ';' && peek(1) != '&') {
            ++at_;
        }
    }
    return node;
}

Node Parser::and_or() {
    Node node = make_parent(Node::Kind::and_or, pipeline());
    for (bool failure = false; (failure = accept("||")) || accept("&&");) {
        skip_lines();
        node.children.push_back(pipeline());
        node.children.back().follows_or = failure;
    }
    node.range = node.children.front().range;
    node.range.end = node.children.back().range.end;
    return node;
}

Node Parser::pipeline() {
    Node node;
    node.form = Node::Form::pipeline;
    skip_blanks();
    node.range = {source_, at_, at_, Quote::bare};
    while (accept_keyword("!")) {
        node.negated = !node.negated;
    }
    node.children.push_back(command());
    for (skip_blanks(); peek(1) != '|' && accept("|"); skip_blanks()) {
        node.children.back().redirects_stderr |= accept("&");
        skip_lines();
        node.children.push_back(command());
    }
    node.range.end = node.children.back().range.end;
    return node;
}

Node Parser::command() {
    enter_nesting();
    while (accept_keyword("!")) {
    }
    // `time` is a keyword only where a compound command follows; otherwise it is a program.
    const std::size_t start = at_;
    if (accept_keyword("time")) {
        accept_keyword("-p");
        skip_blanks();
    }
    Node node;
    if (compound(node)) {
        node.range.end = at_;
        for (skip_blanks(); redirection(node); skip_blanks()) {
            node.range.end = at_;
        }
    } else {
        at_ = start;
        node = simple_command();
    }
    node.range = {source_, start, node.range.end, Quote::bare};
    --depth_;
    return node;
}

bool Parser::compound(Node& node) {
    if (peek() == '(' && peek(1) == '(') {
        node.computed_vars = arithmetic_targets(skip_parens());
    } else if (accept("(")) {
        node = make_parent(Node::Kind::subshell, list());
        expect(")");
    } else if (accept_keyword("{")) {
        node = list();
        expect("}");
    } else if (accept_keyword("if")) {
        node = if_clause();
    } else if (accept_keyword("while") || accept_keyword("until")) {
        node = loop(list());
        node.form = Node::Form::while_loop;
    } else if (accept_keyword("for") || accept_keyword("select")) {
        node = for_clause();
        node.form = Node::Form::for_loop;
    } else if (accept_keyword("case")) {
        node = case_clause();
    } else if (accept_keyword("[[")) {
        node = test_clause();
    } else if (accept_keyword("function")) {
        skip_blanks();
        node = function(std::string(word().source_text()));
    } else {
        return false;
    }
    return true;
}

Node Parser::if_clause() {
    enter_nesting();
    Node node = list();
    node.form = Node::Form::conditional;
    expect("then");
    Node branches = make_parent(Node::Kind::branches, list());
    if (accept_keyword("elif")) {
        branches.children.push_back(if_clause());
    } else {
        branches.children.push_back(accept_keyword("else") ? list() : Node());
        expect("fi");
    }
    node.children.push_back(std::move(branches));
    --depth_;
    return node;
}

Node Parser::loop(Node head) {
    expect("do");
    Node branches = make_parent(Node::Kind::branches, Node());
    branches.children.push_back(list());
    expect("done");
    head.children.push_back(std::move(branches));
    return head;
}

Node Parser::for_clause() {
    Node head;
    skip_blanks();
    if (peek() == '(') {
        head.computed_vars = arithmetic_targets(skip_parens());
    } else {
        head.computed_vars.emplace_back(word().source_text());
        skip_lines();
        const bool has_words = accept_keyword("in");
        for (skip_blanks(); has_words && at_word(); skip_blanks()) {
            head.other_words.push_back(word());
        }
    }
    skip_blanks();
    accept(";");
    return loop(std::move(head));
}

Node Parser::case_clause() {
    Node node = make_node(Node::Kind::branches);
    skip_blanks();
    node.other_words.push_back(word());
    expect("in");
    bool catches_all = false;
    for (skip_lines(); !accept_keyword("esac"); skip_lines()) {
        accept("(");
        for (bool more = true; more; more = accept("|")) {
            skip_blanks();
            catches_all = word().source_text() == "*" || catches_all;
            skip_blanks();
        }
        expect(")");
        node.children.push_back(list());
        if (!accept(";;&") && !accept(";;") && !accept(";&") && keyword() != "esac") {
            syntax_error("'esac' is missing");
        }
    }
    if (!catches_all) {
        node.children.emplace_back();
    }
    return node;
}

Node Parser::test_clause() {
    Node node;
    for (skip_lines(); !accept_keyword("]]"); skip_lines()) {
        if (at_end()) {
            syntax_error("']]' is missing");
        }
        if (at_word()) {
            node.other_words.push_back(word());
        } else {
            ++at_;
        }
    }
    return node;
}

Node Parser::function(std::string name) {
    skip_blanks();
    if (accept("(")) {
        expect(")");
    }
    skip_lines();
    Node node = make_parent(Node::Kind::function, command());
    node.name = std::move(name);
    node.range.end = node.children[0].range.end;
    return node;
}

Node Parser::simple_command() {
    Node node = make_node(Node::Kind::command);
    node.number = command_count_++;
    const std::size_t start = at_;
    for (skip_blanks();; skip_blanks()) {
        if (!redirection(node)) {
            if (!at_word()) {
                break;
            }
            node.words.push_back(word());
        }
        node.range.end = at_;
    }
    if (node.words.size() == 1 && peek() == '(') {
        return function(std::string(node.words[0].source_text()));
    }
    if (at_ == start || peek() == '(') {
        syntax_error(at_end() ? "a command is missing" : fmt::format("unexpected '{}'", peek()));
    }
    return node;
}

bool Parser::redirection(Node& node) {
    constexpr std::array<std::string_view, 12> operators{"<<<", "<<-", "<<", "&>>", "&>", ">>",
                                                         ">&",  ">|",  "<&", "<>",  ">",  "<"};
    const std::size_t start = at_;
    while (is_digit(peek())) {
        ++at_;
    }
    const auto* op = operators.end();
    if (!at_word() && (peek() != '&' || at_ == start)) {
        op = std::ranges::find_if(operators, [&](std::string_view token) { return accept(token); });
    }
    if (op == operators.end()) {
        at_ = start;
        return false;
    }
    const std::string_view descriptor = text_.substr(start, at_ - start - op->size());
    skip_blanks();
    Word target = word();
    node.redirects_stderr |= descriptor == "2" || op->starts_with('&') ||
                             (*op == ">&" && !is_digits(target.source_text()));
    if (*op == "<<" || *op == "<<-") {
        Heredoc heredoc{{},
                        contains_any(target.source_text(), "\\'\""),
                        *op == "<<-",
                        std::make_shared<Word>()};
        for (const WordPart& part : target.parts) {
            heredoc.delimiter += part.c;
        }
        node.input = heredoc.body;
        heredocs_.push_back(std::move(heredoc));
    } else if (*op == "<<<") {
        node.input = std::make_shared<Word>(std::move(target));
    } else {
        target.redirection = *op;
        node.other_words.push_back(std::move(target));
    }
    return true;
}

void Parser::heredoc_bodies() {
    for (const Heredoc& heredoc : std::exchange(heredocs_, {})) {
        std::size_t end = at_;
        std::size_t next = at_;
        for (; end < text_.size(); end = next) {
            next = std::min(text_.find('\n', end), text_.size() - 1) + 1;
            std::string_view line = text_.substr(end, next - end);
            line.remove_suffix(line.ends_with('\n') ? 1 : 0);
            while (heredoc.strip_tabs && line.starts_with('\t')) {
                line.remove_prefix(1);
            }
            if (line == heredoc.delimiter) {
                break;
            }
        }
        heredoc.body->range = {source_, at_, end, Quote::heredoc};
        while (heredoc.quoted && at_ < end) {
            character(*heredoc.body, Quote::quoted_heredoc);
        }
        expandable_text(*heredoc.body, Quote::heredoc, end);
        at_ = next;
    }
}

} // namespace ztune::shell
