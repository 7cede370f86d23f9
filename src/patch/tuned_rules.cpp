#include "patch/tuned_rules.hpp"

#include "patch/shell/programs.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

using Templates = std::vector<Template>;

std::string spelled(const Template& value) {
    return !value.names().empty() ? value.meaning().text() : value.evaluate({}).text();
}

class Sieve {
public:
    Sieve(const Strings& tuned, Strings& left_out) : tuned_(&tuned), left_out_(&left_out) {}

    /// Notes the rule if it goes.
    bool drops(const Strings& names, std::string rule) {
        const auto is_tuned = [&](const std::string& name) { return has(*tuned_, name); };
        const auto is_a_trials = [](const std::string& name) { return name.starts_with("trial."); };
        if (std::ranges::any_of(names, is_tuned) && std::ranges::none_of(names, is_a_trials)) {
            return false;
        }
        left_out_->push_back(std::move(rule));
        return true;
    }

    bool drops(const std::string& key, const Templates& values) {
        Strings names;
        Strings words{key};
        for (const Template& value : values) {
            std::ranges::copy(value.names(), std::back_inserter(names));
            words.push_back(spelled(value));
        }
        return drops(names, join(words, " "));
    }

private:
    const Strings* tuned_;
    Strings* left_out_;
};

/// An option stays or goes with its values.
std::vector<Templates> in_groups(const Templates& words) {
    std::vector<Templates> groups;
    bool open = false;
    for (const Template& word : words) {
        const std::string text = spelled(word);
        const bool whole = !text.starts_with("${{") && contains(text, "=");
        const bool may_be_option = contains(text, "'--") || contains(text, "\"--");
        if (!open || shell::is_option(text) || whole || may_be_option) {
            groups.emplace_back();
            open = shell::is_option(text) && !whole;
        }
        groups.back().push_back(word);
    }
    return groups;
}

void sift(CommandRules& rules, Sieve& sieve) {
    std::erase_if(rules.set, [&](const OptionRule& rule) {
        return sieve.drops("command.set " + rule.option + ":", rule.values);
    });
    std::erase_if(rules.launcher, [&](const OptionRule& rule) {
        return sieve.drops("command.launcher " + rule.option + ":", rule.values);
    });
    std::erase_if(rules.remove, [&](const std::string& option) {
        return sieve.drops(Strings{}, "command.remove " + option);
    });
    Templates kept;
    for (const Templates& group : in_groups(rules.append)) {
        if (!sieve.drops("command.append", group)) {
            kept.insert(kept.end(), group.begin(), group.end());
        }
    }
    rules.append = kept;
}

} // namespace

TunedRules tuned_rules(const Patch& patch, const Strings& tuned) {
    TunedRules result{patch, {}};
    Sieve sieve(tuned, result.left_out);
    std::erase_if(result.patch.fields.members(), [&](const Json::Member& field) {
        return sieve.drops(template_names(field.value),
                           fmt::format("fields {}: {}", field.key, field.value.dump()));
    });
    std::erase_if(result.patch.env, [&](const auto& rule) {
        return sieve.drops("env " + rule.first + ":", {rule.second});
    });
    for (CommandRules& rules : result.patch.command) {
        sift(rules, sieve);
    }
    std::erase_if(result.patch.command, [](const CommandRules& rules) {
        return rules.set.empty() && rules.launcher.empty() && rules.append.empty();
    });
    return result;
}

} // namespace ztune
