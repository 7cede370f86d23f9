#include "patch/isolation/job_values.hpp"

#include "patch/shell/editor.hpp"
#include "util/error.hpp"
#include "util/regex.hpp"

namespace ztune::isolation {

std::string JobCommand::line() const {
    std::string text(base_name(program()));
    for (const auto& field :
         std::span(invocation->fields).subspan(invocation->layout.program + 1)) {
        text += " " + field.text;
    }
    return replace_all(text, "\n", " ");
}

std::span<const shell::SourceChar> JobValue::path() const {
    return has_outer_quotes(text) ? std::span(chars).subspan(1, chars.size() - 2)
                                  : std::span(chars);
}

Strings JobValue::variables() const {
    Strings names;
    const shell::VariableUse* last = nullptr;
    for (const shell::SourceChar& character : chars) {
        std::vector<shell::SourceRange> ranges;
        for (const shell::VariableUse* use = character.use == last ? nullptr : character.use;
             use != nullptr; use = use->inner) {
            ranges.push_back(use->range);
        }
        last = character.use;
        if (character.c == shell::unknown_text) {
            ranges.push_back(character.range);
        }
        for (const auto& [source, begin, end, quote] : ranges) {
            if (source != nullptr) {
                names.push_back(
                    first_capture(R"(^\$[{(]?(\w+))", source->text.substr(begin, end - begin)));
            }
        }
    }
    return names;
}

std::string JobValue::label() const {
    if (kind == ValueKind::config) {
        return fmt::format("{} in {}", name, file);
    }
    if (!name.empty() && (kind == ValueKind::variable || !command->is_utility())) {
        return name;
    }
    return command != nullptr ? fmt::format("a path of '{}'", base_name(command->program()))
                              : "a path";
}

void edit_value(const JobValue& value, Span part, std::string_view text, JobParts& job) {
    if (value.is_in_file()) {
        if (!value.offset) {
            fail("its value is written with escapes");
        }
        job.files[value.file].replace(*value.offset + part.begin, part.end - part.begin, text);
        return;
    }
    shell::Editor editor;
    const std::span<const shell::SourceChar> chars(value.chars);
    if (part.begin == part.end) {
        editor.insert_after_part(chars.first(part.end), text);
    } else {
        editor.replace_part(chars.subspan(part.begin, part.end - part.begin), text);
    }
    editor.apply(job.processes[value.process]);
}

bool is_listed_setting(std::string_view name, std::string_view names) {
    return std::ranges::any_of(split(names, " "), [&](const std::string& one) {
        return ("." + normalize_name(name)).ends_with("." + normalize_name(one));
    });
}

SettingRole classify_for_trainer(const Trainer* trainer, std::string_view name, bool is_variable) {
    if (trainer != nullptr && !is_variable) {
        if (is_listed_setting(name, trainer->output_settings)) {
            return SettingRole::output;
        }
        if (is_listed_setting(name, trainer->input_settings)) {
            return SettingRole::input;
        }
    }
    return classify_setting(name, is_variable);
}

} // namespace ztune::isolation
