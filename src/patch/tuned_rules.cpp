#include "patch/tuned_rules.hpp"

#include "patch/shell/command_layout.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

using Templates = std::vector<Template>;

std::string template_text(const Template& value) {
    return !value.names().empty() ? value.canonical_form().text() : value.evaluate({}).text();
}

class RuleFilter {
public:
    RuleFilter(const Strings& tuned, Strings& dropped) : tuned_(&tuned), dropped_(&dropped) {}

    /// Returns whether a rule that uses these names is dropped, and if so records the rule.
    bool drops(const Strings& names, std::string rule) {
        const auto is_tuned = [&](const std::string& name) { return has(*tuned_, name); };
        const auto is_per_trial = [](const std::string& name) {
            return name.starts_with("trial.");
        };
        if (std::ranges::any_of(names, is_tuned) && std::ranges::none_of(names, is_per_trial)) {
            return false;
        }
        dropped_->push_back(std::move(rule));
        return true;
    }

    bool drops(const std::string& key, const Templates& values) {
        Strings names;
        Strings words{key};
        for (const Template& value : values) {
            std::ranges::copy(value.names(), std::back_inserter(names));
            words.push_back(template_text(value));
        }
        return drops(names, join(words, " "));
    }

private:
    const Strings* tuned_;
    Strings* dropped_;
};

/// Groups each option with its values, so that they are kept or dropped together.
std::vector<Templates> group_by_option(const Templates& words) {
    std::vector<Templates> groups;
    bool open = false;
    for (const Template& word : words) {
        const std::string text = template_text(word);
        const bool has_value = !text.starts_with("${{") && contains(text, "=");
        const bool may_be_option = contains(text, "'--") || contains(text, "\"--");
        if (!open || shell::is_option(text) || has_value || may_be_option) {
            groups.emplace_back();
            open = shell::is_option(text) && !has_value;
        }
        groups.back().push_back(word);
    }
    return groups;
}

void filter_command_rules(CommandRules& rules, RuleFilter& filter) {
    std::erase_if(rules.set, [&](const OptionRule& rule) {
        return filter.drops("command.set " + rule.option + ":", rule.values);
    });
    std::erase_if(rules.launcher, [&](const OptionRule& rule) {
        return filter.drops("command.launcher " + rule.option + ":", rule.values);
    });
    std::erase_if(rules.remove, [&](const std::string& option) {
        return filter.drops(Strings{}, "command.remove " + option);
    });
    Templates kept;
    for (const Templates& group : group_by_option(rules.append)) {
        if (!filter.drops("command.append", group)) {
            kept.insert(kept.end(), group.begin(), group.end());
        }
    }
    rules.append = kept;
}

} // namespace

TunedRules select_tuned_rules(const Patch& patch, const Strings& tuned) {
    TunedRules result{patch, {}};
    RuleFilter filter(tuned, result.dropped);
    std::erase_if(result.patch.fields.members(), [&](const Json::Member& field) {
        return filter.drops(template_names(field.value),
                            fmt::format("fields {}: {}", field.key, field.value.dump()));
    });
    std::erase_if(result.patch.env, [&](const auto& rule) {
        return filter.drops("env " + rule.first + ":", {rule.second});
    });
    for (CommandRules& rules : result.patch.command) {
        filter_command_rules(rules, filter);
    }
    std::erase_if(result.patch.command, [](const CommandRules& rules) {
        return rules.set.empty() && rules.launcher.empty() && rules.append.empty();
    });
    return result;
}

} // namespace ztune
