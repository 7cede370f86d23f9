#include "spec/names.hpp"
#include "spec/parts.hpp"

namespace ztune {
namespace {

std::string to_option(const Yaml& node) {
    std::string option = to_text(node);
    if (option.find_first_not_of('-') == std::string::npos || contains_any(option, "= \t\n")) {
        fail("'{}' is not an option; write it as --name, -n or name, with no value", option);
    }
    return option;
}

std::vector<OptionRule> read_options(const Section& section, std::string_view key,
                                     const Spec& spec) {
    std::vector<OptionRule> rules;
    section.each(key, [&](const Yaml::Entry& entry) {
        OptionRule rule{to_option(entry.key), {}, entry.value.is_list()};
        for (const Yaml& item : rule.list ? entry.value.items : std::vector{entry.value}) {
            rule.values.push_back(to_template(item, spec));
        }
        rules.push_back(std::move(rule));
    });
    return rules;
}

CommandRules read_command(const Yaml& node, Mistakes& mistakes, const Spec& spec) {
    const Section section(node, "patch.command", {"set", "launcher", "remove", "append", "program"},
                          mistakes);
    CommandRules rules;
    section.read_text("program", rules.program);
    rules.set = read_options(section, "set", spec);
    rules.launcher = read_options(section, "launcher", spec);
    section.read("remove", [&](const Yaml& list) {
        for (const Yaml& item : to_list(list)) {
            rules.remove.push_back(to_option(item));
            if (std::ranges::count(rules.set, item.text, &OptionRule::option) != 0) {
                fail("{} is both set and removed; keep one", item.text);
            }
        }
    });
    section.read("append", [&](const Yaml& list) {
        for (const Yaml& item : to_list(list)) {
            mistakes.attempt(item, section.path("append"),
                             [&] { rules.append.push_back(to_template(item, spec)); });
        }
    });
    return rules;
}

Json to_field(const Yaml& node, const Spec& spec) {
    if (node.is_list()) {
        Json items = Json::array();
        for (const Yaml& item : node.items) {
            items.push(to_field(item, spec));
        }
        return items;
    }
    if (node.is_map()) {
        Json members = Json::object();
        for (const auto& [key, value] : node.entries) {
            members.members().push_back({to_text(key), to_field(value, spec)});
        }
        return members;
    }
    to_template(node, spec);
    return to_value(node).to_json();
}

} // namespace

Template to_template(const Yaml& node, const Spec& spec) {
    const Value value = to_value(node);
    Template result = value.is_text() ? Template::parse(value.text()) : Template(value);
    check_template_names(result.names(), spec);
    return result;
}

std::string to_variable_name(const Yaml& key) {
    std::string name = to_text(key);
    if (!is_identifier(replace_all(replace_all(name, "-", "_"), ".", "_"))) {
        fail("this cannot be the name of an environment variable");
    }
    return name;
}

void read_patch(const Section& top, Spec& spec) {
    top.read("patch", [&](const Yaml& node) {
        const Section patch(node, "patch", {"env", "command", "fields"}, top.mistakes());
        patch.each("env", [&](const Yaml::Entry& entry) {
            spec.patch.env.emplace_back(to_variable_name(entry.key),
                                        to_template(entry.value, spec));
        });
        patch.read("command", [&](const Yaml& blocks) {
            for (const Yaml& block : to_list(blocks)) {
                CommandRules rules = read_command(block, top.mistakes(), spec);
                if (!rules.set.empty() || !rules.launcher.empty() || !rules.remove.empty() ||
                    !rules.append.empty()) {
                    spec.patch.command.push_back(std::move(rules));
                }
            }
        });
        patch.each("fields", [&](const Yaml::Entry& entry) {
            if (pointer_tokens(to_text(entry.key)).empty()) {
                fail("the pointer is empty");
            }
            spec.patch.fields.member(entry.key.text) = to_field(entry.value, spec);
        });
        const auto* const local = std::get_if<LocalSettings>(&spec.job);
        if (local != nullptr && !local->command.is_null() && !spec.patch.fields.members().empty()) {
            patch.complain("fields", "patch.fields edits a manifest, and a local job has none; use "
                                     "patch.env or patch.command");
        }
    });
}

} // namespace ztune
