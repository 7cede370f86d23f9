#include "patch/command_line.hpp"

#include "patch/shell/source_text.hpp"

#include <map>

namespace ztune {
namespace {

using KnownEnv = std::map<std::string, std::string>;

/// Expands `$(NAME)` and `$$` as Kubernetes would. References to unknown variables stay as written.
std::string expand_env_refs(const ProcessSpec& process, std::string_view text,
                            const KnownEnv& known) {
    std::string out;
    while (!text.empty()) {
        std::size_t used = 1;
        const std::size_t close = text.starts_with("$(") ? text.find(')') : std::string::npos;
        const auto variable = process.expands_dollars && close != std::string::npos
                                  ? known.find(std::string(text.substr(2, close - 2)))
                                  : known.end();
        if (variable != known.end()) {
            out += variable->second;
            used = close + 1;
        } else {
            out += text[0];
            used = process.expands_dollars && text.starts_with("$$") ? 2 : 1;
        }
        text.remove_prefix(used);
    }
    return out;
}

} // namespace

std::string as_shell_text(const ProcessSpec& process, const Strings& variables) {
    KnownEnv known;
    Strings words;
    std::string lines;
    for (const ProcessSpec::EnvVar& variable : process.env) {
        const bool wanted = has(variables, variable.name) && is_identifier(variable.name);
        if (variable.removed) {
            lines += wanted ? "unset " + variable.name + "\n" : "";
        } else if (variable.text) {
            const std::string value = expand_env_refs(process, *variable.text, known);
            known[variable.name] = value;
            if (wanted) {
                words.push_back(variable.name + "=" + quoted(value, shell::Quote::bare));
            }
        }
    }
    if (process.is_script) {
        return lines + (words.empty() ? "" : "export " + join(words, " ") + "\n") +
               std::string(trim(process.command.at(0))) + "\n";
    }
    for (const Strings& list : {process.command, process.args}) {
        for (const std::string& word : list) {
            words.push_back(quoted(expand_env_refs(process, word, known), shell::Quote::bare));
        }
    }
    return lines + join(words, " ") + "\n";
}

} // namespace ztune
