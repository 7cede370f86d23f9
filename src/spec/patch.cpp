#include "spec/names.hpp"
#include "spec/readers.hpp"
#include "util/files.hpp"

namespace ztune {
namespace {

std::string to_option(const Yaml& node) {
    std::string option = to_text(node);
    if (option.find_first_not_of('-') == std::string::npos || contains_any(option, "= \t\n")) {
        fail("'{}' is not an option; write it as --name, -n or name, with no value", option);
    }
    return option;
}

std::vector<OptionRule> read_option_rules(const SpecSection& section, std::string_view key,
                                          const Spec& spec) {
    std::vector<OptionRule> rules;
    section.for_each_entry(key, [&](const Yaml::Entry& entry) {
        OptionRule rule{to_option(entry.key), {}, entry.value.is_list()};
        for (const Yaml& item : rule.is_list ? entry.value.items : std::vector{entry.value}) {
            rule.values.push_back(to_template(item, spec));
        }
        rules.push_back(std::move(rule));
    });
    return rules;
}

CommandRules read_command_rules(const Yaml& node, Diagnostics& diagnostics, const Spec& spec) {
    const SpecSection section(node, "patch.command",
                              {"set", "launcher", "remove", "append", "program"}, diagnostics);
    CommandRules rules;
    section.read_text("program", rules.program);
    rules.set = read_option_rules(section, "set", spec);
    rules.launcher = read_option_rules(section, "launcher", spec);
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
            diagnostics.catch_errors(item, section.path("append"),
                                     [&] { rules.append.push_back(to_template(item, spec)); });
        }
    });
    return rules;
}

Json to_field(const Yaml& node, const Spec& spec) {
    if (node.is_list()) {
        return map_to_json(node.items, [&](const Yaml& item) { return to_field(item, spec); });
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

FileRule to_file_rule(const Yaml::Entry& entry, const fs::path& folder) {
    constexpr std::size_t longest = 100;
    FileRule rule{to_text(entry.key), "", resolve_path(folder, to_text(entry.value))};
    if (rule.name.size() > longest || join(split(rule.name, "."), ".") != rule.name ||
        !std::ranges::all_of(split(rule.name, "."), is_identifier) || rule.name.empty()) {
        fail("a file's name has letters, digits, _ and dots, as in ${{{{ files.ds_config }}}}");
    }
    if (trim(entry.value.text).empty() || contains(entry.value.text, "\n")) {
        fail("expected the path of a template file");
    }
    fs::path plain = rule.source.filename();
    if (in_word_list(lower(plain.extension().string()), ".in .j2 .tmpl .tpl .template")) {
        plain = plain.stem();
    }
    const std::string extension = plain.extension().string();
    const bool fits = extension.size() > 1 && is_identifier(extension.substr(1));
    rule.file_name = rule.name + (fits && !rule.name.ends_with(extension) ? extension : "");
    return rule;
}

} // namespace

Hook to_hook(const Yaml& node, const fs::path& folder) {
    Hook hook{{}, folder};
    for (const Yaml& item : to_list(node)) {
        if (contains(hook.argv.emplace_back(to_text(item)), "${{")) {
            fail("a hook's arguments take no templates; the hook gets the trial and its parameters "
                 "as JSON on stdin");
        }
    }
    if (hook.argv.empty() || trim(hook.argv[0]).empty() ||
        (!node.is_list() && contains(hook.argv[0], " "))) {
        fail("expected a program and its arguments as a list, such as [python3, hook.py]");
    }
    return hook;
}

Expression to_expression(const Yaml& node) {
    const std::string text(trim(to_text(node)));
    const bool wrapped = text.starts_with("${{") && text.ends_with("}}");
    return Expression::parse(wrapped ? text.substr(3, text.size() - 5) : text);
}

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

void read_file_rules(const SpecSection& top, const fs::path& folder, Spec& spec) {
    const Yaml* const patch = top.find("patch");
    Diagnostics reported_later("");
    const Yaml* const files = patch != nullptr
                                  ? SpecSection(*patch, "", {"files"}, reported_later).find("files")
                                  : nullptr;
    if (files == nullptr) {
        return;
    }
    for (const Yaml::Entry& entry : files->entries) {
        top.diagnostics().catch_errors(entry.key, "patch.files." + entry.key.text, [&] {
            FileRule rule = to_file_rule(entry, folder);
            if (std::ranges::count(spec.patch.files, rule.file_name, &FileRule::file_name) > 0) {
                fail("another entry also creates the file {}; rename one of them", rule.file_name);
            }
            spec.patch.files.push_back(std::move(rule));
        });
    }
}

void read_patch(const SpecSection& top, const fs::path& folder, Spec& spec) {
    top.read("patch", [&](const Yaml& node) {
        const SpecSection patch(node, "patch", {"env", "command", "fields", "files", "exec"},
                                top.diagnostics());

        patch.for_each_entry("files", [](const Yaml::Entry& /*read before*/) {});
        patch.read("exec", [&](const Yaml& words) { spec.patch.exec = to_hook(words, folder); });
        patch.for_each_entry("env", [&](const Yaml::Entry& entry) {
            if (!spec.traits.gpu_pool.empty() && entry.key.text == PlatformTraits::gpus_variable) {
                fail("{}.gpus sets this variable; keep one of the two", spec.traits.section);
            }
            spec.patch.env.emplace_back(to_variable_name(entry.key),
                                        to_template(entry.value, spec));
        });
        patch.read("command", [&](const Yaml& blocks) {
            for (const Yaml& block : to_list(blocks)) {
                CommandRules rules = read_command_rules(block, top.diagnostics(), spec);
                if (!rules.set.empty() || !rules.launcher.empty() || !rules.remove.empty() ||
                    !rules.append.empty()) {
                    spec.patch.command.push_back(std::move(rules));
                }
            }
        });
        patch.for_each_entry("fields", [&](const Yaml::Entry& entry) {
            if (pointer_tokens(to_text(entry.key)).empty()) {
                fail("the pointer is empty");
            }
            spec.patch.fields.member(entry.key.text) = to_field(entry.value, spec);
        });
        if (!spec.traits.accepts_files && !spec.patch.files.empty()) {
            patch.add_error(
                "files",
                fmt::format(
                    "patch.files cannot work with {}, whose jobs cannot be sent files; pass the "
                    "values with patch.env or patch.command, and let the job write its file",
                    spec.traits.section));
        }
        if (spec.traits.job_is_in_spec && !spec.patch.fields.members().empty()) {
            patch.add_error("fields", fmt::format("patch.fields edits a manifest, and {} has none; "
                                                  "use patch.env or patch.command",
                                                  spec.traits.section));
        }
    });
}

} // namespace ztune
