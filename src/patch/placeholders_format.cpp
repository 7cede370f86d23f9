// Spells the values of a command's templates for the program that reads them.
#include "patch/arg_syntax.hpp"
#include "patch/placeholders.hpp"

namespace ztune {
namespace {

using shell::Field;

/// Whether the field comes through a variable that may also hold something else. Replacing the
/// field would then change what the script's other branches run.
bool is_multi_valued(const Field& field) {
    return std::ranges::any_of(field.chars, [](const shell::SourceChar& cell) {
        const shell::VariableUse* use = cell.use;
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

void Placeholders::format_args(ProcessSpec& slot) {
    if (std::ranges::none_of(values_, needs_formatting)) {
        return;
    }
    const shell::Trace trace = shell::trace_process(slot);
    shell::Editor editor;
    for (const shell::Invocation& command : trace.invocations) {
        if (command.starts_shell || command.layout.kind == shell::ProgramKind::utility) {
            continue;
        }
        for (std::size_t at = command.layout.program + 1; at < command.fields.size(); ++at) {
            format_arg(command, at, editor);
        }
    }
    editor.apply(slot);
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
    const bool whole = at_end && match->begin == 0;
    if (const std::string text = without_negative_exponent(value.text());
        whole && text != value.text()) {
        value = Value::parse_scalar(text);
    }
    if (is_multi_valued(field) || literals_.contains(match->index)) {
        return;
    }
    const ArgParsers readers = detect_parsers(command, workdir_);
    const bool attached =
        at_end && field.text.starts_with("--") && field.text.find('=') + 1 == match->begin;
    if (value.is_list() && (whole || attached)) {
        Strings words = option_words(value);
        if (attached) {
            words.insert(words.begin(), field.text.substr(0, match->begin - 1));
        }
        replace_with_words(field, words, editor);
    } else if (whole && readers.argparse && is_dashed_value(value.text(), before.text)) {
        editor.replace(before, "=" + value.text(), before.text.size());
        editor.erase(field, true);
    } else if (const auto offset = override_value_offset(field.text, before.text);
               offset && readers.hydra) {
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
    // In a list or map that the command writes, a template between its marks is one item.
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
