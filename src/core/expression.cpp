#include "core/expression.hpp"

#include "core/evaluator.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

using Node = Expression::Node;

constexpr std::size_t max_tokens = 500;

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
        if (tokens.size() == max_tokens) {
            fail("an expression can have at most {} tokens", max_tokens);
        }
        tokens.emplace_back(text.substr(0, token_length(text)));
    }
    return tokens;
}

template <typename... Operands>
Node make_node(Node::Kind kind, std::string word, Operands... operands) {
    Node node{kind, std::move(word), {}, {}, {}};
    (node.operands.push_back(std::move(operands)), ...);
    return node;
}

Node literal_node(Value value) {
    return {Node::Kind::literal, {}, {}, std::move(value), {}};
}

/// A recursive descent parser, with one method for each level of precedence from lowest to highest.
class ExpressionParser {
public:
    ExpressionParser(const Strings& tokens, Strings& names) : tokens_(&tokens), names_(&names) {}

    Node parse() {
        Node node = conditional();
        if (!peek().empty()) {
            fail("unexpected '{}'", peek());
        }
        return node;
    }

private:
    [[nodiscard]] std::string peek() const {
        return position_ < tokens_->size() ? (*tokens_)[position_] : "";
    }

    bool accept(std::string_view token) {
        const bool found = peek() == token;
        position_ += found ? 1 : 0;
        return found;
    }

    void expect(std::string_view token) {
        if (!accept(token)) {
            fail("'{}' is missing {}", token,
                 peek().empty() ? "at the end" : "before '" + peek() + "'");
        }
    }

    Node binary_chain(Node::Kind kind, std::string_view operators,
                      Node (ExpressionParser::*operand)()) {
        Node node = (this->*operand)();
        while (in_word_list(peek(), operators)) {
            std::string op = (*tokens_)[position_++];
            node = make_node(kind, std::move(op), std::move(node), (this->*operand)());
        }
        return node;
    }

    Node conditional() {
        Node node = logical_or();
        if (!accept("if")) {
            return node;
        }
        Node condition = logical_or();
        expect("else");
        return make_node(Node::Kind::conditional, "", std::move(node), std::move(condition),
                         conditional());
    }

    Node logical_or() {
        return binary_chain(Node::Kind::logical_or, "or", &ExpressionParser::logical_and);
    }
    Node logical_and() {
        return binary_chain(Node::Kind::logical_and, "and", &ExpressionParser::logical_not);
    }
    Node logical_not() {
        return accept("not") ? make_node(Node::Kind::logical_not, "", logical_not()) : comparison();
    }

    /// A chain such as `a < b <= c` becomes one node.
    Node comparison() {
        Node node = make_node(Node::Kind::comparison, "", sum());
        while (in_word_list(peek(), "== != < <= > >=")) {
            node.comparisons.push_back((*tokens_)[position_++]);
            node.operands.push_back(sum());
        }
        return node.comparisons.empty() ? std::move(node.operands[0]) : std::move(node);
    }

    Node sum() { return binary_chain(Node::Kind::arithmetic, "+ -", &ExpressionParser::product); }
    Node product() {
        return binary_chain(Node::Kind::arithmetic, "* / // %", &ExpressionParser::unary);
    }

    Node unary() {
        const std::string op = peek();
        if (accept("-") || accept("+")) {
            return make_node(Node::Kind::arithmetic, op, literal_node(Value::from_integer(0)),
                             unary());
        }
        Node base = atom();
        while (accept("[")) {
            base = make_node(Node::Kind::index, "", std::move(base), conditional());
            expect("]");
        }
        if (accept("**")) {
            return make_node(Node::Kind::arithmetic, "**", std::move(base), unary());
        }
        return base;
    }

    Node call(const std::string& function) {
        if (!one_of(function, {"min", "max", "round", "len"})) {
            fail("there is no function '{}'; use min, max, round or len", function);
        }
        Node node = make_node(Node::Kind::call, function, conditional());
        while (accept(",")) {
            node.operands.push_back(conditional());
        }
        expect(")");
        return node;
    }

    Node list() {
        Node node = make_node(Node::Kind::list, "");
        while (peek() != "]" && (node.operands.empty() || accept(","))) {
            node.operands.push_back(conditional());
        }
        expect("]");
        return node;
    }

    Node atom() {
        const std::string token = peek();
        if (token.empty()) {
            fail("a value is missing at the end");
        }
        ++position_;
        if (token == "[") {
            return list();
        }
        if (token == "(") {
            Node node = conditional();
            expect(")");
            return node;
        }
        if (token[0] == '\'' || token[0] == '"') {
            return literal_node(Value::from_text(token.substr(1, token.size() - 2)));
        }
        if (Value value = Value::parse_scalar(token); !value.is_text()) {
            return literal_node(std::move(value));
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
        return make_node(Node::Kind::name, token);
    }

    const Strings* tokens_;
    Strings* names_;
    std::size_t position_ = 0;
};

/// Returns whether the node's value is a boolean in every scope.
bool is_condition(const Node& node) {
    if (node.kind == Node::Kind::logical_and || node.kind == Node::Kind::logical_or) {
        return std::ranges::all_of(node.operands, is_condition);
    }
    return node.kind == Node::Kind::comparison || node.kind == Node::Kind::logical_not;
}

} // namespace

Expression Expression::parse(std::string_view text) {
    Expression expression;
    try {
        const Strings tokens = tokenize(text);
        expression.root_ =
            std::make_shared<const Node>(ExpressionParser(tokens, expression.names_).parse());
        expression.text_ = join(tokens, " ");
    } catch (const Error& error) {
        fail("in the expression '{}': {}", excerpt(trim(text)), error.what());
    }
    return expression;
}

void Expression::fail_with_context(const std::exception& error, const Scope& scope) const {
    Point used = scope;
    std::erase_if(used.values, [&](const auto& entry) { return !has(names_, entry.first); });
    fail("in the expression '{}': {}{}", excerpt(text_), error.what(),
         used.values.empty() ? "" : " (" + excerpt(used.describe()) + ")");
}

Value Expression::evaluate(const Scope& scope) const {
    try {
        Evaluator evaluator(scope);
        if (auto value = evaluator.evaluate(*root_)) {
            return std::move(*value);
        }
        fail("'{}' has no value", evaluator.missing_name());
    } catch (const Error& error) {
        fail_with_context(error, scope);
    }
}

std::optional<Value> Expression::evaluate_if_present(const Scope& scope) const {
    try {
        return Evaluator(scope).evaluate(*root_);
    } catch (const Error& error) {
        fail_with_context(error, scope);
    }
}

double Expression::violation(const Scope& scope) const {
    const auto value = is_condition(*root_) ? std::nullopt : evaluate_if_present(scope);
    if (value && !value->is_boolean()) {
        fail_with_context(
            Error(fmt::format("it gives {}, not true or false", value->to_json().dump())), scope);
    }
    try {
        return Evaluator(scope).violation(*root_).value_or(0);
    } catch (const Error& error) {
        fail_with_context(error, scope);
    }
}

bool Expression::is_keyword(std::string_view word) {
    return one_of(word, {"and", "or", "not", "if", "else"}) || !Value::parse_scalar(word).is_text();
}

} // namespace ztune
