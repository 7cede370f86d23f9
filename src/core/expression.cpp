#include "core/expression.hpp"

#include "core/evaluator.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

using Node = Expression::Node;

constexpr std::size_t most_tokens = 500;

bool is_function(std::string_view word) {
    return one_of(word, {"min", "max", "round", "len"});
}

std::size_t token_length(std::string_view text) {
    const char first = text[0];
    if (first == '\'' || first == '"') {
        const std::size_t close = text.find(first, 1);
        if (close == std::string_view::npos) {
            fail("the quote {} is never closed", first);
        }
        return close + 1;
    }
    if ((is_digit(first) || first == '.') && number_length(text) > 0) {
        return number_length(text);
    }
    if (is_name_char(first)) {
        const auto* const end =
            std::ranges::find_if(text, [](char c) { return !is_name_char(c) && c != '.'; });
        return static_cast<std::size_t>(end - text.begin());
    }
    if (one_of(text.substr(0, 2), {"**", "//", "==", "!=", "<=", ">="})) {
        return 2;
    }
    if (!contains("+-*/%<>(),[]", text.substr(0, 1))) {
        fail("unexpected '{}'{}", excerpt(text, 20),
             contains("&|!", text.substr(0, 1)) ? "; write and, or, not" : "");
    }
    return 1;
}

Strings tokenize(std::string_view text) {
    Strings tokens;
    for (text = trim(text); !text.empty(); text = trim(text.substr(tokens.back().size()))) {
        if (tokens.size() == most_tokens) {
            fail("an expression can have at most {} tokens", most_tokens);
        }
        tokens.emplace_back(text.substr(0, token_length(text)));
    }
    return tokens;
}

template <typename... Operands> Node make(Node::Kind kind, std::string word, Operands... operands) {
    Node node{kind, std::move(word), {}, {}, {}};
    (node.operands.push_back(std::move(operands)), ...);
    return node;
}

Node literal(Value value) {
    return {Node::Kind::literal, {}, {}, std::move(value), {}};
}

/// One method for each level of precedence, loosest first.
class Parser {
public:
    Parser(const Strings& tokens, Strings& names) : tokens_(&tokens), names_(&names) {}

    Node whole() {
        Node node = choice();
        if (!peek().empty()) {
            fail("unexpected '{}'", peek());
        }
        return node;
    }

private:
    [[nodiscard]] std::string peek() const { return at_ < tokens_->size() ? (*tokens_)[at_] : ""; }

    bool accept(std::string_view token) {
        const bool found = peek() == token;
        at_ += found ? 1 : 0;
        return found;
    }

    void expect(std::string_view token) {
        if (!accept(token)) {
            fail("'{}' is missing {}", token,
                 peek().empty() ? "at the end" : "before '" + peek() + "'");
        }
    }

    Node chain(Node::Kind kind, std::string_view operators, Node (Parser::*operand)()) {
        Node node = (this->*operand)();
        while (listed(peek(), operators)) {
            std::string op = (*tokens_)[at_++];
            node = make(kind, std::move(op), std::move(node), (this->*operand)());
        }
        return node;
    }

    Node choice() {
        Node node = either();
        if (!accept("if")) {
            return node;
        }
        Node condition = either();
        expect("else");
        return make(Node::Kind::choice, "", std::move(node), std::move(condition), choice());
    }

    Node either() { return chain(Node::Kind::either, "or", &Parser::both); }
    Node both() { return chain(Node::Kind::both, "and", &Parser::negation); }
    Node negation() {
        return accept("not") ? make(Node::Kind::negation, "", negation()) : comparison();
    }

    /// `a < b <= c` is one node.
    Node comparison() {
        Node node = make(Node::Kind::comparison, "", sum());
        while (listed(peek(), "== != < <= > >=")) {
            node.comparisons.push_back((*tokens_)[at_++]);
            node.operands.push_back(sum());
        }
        return node.comparisons.empty() ? std::move(node.operands[0]) : std::move(node);
    }

    Node sum() { return chain(Node::Kind::arithmetic, "+ -", &Parser::product); }
    Node product() { return chain(Node::Kind::arithmetic, "* / // %", &Parser::sign); }

    Node sign() {
        const std::string op = peek();
        if (accept("-") || accept("+")) {
            return make(Node::Kind::arithmetic, op, literal(Value::of_integer(0)), sign());
        }
        Node base = atom();
        while (accept("[")) {
            base = make(Node::Kind::index, "", std::move(base), choice());
            expect("]");
        }
        if (accept("**")) {
            return make(Node::Kind::arithmetic, "**", std::move(base), sign());
        }
        return base;
    }

    Node call(const std::string& function) {
        if (!is_function(function)) {
            fail("there is no function '{}'; use min, max, round or len", function);
        }
        Node node = make(Node::Kind::call, function, choice());
        while (accept(",")) {
            node.operands.push_back(choice());
        }
        expect(")");
        return node;
    }

    Node list() {
        Node node = make(Node::Kind::list, "");
        while (peek() != "]" && (node.operands.empty() || accept(","))) {
            node.operands.push_back(choice());
        }
        expect("]");
        return node;
    }

    Node atom() {
        const std::string token = peek();
        if (token.empty()) {
            fail("a value is missing at the end");
        }
        ++at_;
        if (token == "[") {
            return list();
        }
        if (token == "(") {
            Node node = choice();
            expect(")");
            return node;
        }
        if (token[0] == '\'' || token[0] == '"') {
            return literal(Value::of_text(token.substr(1, token.size() - 2)));
        }
        if (Value value = Value::of_plain(token); !value.is_text()) {
            return literal(std::move(value));
        }
        if (!is_identifier(token.substr(0, 1)) || Expression::is_keyword(token)) {
            fail("unexpected '{}'", token);
        }
        if (accept("(")) {
            return call(token);
        }
        if (!has(*names_, token)) {
            names_->push_back(token);
        }
        return make(Node::Kind::name, token);
    }

    const Strings* tokens_;
    Strings* names_;
    std::size_t at_ = 0;
};

/// Whether the node's value is a boolean in every scope.
bool is_condition(const Node& node) {
    if (node.kind == Node::Kind::both || node.kind == Node::Kind::either) {
        return std::ranges::all_of(node.operands, is_condition);
    }
    return node.kind == Node::Kind::comparison || node.kind == Node::Kind::negation;
}

} // namespace

Expression Expression::parse(std::string_view text) {
    Expression expression;
    try {
        const Strings tokens = tokenize(text);
        expression.root_ = std::make_shared<const Node>(Parser(tokens, expression.names_).whole());
        expression.text_ = join(tokens, " ");
    } catch (const Error& error) {
        fail("in the expression '{}': {}", excerpt(trim(text)), error.what());
    }
    return expression;
}

void Expression::explain(const std::exception& error, const Scope& scope) const {
    Point used = scope;
    std::erase_if(used.values, [&](const auto& entry) { return !has(names_, entry.first); });
    fail("in the expression '{}': {}{}", excerpt(text_), error.what(),
         used.values.empty() ? "" : " (" + excerpt(used.describe()) + ")");
}

Value Expression::evaluate(const Scope& scope) const {
    try {
        Evaluator evaluator(scope);
        if (auto value = evaluator.value(*root_)) {
            return std::move(*value);
        }
        fail("'{}' has no value", evaluator.missing());
    } catch (const Error& error) {
        explain(error, scope);
    }
}

std::optional<Value> Expression::evaluate_if_present(const Scope& scope) const {
    try {
        return Evaluator(scope).value(*root_);
    } catch (const Error& error) {
        explain(error, scope);
    }
}

double Expression::shortfall(const Scope& scope) const {
    const auto value = is_condition(*root_) ? std::nullopt : evaluate_if_present(scope);
    if (value && !value->is_boolean()) {
        explain(Error(fmt::format("it gives {}, not true or false", value->to_json().dump())),
                scope);
    }
    try {
        return Evaluator(scope).distance_to_true(*root_).value_or(0);
    } catch (const Error& error) {
        explain(error, scope);
    }
}

bool Expression::is_keyword(std::string_view word) {
    return one_of(word, {"and", "or", "not", "if", "else"}) || !Value::of_plain(word).is_text();
}

} // namespace ztune
