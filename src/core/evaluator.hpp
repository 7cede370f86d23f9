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
        conditional, ///< Its operands are the value if true, the condition, and the value if false.
        call,
        list,
        index, ///< Its operands are the list and the position.
    };

    Kind kind = Kind::literal;
    std::string word; ///< the name, operator or function
    std::vector<Node> operands;
    Value value;
    /// The operators between the operands of a comparison, as in `a < b <= c`.
    Strings comparisons;
};

/// Evaluates the nodes of an expression in one scope. Its methods throw `Error` if an operator has
/// no result.
///
/// A sampler evaluates each constraint millions of times. For speed, a missing name does not throw,
/// and comparing numbers does not construct a `Value`.
class Evaluator {
public:
    using Node = Expression::Node;

    /// The scope must outlive the evaluator.
    explicit Evaluator(const Scope& scope) : scope_(&scope) {}

    /// Returns nothing if the evaluation reaches a name that is not in the scope.
    std::optional<Value> evaluate(const Node& node);
    /// Returns how far a condition is from being true, which is 0 if it is true. Returns nothing if
    /// the evaluation reaches a name that is not in the scope.
    std::optional<double> violation(const Node& node);

    /// Returns the last name that was not found in the scope.
    [[nodiscard]] std::string_view missing_name() const { return missing_name_; }

private:
    /// Returns nothing unless the node is plain arithmetic that has a result.
    [[nodiscard]] std::optional<Number> evaluate_number(const Node& node) const;
    std::optional<Value> apply_to_operands(const Node& node);
    std::optional<double> comparison_violation(const Node& node);

    const Scope* scope_;
    std::string_view missing_name_;
};

} // namespace ztune
