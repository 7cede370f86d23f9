#pragma once

#include "core/point.hpp"

#include <memory>
#include <string>
#include <string_view>

namespace ztune {

/// The names that an expression can use, with their values.
using Scope = Point;

/// Python-like arithmetic and logic over named values.
class Expression {
public:
    struct Node;

    /// Throws `Error` for bad syntax.
    static Expression parse(std::string_view text);

    /// Throws `Error` for an unknown name, a wrong type, an overflow or a division by zero.
    [[nodiscard]] Value evaluate(const Scope& scope) const;
    /// Like `evaluate`, but returns nothing if it reaches a name that is not in the scope.
    [[nodiscard]] std::optional<Value> evaluate_if_present(const Scope& scope) const;
    /// Returns how far a condition is from being true. The result is 0 if it is true or reaches a
    /// name that is not in the scope. Throws `Error` if the expression is not boolean.
    [[nodiscard]] double violation(const Scope& scope) const;
    [[nodiscard]] const Strings& names() const { return names_; }
    /// Returns the tokens joined by single spaces, so that the original spacing makes no
    /// difference.
    [[nodiscard]] const std::string& text() const { return text_; }

    /// Returns whether a word is part of the language, and so cannot be a name.
    static bool is_keyword(std::string_view word);

private:
    [[noreturn]] void fail_with_context(const std::exception& error, const Scope& scope) const;

    std::shared_ptr<const Node> root_;
    Strings names_;
    std::string text_;
};

} // namespace ztune
