#include "core/template.hpp"

#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

constexpr std::string_view open_marker = "${{";
constexpr std::string_view close_marker = "}}";

/// Returns the offset of the first `}}` that is not inside quotes.
std::size_t find_closing(std::string_view text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text.substr(at).starts_with(close_marker)) {
            return at;
        }
        if (text[at] == '\'' || text[at] == '"') {
            const std::size_t close = text.find(text[at], at + 1);
            at = close == std::string_view::npos ? at : close;
        }
    }
    fail("the template '{}{}' has no closing {}; write ${} for a literal {}", open_marker,
         excerpt(text, 40), close_marker, open_marker, open_marker);
}

/// Returns true for placeholders such as `${{inputs.x}}`, which Azure ML expands itself.
bool is_azure_placeholder(std::string_view inside) {
    return trim(inside).starts_with("inputs.") || trim(inside).starts_with("outputs.");
}

} // namespace

Template Template::parse(std::string_view text) {
    Template result;
    std::string literal;
    for (std::size_t at = 0; (at = text.find(open_marker)) != std::string_view::npos;) {
        const bool escaped = at > 0 && text[at - 1] == '$';
        literal += text.substr(0, escaped ? at - 1 : at);
        text.remove_prefix(at + open_marker.size());
        if (escaped || is_azure_placeholder(text)) {
            literal += open_marker;
            continue;
        }
        if (!literal.empty()) {
            result.parts_.emplace_back(std::exchange(literal, {}));
        }
        const std::size_t end = find_closing(text);
        result.parts_.emplace_back(Expression::parse(text.substr(0, end)));
        text.remove_prefix(end + close_marker.size());
    }
    literal += text;
    if (result.parts_.empty()) {
        result.constant_ = Value::from_text(literal);
    } else if (!literal.empty()) {
        result.parts_.emplace_back(literal);
    }
    return result;
}

bool Template::uses_inactive_parameter(const Scope& scope) const {
    return std::ranges::any_of(parts_, [&](const auto& part) {
        const auto* const expression = std::get_if<Expression>(&part);
        return expression != nullptr && !expression->evaluate_if_present(scope);
    });
}

Value Template::evaluate(const Scope& scope) const {
    if (parts_.empty()) {
        return constant_;
    }
    if (parts_.size() == 1) {
        return std::get<Expression>(parts_[0]).evaluate_if_present(scope).value_or(Value());
    }
    bool has_null = false;
    std::string text = render(scope, [&](const Value& value) {
        has_null = has_null || value.is_null();
        return value.text();
    });
    return has_null ? Value() : Value::from_text(std::move(text));
}

std::string Template::render(const Scope& scope,
                             const std::function<std::string(const Value&)>& format_value) const {
    std::string text = parts_.empty() ? constant_.text() : "";
    for (const auto& part : parts_) {
        const auto* const expression = std::get_if<Expression>(&part);
        text += expression != nullptr
                    ? format_value(expression->evaluate_if_present(scope).value_or(Value()))
                    : std::get<std::string>(part);
    }
    return text;
}

Strings Template::names() const {
    Strings names;
    for (const auto& part : parts_) {
        if (const auto* const expression = std::get_if<Expression>(&part)) {
            names.insert(names.end(), expression->names().begin(), expression->names().end());
        }
    }
    return names;
}

Json Template::canonical_form() const {
    if (parts_.empty()) {
        return constant_.to_stored();
    }
    std::string text;
    for (const auto& part : parts_) {
        const auto* const expression = std::get_if<Expression>(&part);
        text += expression != nullptr
                    ? "${{ " + expression->text() + " }}"
                    : replace_all(std::get<std::string>(part), open_marker, "$${{");
    }
    return text;
}

Strings template_names(const Json& document) {
    Strings names = document.is_string() ? Template::parse(document.text()).names() : Strings{};
    const auto add = [&](const Json& child) {
        const Strings more = template_names(child);
        names.insert(names.end(), more.begin(), more.end());
    };
    std::ranges::for_each(document.items(), add);
    std::ranges::for_each(document.members(), add, &Json::Member::value);
    return names;
}

Scope trial_scope(Point point, const std::string& study, int trial, int repeat,
                  const std::string& job) {
    point.set("study.name", Value::from_text(study));
    point.set("trial.number", Value::from_integer(trial));
    point.set("trial.repeat", Value::from_integer(repeat));
    point.set("trial.name", Value::from_text(job));
    return point;
}

} // namespace ztune
