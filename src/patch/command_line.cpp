#include "patch/command_line.hpp"

#include "patch/shell/source_text.hpp"

#include <map>

namespace ztune {
namespace {

using KnownEnv = std::map<std::string, std::string>;

/// As the platform hands it to the program, but for what comes from elsewhere.
std::string expand_env_refs(const ProcessSpec& slot, std::string_view text, const KnownEnv& known) {
    std::string out;
    while (!text.empty()) {
        std::size_t used = 1;
        const std::size_t close = text.starts_with("$(") ? text.find(')') : std::string::npos;
        const auto variable = slot.expands_dollars && close != std::string::npos
                                  ? known.find(std::string(text.substr(2, close - 2)))
                                  : known.end();
        if (variable != known.end()) {
            out += variable->second;
            used = close + 1;
        } else {
            out += text[0];
            used = slot.expands_dollars && text.starts_with("$$") ? 2 : 1;
        }
        text.remove_prefix(used);
    }
    return out;
}

} // namespace

std::string as_shell_text(const ProcessSpec& slot, const Strings& variables) {
    KnownEnv known;
    Strings set;
    std::string lines;
    for (const ProcessSpec::EnvVar& variable : slot.env) {
        const bool wanted = has(variables, variable.name) && is_identifier(variable.name);
        if (variable.removed) {
            lines += wanted ? "unset " + variable.name + "\n" : "";
        } else if (variable.text) {
            const std::string value = expand_env_refs(slot, *variable.text, known);
            known[variable.name] = value;
            if (wanted) {
                set.push_back(variable.name + "=" + quoted(value, shell::Quote::bare));
            }
        }
    }
    if (slot.is_script) {
        return lines + (set.empty() ? "" : "export " + join(set, " ") + "\n") +
               std::string(trim(slot.command.at(0))) + "\n";
    }
    for (const Strings& words : {slot.command, slot.args}) {
        for (const std::string& word : words) {
            set.push_back(quoted(expand_env_refs(slot, word, known), shell::Quote::bare));
        }
    }
    return lines + join(set, " ") + "\n";
}

} // namespace ztune
