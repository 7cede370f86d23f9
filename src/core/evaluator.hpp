#pragma once

#include "core/expression.hpp"
#include "core/operators.hpp"

namespace ztune {

struct Expression::Node {
    enum class Kind : std::uint8_t {
        literal,
        name,
        arithmetic,
        comparison,
        logical_and,
        logical_or,
        logical_not,
        conditional, ///< then, condition, else
        call,
        list,
        index, ///< list, position
    };

    Kind kind = Kind::literal;
    std::string word; ///< the name, operator or function
    std::vector<Node> operands;
    Value value;
    /// The operators between the operands of a comparison, as in `a < b <= c`.
    Strings comparisons;
};

/// Evaluates the nodes of an expression in one scope. Its methods throw `Error` where an operator
/// has no result.
///
/// A search evaluates each constraint millions of times. So a name that the scope lacks throws
/// nothing, and a comparison of numbers makes no `Value` on the way.
class Evaluator {
public:
    using Node = Expression::Node;

    /// The scope must outlive this.
    explicit Evaluator(const Scope& scope) : scope_(&scope) {}

    /// Nothing where the evaluation comes to a name that the scope lacks.
    std::optional<Value> evaluate(const Node& node);
    /// How far a condition is from being true: 0 if it is true, and nothing if it comes to a name
    /// that the scope lacks.
    std::optional<double> violation(const Node& node);

    /// The last name that the scope lacked.
    [[nodiscard]] std::string_view missing_name() const { return missing_name_; }

private:
    /// Nothing unless the node is plain arithmetic that has a result.
    [[nodiscard]] std::optional<Number> evaluate_number(const Node& node) const;
    std::optional<Value> apply_to_operands(const Node& node);
    std::optional<double> comparison_violation(const Node& node);

    const Scope* scope_;
    std::string_view missing_name_;
};

} // namespace ztune
