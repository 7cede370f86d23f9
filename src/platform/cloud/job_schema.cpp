#include "platform/cloud/job_schema.hpp"

#include "io/log.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud {
namespace {

void stringify_values(Json& json) {
    std::ranges::for_each(json.items(), stringify_values);
    std::ranges::for_each(json.members(), stringify_values, &Json::Member::value);
    if (!json.is_container() && !json.is_null()) {
        json = Json(json.text());
    }
}

} // namespace

std::unique_ptr<JobSchema> make_schema(Kind kind) {
    if (kind == Kind::vertex) {
        return make_vertex_schema();
    }
    return kind == Kind::azureml ? make_azureml_schema() : make_sagemaker_schema();
}

bool is_string_field(std::string_view key) {
    return in_word_list(key,
                        "command args env labels replicaCount environmentVariables "
                        "environment_variables inputs tags name displayName display_name "
                        "experimentName experiment_name description HyperParameters Environment "
                        "ContainerEntrypoint ContainerArguments Tags");
}

void coerce_types(Json& job, std::string_view numbers) {
    for (Json& item : job.items()) {
        coerce_types(item, numbers);
    }
    for (auto& [key, value] : job.members()) {
        if (is_string_field(key)) {
            stringify_values(value);
        } else if (in_word_list(key, numbers) && !value.is_null()) {
            const auto number = parse_decimal(trim(value.text()));
            const auto integer = number ? exact_integer(*number) : std::nullopt;
            if (!integer) {
                fail("{} must be a whole number, not {}", key, excerpt(value.dump(), 40));
            }
            value = *integer;
        } else {
            coerce_types(value, numbers);
        }
    }
}

std::string camel_case(std::string key) {
    for (std::size_t at = 0; (at = key.find('_')) != std::string::npos;) {
        key.replace(at, 2, upper(key.substr(at + 1, 1)));
    }
    return key;
}

Json select_keys(const Json& object, std::string_view keys) {
    warn_misspelled_keys(object, keys);
    Json kept = Json::object();
    for (const auto& [key, value] : object.members()) {
        if (in_word_list(key, keys) && !value.is_null()) {
            kept.member(key) = value;
        }
    }
    return kept;
}

void warn_misspelled_keys(const Json& object, std::string_view keys) {
    // The services add these keys themselves.
    constexpr std::string_view known = "id name type state status error componentId";
    for (const auto& [key, value] : object.members()) {
        if (const auto match = closest_match(key, split(keys, " "));
            match && !in_word_list(key, keys) && !in_word_list(key, known)) {
            log_warning(fmt::format("the base job's '{}' is not known, and trials do not get it; "
                                    "did you mean '{}'?",
                                    excerpt(key, 60), *match));
        }
    }
}

void check_keys(const Json& object, std::string_view keys, std::string_view where) {
    for (const auto& [key, value] : object.members()) {
        if (!in_word_list(key, keys)) {
            fail("{} has no field '{}'{}", where, excerpt(key, 60),
                 did_you_mean(key, split(keys, " ")));
        }
    }
}

void drop_ztune_labels(Json& parent, std::string_view key) {
    Json labels = parent[key];
    for (const std::string_view label : {study_label, trial_label, job_label, origin_label}) {
        labels.erase(label);
    }
    set_or_erase(parent, key, std::move(labels));
}

std::vector<ProcessSpec::EnvVar> env_from_map(const Json& parent, std::string_view key) {
    const Json& map = parent[key];
    if (!(map.is_object() || map.is_null()) ||
        std::ranges::any_of(map.members(), &Json::is_container, &Json::Member::value)) {
        fail("the job's {} must be a map from names to strings", key);
    }
    std::vector<ProcessSpec::EnvVar> variables;
    for (const auto& [name, value] : map.members()) {
        variables.push_back({name, value.text(), false});
    }
    return variables;
}

Json env_to_map(const std::vector<ProcessSpec::EnvVar>& variables) {
    Json map = Json::object();
    for (const ProcessSpec::EnvVar& variable : variables) {
        if (!variable.removed) {
            map.member(variable.name) = variable.text.value_or("");
        }
    }
    return map;
}

} // namespace ztune::cloud
