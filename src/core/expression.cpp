#include "core/expression.hpp"

#include "core/operators.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <cmath>

namespace ztune {

struct Expression::Node {
    enum class Kind : std::uint8_t {
        literal,
        name,
        arithmetic,
        comparison,
        both,
        either,
        negation,
        choice, ///< then, condition, else
        call,
        list,
        index, ///< list, position
    };

    Kind kind = Kind::literal;
    std::string word; ///< the name, operator or function
    std::vector<Node> operands;
    Value value;
};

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
    Node node{kind, std::move(word), {}, {}};
    (node.operands.push_back(std::move(operands)), ...);
    return node;
}

Node literal(Value value) {
    return {Node::Kind::literal, {}, {}, std::move(value)};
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

    /// `a < b <= c` is one node, with its operators in `word`.
    Node comparison() {
        Node node = make(Node::Kind::comparison, "", sum());
        while (listed(peek(), "== != < <= > >=")) {
            node.word += (*tokens_)[at_++] + " ";
            node.operands.push_back(sum());
        }
        return node.word.empty() ? std::move(node.operands[0]) : std::move(node);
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

class NoValue : public Error {
public:
    using Error::Error;
};

Value evaluate_node(const Node& node, const Scope& scope) {
    const auto operand = [&](std::size_t i) { return evaluate_node(node.operands[i], scope); };
    switch (node.kind) {
    case Node::Kind::literal:
        return node.value;
    case Node::Kind::name:
        if (const Value* const value = scope.find(node.word)) {
            return *value;
        }
        throw NoValue(fmt::format("'{}' has no value", node.word));
    case Node::Kind::arithmetic:
        return arithmetic(node.word, operand(0), operand(1));
    case Node::Kind::both:
    case Node::Kind::either: {
        const Value left = operand(0);
        return left.truthy() == (node.kind == Node::Kind::both) ? operand(1) : left;
    }
    case Node::Kind::negation:
        return Value::of_boolean(!operand(0).truthy());
    case Node::Kind::choice:
        return operand(operand(1).truthy() ? 0 : 2);
    case Node::Kind::comparison: {
        Value left = operand(0);
        std::size_t next = 1;
        for (const std::string& op : split(node.word, " ")) {
            Value right = operand(next++);
            if (!compare(op, left, right)) {
                return Value::of_boolean(false);
            }
            left = std::move(right);
        }
        return Value::of_boolean(true);
    }
    case Node::Kind::index:
        return item_at(operand(0), operand(1));
    case Node::Kind::call:
    case Node::Kind::list:
        break;
    }
    std::vector<Value> arguments;
    arguments.reserve(node.operands.size());
    for (const Node& argument : node.operands) {
        arguments.push_back(evaluate_node(argument, scope));
    }
    return node.kind == Node::Kind::list ? Value::of_list(arguments)
                                         : call_function(node.word, arguments);
}

/// How far a node that is false is from being true; above 0.
double distance_to_true(const Node& node, const Scope& scope) {
    constexpr double least = 0.01;
    const auto of = [&](const Node& part) {
        try {
            return evaluate_node(part, scope).truthy() ? 0 : distance_to_true(part, scope);
        } catch (const Error&) {
            return least; // a part that the whole never came to
        }
    };
    if (node.kind == Node::Kind::both) {
        return of(node.operands[0]) + of(node.operands[1]);
    }
    if (node.kind == Node::Kind::either) {
        return std::min(of(node.operands[0]), of(node.operands[1]));
    }
    if (node.kind != Node::Kind::comparison) {
        return 1;
    }
    Value left = evaluate_node(node.operands[0], scope);
    std::size_t next = 1;
    for (const std::string& op : split(node.word, " ")) {
        Value right = evaluate_node(node.operands[next++], scope);
        if (!compare(op, left, right)) {
            return least + std::log1p(std::abs(left.number() - right.number()));
        }
        left = std::move(right);
    }
    return least;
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
        return evaluate_node(*root_, scope);
    } catch (const Error& error) {
        explain(error, scope);
    }
}

std::optional<Value> Expression::evaluate_if_present(const Scope& scope) const {
    try {
        return evaluate_node(*root_, scope);
    } catch (const NoValue&) {
        return std::nullopt;
    } catch (const Error& error) {
        explain(error, scope);
    }
}

double Expression::shortfall(const Scope& scope) const {
    const auto value = evaluate_if_present(scope);
    if (value && !value->is_boolean()) {
        explain(Error(fmt::format("it gives {}, not true or false", value->to_json().dump())),
                scope);
    }
    return !value || value->truthy() ? 0 : distance_to_true(*root_, scope);
}

bool Expression::is_keyword(std::string_view word) {
    return one_of(word, {"and", "or", "not", "if", "else"}) || !Value::of_plain(word).is_text();
}

} // namespace ztune
