#pragma once

#include "core/expression.hpp"

#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace ztune {

/// A text with `${{ expression }}` in it, or a constant.
class Template {
public:
    explicit Template(Value constant = {}) : constant_(std::move(constant)) {}
    /// Throws `Error` for bad syntax.
    static Template parse(std::string_view text);

    /// Returns whether an expression reaches a name that is not in the scope, and so counts as
    /// null.
    [[nodiscard]] bool uses_inactive_parameter(const Scope& scope) const;
    /// A template that is a single expression keeps the type of its value. Any other template gives
    /// text, or null if one of its expressions is null.
    [[nodiscard]] Value evaluate(const Scope& scope) const;
    /// Returns the text, with each expression replaced by `format_value` of its value.
    [[nodiscard]] std::string
    render(const Scope& scope, const std::function<std::string(const Value&)>& format_value) const;
    [[nodiscard]] Strings names() const;
    /// Returns a form that is equal for templates that differ only in spacing.
    [[nodiscard]] Json canonical_form() const;

private:
    Value constant_; ///< This is only used if there are no parts.
    std::vector<std::variant<std::string, Expression>> parts_;
};

/// Returns the names used by the templates in a document's strings. Throws `Error` for bad syntax.
Strings template_names(const Json& document);

/// Returns the point plus the built-in names, such as `trial.number` and `study.name`.
Scope trial_scope(Point point, const std::string& study, int trial, int repeat,
                  const std::string& job);

} // namespace ztune
