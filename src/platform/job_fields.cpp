#include "platform/job_fields.hpp"

#include "util/error.hpp"

namespace ztune {

Strings string_list_at(const Json& parent, std::string_view key, std::string_view owner) {
    const Json& list = parent[key];
    if (!(list.is_array() || list.is_null()) ||
        std::ranges::any_of(list.items(), &Json::is_container)) {
        fail("the {} must be a list of words",
             owner.empty() ? fmt::format("job's {}", key) : fmt::format("{} of {}", key, owner));
    }
    return list.texts();
}

void set_or_erase(Json& parent, std::string_view key, Json value) {
    if (value.items().empty() && value.members().empty()) {
        parent.erase(key);
    } else {
        parent.member(key) = std::move(value);
    }
}

std::vector<ProcessSpec::EnvVar> read_job_env(const Json& job) {
    std::vector<ProcessSpec::EnvVar> env;
    for (const auto& [name, value] : job["env"].members()) {
        env.push_back({name, value.text(), value.is_null() || value == Json(false)});
    }
    return env;
}

void write_job_env(const std::vector<ProcessSpec::EnvVar>& env, Json& job) {
    for (const ProcessSpec::EnvVar& variable : env) {
        job.member("env").member(variable.name) =
            variable.removed ? Json(false) : Json(variable.text);
    }
}

Strings interpreter_words(std::string_view shebang) {
    Strings words = split(shebang, " \t");
    if (words.size() > 1 && base_name(words[0]) == "env") {
        words.erase(words.begin(), words.begin() + (words[1] == "-S" ? 2 : 1));
    }
    return words;
}

} // namespace ztune
