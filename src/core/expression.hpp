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
    /// The same, but nothing where it comes to a name that the scope lacks.
    [[nodiscard]] std::optional<Value> evaluate_if_present(const Scope& scope) const;
    /// For a condition: 0 where it holds or comes to a name that the scope lacks, else a measure
    /// of how far it is from holding. Throws `Error` unless it gives true or false.
    [[nodiscard]] double violation(const Scope& scope) const;
    [[nodiscard]] const Strings& names() const { return names_; }
    /// The tokens joined by single spaces, so that spacing changes no meaning.
    [[nodiscard]] const std::string& text() const { return text_; }

    /// Whether a word is part of the language, and so cannot be a name.
    static bool is_keyword(std::string_view word);

private:
    [[noreturn]] void fail_with_context(const std::exception& error, const Scope& scope) const;

    std::shared_ptr<const Node> root_;
    Strings names_;
    std::string text_;
};

} // namespace ztune
