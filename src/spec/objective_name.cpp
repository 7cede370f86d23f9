#include "spec/objective_name.hpp"

#include "spec/pattern.hpp"

namespace ztune {
namespace {

std::string name_in_regex(const std::string& regex) {
    const CompiledPattern pattern = compile_pattern(regex);
    if (!pattern.context.label.empty()) {
        return pattern.context.label;
    }
    if (!pattern.unit) {
        return pattern.context.word.size() > 1 ? pattern.context.word : "";
    }
    if (pattern.unit->is_rate()) {
        return "throughput";
    }
    return pattern.unit->measure == Unit::time ? "time" : "size";
}

/// The name of the script that the hook runs, such as `score` for `python3 tools/score.py`.
std::string name_of_script(const Hook& hook) {
    for (const std::string& word : hook.argv) {
        const std::filesystem::path path(word);
        if (path.has_extension() && is_identifier(path.extension().string().substr(1)) &&
            is_identifier(replace_all(path.stem().string(), "-", "_")) && !contains(word, " ")) {
            return path.stem();
        }
    }
    return "";
}

/// It is empty if the spec gives no hint.
std::string name_of_reading(const Objective& objective) {
    if (objective.duration) {
        return "run time";
    }
    if (objective.exec) {
        return name_of_script(*objective.exec);
    }
    return objective.pattern && !objective.pattern->regex.empty()
               ? name_in_regex(objective.pattern->regex)
               : "";
}

} // namespace

std::string default_objective_name(const Objective& objective) {
    constexpr std::size_t longest = 60;
    const std::string reading = name_of_reading(objective);
    const std::string expression = join(split(objective.value.text(), " \t\r\n"), " ");
    if (expression == "reading") {
        return reading.empty() ? "value" : reading;
    }
    std::string name;
    for (std::size_t at = 0; at < expression.size();) {
        std::size_t end = at + 1;
        while (is_name_char(expression[at]) && is_name_char(expression[end])) {
            ++end;
        }
        const std::string word = expression.substr(at, end - at);
        name += word == "reading" && !reading.empty() ? reading : word;
        at = end;
    }
    return name.size() <= longest ? name : "value";
}

} // namespace ztune
