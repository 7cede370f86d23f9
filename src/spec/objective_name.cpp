#include "spec/objective_name.hpp"

#include "spec/pattern.hpp"

namespace ztune {
namespace {

std::string name_in_regex(const std::string& regex) {
    const Pattern pattern = compile_pattern(regex);
    if (!pattern.place.label.empty()) {
        return pattern.place.label;
    }
    if (!pattern.unit) {
        return pattern.place.word.size() > 1 ? pattern.place.word : "";
    }
    if (pattern.unit->is_rate()) {
        return "throughput";
    }
    return pattern.unit->measure == Unit::time ? "time" : "size";
}

/// The name of the script that the hook runs, such as `score` for `python3 tools/score.py`.
std::string name_of_script(const Hook& hook) {
    for (const std::string& word : hook.words) {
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
    return objective.reading && !objective.reading->regex.empty()
               ? name_in_regex(objective.reading->regex)
               : "";
}

} // namespace

std::string default_name(const Objective& objective) {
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
