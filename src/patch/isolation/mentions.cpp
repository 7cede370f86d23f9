#include "patch/isolation/mentions.hpp"

#include "patch/shell/editor.hpp"
#include "util/error.hpp"
#include "util/matching.hpp"

namespace ztune::isolation {

bool Command::is_in_background() const {
    return std::ranges::any_of(invocation->path,
                               [](const shell::Frame& frame) { return frame.node->background; });
}

std::string Command::line() const {
    std::string text(base_name(program()));
    for (const auto& field :
         std::span(invocation->fields).subspan(invocation->layout.program + 1)) {
        text += " " + field.text;
    }
    return replace_all(text, "\n", " ");
}

std::span<const shell::Cell> Mention::path() const {
    const bool is_quoted = text.size() > 1 && is_any(text[0], "'\"") && text.back() == text[0];
    return is_quoted ? std::span(cells).subspan(1, cells.size() - 2) : std::span(cells);
}

Strings Mention::variables() const {
    Strings names;
    const shell::Use* last = nullptr;
    for (const shell::Cell& cell : cells) {
        std::vector<shell::Place> places;
        for (const shell::Use* use = cell.use == last ? nullptr : cell.use; use != nullptr;
             use = use->inner) {
            places.push_back(use->place);
        }
        last = cell.use;
        if (cell.c == shell::unknown_text) {
            places.push_back(cell.place);
        }
        for (const auto& [source, begin, end, quote] : places) {
            if (source != nullptr) {
                names.push_back(
                    captured(R"(^\$[{(]?(\w+))", source->text.substr(begin, end - begin)));
            }
        }
    }
    return names;
}

std::string Mention::label() const {
    if (kind == Kind::config) {
        return fmt::format("{} in {}", name, file);
    }
    if (!name.empty() && (kind == Kind::variable || !command->is_utility())) {
        return name;
    }
    return command != nullptr ? fmt::format("a path of '{}'", base_name(command->program()))
                              : "a path";
}

void edit_mention(const Mention& mention, Span part, std::string_view text, Job& job) {
    if (mention.is_in_file()) {
        if (!mention.offset) {
            fail("its value is written with escapes");
        }
        job.files[mention.file].replace(*mention.offset + part.begin, part.end - part.begin, text);
        return;
    }
    shell::Editor editor;
    const std::span<const shell::Cell> cells(mention.cells);
    if (part.begin == part.end) {
        editor.insert_after_part(cells.first(part.end), text);
    } else {
        editor.replace_part(cells.subspan(part.begin, part.end - part.begin), text);
    }
    editor.apply(job.slots[mention.slot]);
}

bool is_listed_setting(std::string_view name, std::string_view names) {
    return std::ranges::any_of(split(names, " "), [&](const std::string& one) {
        return ("." + plain_name(name)).ends_with("." + plain_name(one));
    });
}

Role role_for(const Trainer* trainer, std::string_view name, bool is_variable) {
    if (trainer != nullptr && !is_variable) {
        if (is_listed_setting(name, trainer->writes)) {
            return Role::output;
        }
        if (is_listed_setting(name, trainer->reads)) {
            return Role::input;
        }
    }
    return role_of(name, is_variable);
}

} // namespace ztune::isolation
