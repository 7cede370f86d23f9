#include "core/evaluator.hpp"

#include "util/error.hpp"

#include <cmath>

namespace ztune {
namespace {

using Kind = Expression::Node::Kind;

/// The distance of a comparison that only just fails.
constexpr double least_distance = 0.01;

double distance_between(double left, double right) {
    return least_distance + std::log1p(std::abs(left - right));
}

} // namespace

std::optional<Number> Evaluator::number(const Node& node) const {
    if (node.kind == Kind::literal) {
        return Number::of(node.value);
    }
    if (node.kind == Kind::name) {
        const Value* const found = scope_->find(node.word);
        return found != nullptr ? Number::of(*found) : std::nullopt;
    }
    const auto left = node.kind == Kind::arithmetic ? number(node.operands[0]) : std::nullopt;
    const auto right = left ? number(node.operands[1]) : std::nullopt;
    return left && right ? calculate(node.word, *left, *right) : std::nullopt;
}

std::optional<Value> Evaluator::value_of_operands(const Node& node) {
    std::vector<Value> operands;
    operands.reserve(node.operands.size());
    for (const Node& operand : node.operands) {
        auto one = value(operand);
        if (!one) {
            return std::nullopt;
        }
        operands.push_back(std::move(*one));
    }
    switch (node.kind) {
    case Kind::arithmetic:
        return arithmetic(node.word, operands[0], operands[1]);
    case Kind::negation:
        return Value::of_boolean(!operands[0].truthy());
    case Kind::index:
        return item_at(operands[0], operands[1]);
    case Kind::list:
        return Value::of_list(operands);
    default:
        return call_function(node.word, operands);
    }
}

std::optional<Value> Evaluator::value(const Node& node) {
    switch (node.kind) {
    case Kind::literal:
        return node.value;
    case Kind::name:
        if (const Value* const found = scope_->find(node.word)) {
            return *found;
        }
        missing_ = node.word;
        return std::nullopt;
    case Kind::both:
    case Kind::either: {
        const auto left = value(node.operands[0]);
        return left && left->truthy() == (node.kind == Kind::both) ? value(node.operands[1]) : left;
    }
    case Kind::choice: {
        const auto condition = value(node.operands[1]);
        return condition ? value(node.operands[condition->truthy() ? 0 : 2]) : std::nullopt;
    }
    case Kind::comparison: {
        const auto distance = distance_of_comparison(node);
        return distance ? std::optional(Value::of_boolean(*distance == 0)) : std::nullopt;
    }
    default:
        return value_of_operands(node);
    }
}

std::optional<double> Evaluator::distance_of_comparison(const Node& node) {
    for (std::size_t i = 0; i < node.comparisons.size(); ++i) {
        const auto x = number(node.operands[i]);
        const auto y = x ? number(node.operands[i + 1]) : std::nullopt;
        if (!x || !y) {
            break;
        }
        if (!compare(node.comparisons[i], *x, *y)) {
            return distance_between(x->real, y->real);
        }
        if (i + 1 == node.comparisons.size()) {
            return 0;
        }
    }
    auto left = value(node.operands[0]);
    for (std::size_t i = 0; left && i < node.comparisons.size(); ++i) {
        auto right = value(node.operands[i + 1]);
        if (right && !compare(node.comparisons[i], *left, *right)) {
            return distance_between(left->number(), right->number());
        }
        left = std::move(right);
    }
    return left ? std::optional(0.0) : std::nullopt;
}

std::optional<double> Evaluator::distance_to_true(const Node& node) {
    if (node.kind == Kind::comparison) {
        return distance_of_comparison(node);
    }
    if (node.kind != Kind::both && node.kind != Kind::either) {
        const auto result = value(node);
        return result ? std::optional(result->truthy() ? 0.0 : 1.0) : std::nullopt;
    }
    const auto left = distance_to_true(node.operands[0]);
    if (!left || (*left == 0 && node.kind == Kind::either)) {
        return left;
    }
    if (*left == 0 || node.kind == Kind::either) {
        const auto right = distance_to_true(node.operands[1]);
        return right && *left > 0 ? std::min(*left, *right) : right;
    }
    // `and` short-circuits here, so its right side need not have a value.
    try {
        return *left + distance_to_true(node.operands[1]).value_or(least_distance);
    } catch (const Error&) {
        return *left + least_distance;
    }
}

} // namespace ztune
