#include "core/evaluator.hpp"

#include "util/error.hpp"

#include <cmath>

namespace ztune {
namespace {

using Kind = Expression::Node::Kind;

/// The violation of a comparison that only just fails.
constexpr double min_violation = 0.01;

double violation_between(double left, double right) {
    return min_violation + std::log1p(std::abs(left - right));
}

} // namespace

std::optional<Number> Evaluator::evaluate_number(const Node& node) const {
    if (node.kind == Kind::literal) {
        return Number::from_value(node.value);
    }
    if (node.kind == Kind::name) {
        const Value* const found = scope_->find(node.word);
        return found != nullptr ? Number::from_value(*found) : std::nullopt;
    }
    const auto left =
        node.kind == Kind::arithmetic ? evaluate_number(node.operands[0]) : std::nullopt;
    const auto right = left ? evaluate_number(node.operands[1]) : std::nullopt;
    return left && right ? try_arithmetic(node.word, *left, *right) : std::nullopt;
}

std::optional<Value> Evaluator::apply_to_operands(const Node& node) {
    std::vector<Value> operands;
    operands.reserve(node.operands.size());
    for (const Node& operand : node.operands) {
        auto value = evaluate(operand);
        if (!value) {
            return std::nullopt;
        }
        operands.push_back(std::move(*value));
    }
    switch (node.kind) {
    case Kind::arithmetic:
        return arithmetic(node.word, operands[0], operands[1]);
    case Kind::logical_not:
        return Value::from_bool(!operands[0].truthy());
    case Kind::index:
        return item_at(operands[0], operands[1]);
    case Kind::list:
        return Value::from_list(operands);
    default:
        return call_function(node.word, operands);
    }
}

std::optional<Value> Evaluator::evaluate(const Node& node) {
    switch (node.kind) {
    case Kind::literal:
        return node.value;
    case Kind::name:
        if (const Value* const found = scope_->find(node.word)) {
            return *found;
        }
        missing_name_ = node.word;
        return std::nullopt;
    case Kind::logical_and:
    case Kind::logical_or: {
        const auto left = evaluate(node.operands[0]);
        return left && left->truthy() == (node.kind == Kind::logical_and)
                   ? evaluate(node.operands[1])
                   : left;
    }
    case Kind::conditional: {
        const auto condition = evaluate(node.operands[1]);
        return condition ? evaluate(node.operands[condition->truthy() ? 0 : 2]) : std::nullopt;
    }
    case Kind::comparison: {
        const auto distance = comparison_violation(node);
        return distance ? std::optional(Value::from_bool(*distance == 0)) : std::nullopt;
    }
    default:
        return apply_to_operands(node);
    }
}

std::optional<double> Evaluator::comparison_violation(const Node& node) {
    for (std::size_t i = 0; i < node.comparisons.size(); ++i) {
        const auto x = evaluate_number(node.operands[i]);
        const auto y = x ? evaluate_number(node.operands[i + 1]) : std::nullopt;
        if (!x || !y) {
            break;
        }
        if (!apply_comparison(node.comparisons[i], *x, *y)) {
            return violation_between(x->real, y->real);
        }
        if (i + 1 == node.comparisons.size()) {
            return 0;
        }
    }
    auto left = evaluate(node.operands[0]);
    for (std::size_t i = 0; left && i < node.comparisons.size(); ++i) {
        auto right = evaluate(node.operands[i + 1]);
        if (right && !apply_comparison(node.comparisons[i], *left, *right)) {
            return violation_between(left->number(), right->number());
        }
        left = std::move(right);
    }
    return left ? std::optional(0.0) : std::nullopt;
}

std::optional<double> Evaluator::violation(const Node& node) {
    if (node.kind == Kind::comparison) {
        return comparison_violation(node);
    }
    if (node.kind != Kind::logical_and && node.kind != Kind::logical_or) {
        const auto result = evaluate(node);
        return result ? std::optional(result->truthy() ? 0.0 : 1.0) : std::nullopt;
    }
    const auto left = violation(node.operands[0]);
    if (!left || (*left == 0 && node.kind == Kind::logical_or)) {
        return left;
    }
    if (*left == 0 || node.kind == Kind::logical_or) {
        const auto right = violation(node.operands[1]);
        return right && *left > 0 ? std::min(*left, *right) : right;
    }
    // `and` short-circuits here, so its right side need not have a value.
    try {
        return *left + violation(node.operands[1]).value_or(min_violation);
    } catch (const Error&) {
        return *left + min_violation;
    }
}

} // namespace ztune
