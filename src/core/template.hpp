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

    /// Whether it comes to a parameter that the scope lacks. Such an expression counts as null.
    [[nodiscard]] bool uses_inactive_parameter(const Scope& scope) const;
    /// One whole template keeps its type. Any other is text, or null if a part of it is.
    [[nodiscard]] Value evaluate(const Scope& scope) const;
    /// The text, with what `spell` makes of each expression's value in its place.
    [[nodiscard]] std::string
    render(const Scope& scope, const std::function<std::string(const Value&)>& format_value) const;
    [[nodiscard]] Strings names() const;
    /// Equal for templates that differ only in spacing.
    [[nodiscard]] Json canonical_form() const;

private:
    Value constant_; ///< counts only when there are no parts
    std::vector<std::variant<std::string, Expression>> parts_;
};

/// The names that the templates in a document's texts use. Throws `Error` for bad syntax.
Strings template_names(const Json& document);

/// What templates can use beside parameters: `trial.number`, `study.name` and so on.
Scope trial_scope(Point point, const std::string& study, int trial, int repeat,
                  const std::string& job);

} // namespace ztune
