#include "patch/placeholders.hpp"

#include "core/template.hpp"
#include "patch/arg_syntax.hpp"
#include "patch/wrappers.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

using shell::Field;
using shell::SourceRange;

constexpr char placeholder_end = '\x03';

bool has_placeholders(const ProcessSpec& process) {
    return has(process.searchable_text(), shell::placeholder_start);
}

/// Whether a placeholder of this length is the entire value of some variable. The script itself is
/// then responsible for quoting that variable.
bool is_entire_variable(const shell::SourceChar& first, std::size_t length) {
    for (const shell::VariableUse* use = first.use; use != nullptr; use = use->inner) {
        if (use->length == length) {
            return true;
        }
    }
    const shell::SourceText* const outer = first.range.source;
    return outer != nullptr && outer->depth > 0 &&
           is_entire_variable(outer->chars[first.range.begin], length);
}

/// Returns which of the process's strings a range comes from, and its offset in that string.
std::pair<std::size_t, std::size_t> root_offset(SourceRange range) {
    while (range.source->depth > 0) {
        range = range.source->chars[range.begin].range;
    }
    return {range.source->root_index, range.begin};
}

/// Returns the text after the `=` of a `NAME=value` word, without any quotes.
std::string assigned_text(const Field& word) {
    const std::string_view text = word.range.text();
    return join(split(text.substr(text.find('=') + 1), "'\""), "");
}

/// Whether the assignment has the form `NAME=${NAME:-1}`, which keeps an existing value.
bool is_default_assignment(const shell::Assignment& one) {
    const std::string text = one.word ? assigned_text(*one.word) : "";
    return text.ends_with('}') &&
           (text.starts_with("${" + one.name + ":-") || text.starts_with("${" + one.name + "-"));
}

/// Whether the field comes through a variable that may also hold something else. Replacing the
/// field would then change what the script's other branches run.
bool is_multi_valued(const Field& field) {
    return std::ranges::any_of(field.chars, [](const shell::SourceChar& character) {
        const shell::VariableUse* use = character.use;
        while (use != nullptr && use->single_valued) {
            use = use->inner;
        }
        return use != nullptr;
    });
}

bool needs_formatting(const Value& value) {
    const std::string& text = value.text();
    return value.is_list() || looks_like_option(text) || without_negative_exponent(text) != text ||
           format_hydra_value(text) != text;
}

void replace_with_words(const Field& field, const Strings& words, shell::Editor& editor) {
    if (words.empty()) {
        editor.erase(field, true);
        return;
    }
    editor.replace(field, words[0]);
    editor.insert_after(field, {words.begin() + 1, words.end()});
}

} // namespace

Json Placeholders::insert(const Json& document, const Scope& scope) {
    if (document.is_string()) {
        return Template::parse(document.text()).render(scope, [&](const Value& value) {
            if (contains(document.text(), "'" + value.text() + "' if") ||
                contains(document.text(), "else '" + value.text() + "'") ||
                contains(document.text(), '"' + value.text() + '"')) {
                literals_.insert(values_.size());
            }
            values_.push_back(value);
            return fmt::format("{}{}{}", shell::placeholder_start, values_.size() - 1,
                               placeholder_end);
        });
    }
    Json result = document;
    for (Json& item : result.items()) {
        item = insert(item, scope);
    }
    for (auto& [key, value] : result.members()) {
        value = insert(value, scope);
    }
    return result;
}

std::optional<Placeholders::Match> Placeholders::find(std::string_view text,
                                                      std::size_t from) const {
    for (; (from = text.find(shell::placeholder_start, from)) != std::string_view::npos; ++from) {
        const std::size_t end = text.find(placeholder_end, from);
        const auto index = parse_integer(text.substr(from + 1, end - from - 1));
        if (end != std::string_view::npos && index && *index >= 0 && *index < std::ssize(values_)) {
            return Match{from, end + 1, static_cast<std::size_t>(*index)};
        }
    }
    return std::nullopt;
}

bool Placeholders::has_null(std::string_view text) const {
    auto match = find(text);
    while (match && !values_[match->index].is_null()) {
        match = find(text, match->end);
    }
    return match.has_value();
}

bool Placeholders::is_null(const Json& text) const {
    return text.is_string() && has_null(text.text());
}

void Placeholders::drop_nulls(ProcessSpec& process) const {
    for (ProcessSpec::EnvVar& variable : process.env) {
        variable.removed = variable.removed || has_null(variable.text.value_or(""));
    }
    const shell::Trace trace = shell::trace_process(process);
    shell::Editor editor;
    for (const shell::Invocation& invocation : trace.invocations) {
        const shell::Fields& fields = invocation.fields;
        for (std::size_t i = 1;
             i < (invocation.starts_shell ? invocation.layout.program : fields.size()); ++i) {
            if (!has_null(fields[i].text)) {
                continue;
            }
            const std::string& before = fields[i - 1].text;
            if (is_bare_option(before) && !shell::is_option(fields[i].text) &&
                invocation.layout.kind != shell::ProgramKind::utility) {
                fail("a template after {0} is null or absent, which could leave {0} without its "
                     "value; set the option under patch.command.set, where null leaves it out",
                     before);
            }
            if (invocation.layout.kind != shell::ProgramKind::utility || !process.is_script) {
                editor.erase(fields[i], true);
            }
        }
    }
    editor.apply(process);
}

std::string Placeholders::substitute(std::string_view text) const {
    std::string result;
    std::size_t at = 0;
    for (auto match = find(text); match; match = find(text, at)) {
        result.append(text, at, match->begin - at).append(values_[match->index].text());
        at = match->end;
    }
    return result.append(text, at);
}

std::vector<std::pair<std::string, std::string>>
Placeholders::templated_env(const ProcessSpec& process) const {
    std::vector<std::pair<std::string, std::string>> found;
    if (!has_placeholders(process) || !may_drop_variables(process)) {
        return found;
    }
    const shell::Trace trace = shell::trace_process(process);
    const auto add = [&](const std::string& name, const std::string& text,
                         const shell::Assignment* origin) {
        // Skip a variable that the script changes later, because its value is not known.
        const auto changes_it = [&](const shell::Assignment& one) {
            return one.name == name && &one != origin && !is_default_assignment(one);
        };
        if (find(text) && !has_null(text) && !contains_any(text, "$`'\"\\") &&
            std::ranges::none_of(trace.assignments, changes_it)) {
            found.emplace_back(name, substitute(text));
        }
    };
    for (const ProcessSpec::EnvVar& variable : process.env) {
        add(variable.name, variable.text.value_or(""), nullptr);
    }
    for (const shell::Assignment& one : trace.assignments) {
        if (one.word &&
            (!one.command || contains(one.word->range.source->text, "export " + one.name))) {
            add(one.name, assigned_text(*one.word), &one);
        }
    }
    return found;
}

void Placeholders::fill(ProcessSpec& process) {
    if (!has_placeholders(process)) {
        return;
    }
    if (std::ranges::any_of(values_, &Value::is_null)) {
        drop_nulls(process);
    }
    format_args(process);
    const shell::Trace trace = shell::trace_process(process);

    // A placeholder is quoted for the innermost script that reads it.
    std::map<std::pair<std::size_t, std::size_t>, std::pair<SourceRange, const Value*>> innermost;
    for (SourceRange range : trace.arena->placeholders) {
        const auto match = find(range.source->text, range.begin);
        if (!match || match->begin != range.begin ||
            (range.source->depth > 0 &&
             is_entire_variable(range.source->chars[range.begin], match->end - match->begin))) {
            continue;
        }
        range.end = match->end;
        auto& [chosen, value] = innermost[root_offset(range)];
        if (value == nullptr || range.source->depth > chosen.source->depth) {
            chosen = range;
            value = &values_[match->index];
        }
    }
    for (const shell::Invocation& invocation : trace.invocations) {
        for (const Field& field : invocation.fields) {
            for (auto match = find(field.text); match; match = find(field.text, match->end)) {
                const std::string& text = values_[match->index].text();
                if ((field.word_split || field.splits_variables) &&
                    invocation.layout.kind != shell::ProgramKind::utility &&
                    !shell::survives_splitting(text) &&
                    !is_entire_variable(field.chars[match->begin], match->end - match->begin)) {
                    fail("the value '{}' cannot stay one word, because the script splits the "
                         "variable that it is put in; use patch.command.set, or an array",
                         excerpt(text));
                }
            }
        }
    }
    shell::Editor editor;
    for (const auto& [offset, replacement] : innermost) {
        editor.replace_range(replacement.first,
                             replacement.second->is_null() ? "" : replacement.second->text());
    }
    editor.apply(process);
}

void Placeholders::fill(Json& document) const {
    std::erase_if(document.items(), [&](const Json& item) { return is_null(item); });
    std::erase_if(document.members(),
                  [&](const Json::Member& member) { return is_null(member.value); });
    for (Json& item : document.items()) {
        fill(item);
    }
    for (auto& [key, value] : document.members()) {
        fill(value);
    }
    const std::string text = document.text();
    const auto match = find(text);
    if (match && match->begin == 0 && match->end == text.size()) {
        document = values_[match->index].to_json();
    } else if (match) {
        document = substitute(text);
    }
}

void Placeholders::format_args(ProcessSpec& process) {
    if (std::ranges::none_of(values_, needs_formatting)) {
        return;
    }
    const shell::Trace trace = shell::trace_process(process);
    shell::Editor editor;
    for (const shell::Invocation& command : trace.invocations) {
        if (command.starts_shell || command.layout.kind == shell::ProgramKind::utility) {
            continue;
        }
        for (std::size_t at = command.layout.program + 1; at < command.fields.size(); ++at) {
            format_arg(command, at, editor);
        }
    }
    editor.apply(process);
}

void Placeholders::format_arg(const shell::Invocation& command, std::size_t at,
                              shell::Editor& editor) {
    const Field& field = command.fields[at];
    const Field& before = command.fields[at - 1];
    const auto match = find(field.text);
    if (!match) {
        return;
    }
    Value& value = values_[match->index];
    const bool at_end = match->end == field.text.size();
    const bool is_entire_word = at_end && match->begin == 0;
    if (const std::string text = without_negative_exponent(value.text());
        is_entire_word && text != value.text()) {
        value = Value::parse_scalar(text);
    }
    if (is_multi_valued(field) || literals_.contains(match->index)) {
        return;
    }
    const ArgParsers parsers = detect_parsers(command, workdir_);
    const bool attached =
        at_end && field.text.starts_with("--") && field.text.find('=') + 1 == match->begin;
    if (value.is_list() && (is_entire_word || attached)) {
        Strings words = option_words(value);
        if (attached) {
            words.insert(words.begin(), field.text.substr(0, match->begin - 1));
        }
        replace_with_words(field, words, editor);
    } else if (is_entire_word && parsers.argparse && is_dashed_value(value.text(), before.text)) {
        editor.replace(before, "=" + value.text(), before.text.size());
        editor.erase(field, true);
    } else if (const auto offset = override_value_offset(field.text, before.text);
               offset && parsers.hydra) {
        format_override(field, *offset, editor);
    }
}

void Placeholders::format_override(const Field& field, std::size_t offset, shell::Editor& editor) {
    const std::string text = field.text.substr(offset);
    const auto first = find(text);
    if (first && first->begin == 0 && first->end == text.size() &&
        values_[first->index].is_list()) {
        editor.replace(field, format_hydra_item(values_[first->index]), offset);
        return;
    }
    // In a Hydra list or map, a template between two separators is one item.
    const bool nested = is_any(text[0], "[{");
    bool needs_quotes = false;
    for (auto match = first; match; match = find(text, match->end)) {
        Value& value = values_[match->index];
        needs_quotes = needs_quotes || format_hydra_value(value.text()) != value.text();
        const std::string_view left = trim(std::string_view(text).substr(0, match->begin));
        const std::string_view right = trim(std::string_view(text).substr(match->end));
        const bool is_item =
            nested && !right.empty() && is_any(left.back(), "[,:") && is_any(right[0], "],}");
        // Text with commas in `[${{ widths }}]` is meant as several items.
        if (is_item && (value.is_list() || !is_hydra_value("[" + value.text() + "]"))) {
            value = Value::from_text(format_hydra_item(value));
        }
    }
    if (needs_quotes && !is_any(text[0], "[{'\"") && !has(text, shell::unknown_text)) {
        editor.replace(field, format_hydra_value(substitute(text)), offset);
    }
}

} // namespace ztune
