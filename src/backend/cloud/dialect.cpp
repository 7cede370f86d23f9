#include "backend/cloud/dialect.hpp"

#include "util/log.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud {
namespace {

void make_text(Json& json) {
    std::ranges::for_each(json.items(), make_text);
    std::ranges::for_each(json.members(), make_text, &Json::Member::value);
    if (!is_nested(json) && !json.is_null()) {
        json = Json(json.text());
    }
}

} // namespace

std::unique_ptr<Dialect> dialect_of(Kind kind) {
    if (kind == Kind::vertex) {
        return vertex_dialect();
    }
    return kind == Kind::azureml ? azureml_dialect() : sagemaker_dialect();
}

bool holds_text(std::string_view key) {
    return listed(key, "command args env labels replicaCount environmentVariables "
                       "environment_variables inputs tags name displayName display_name "
                       "experimentName experiment_name description HyperParameters Environment "
                       "ContainerEntrypoint ContainerArguments Tags");
}

void mend_types(Json& job, std::string_view numbers) {
    for (Json& item : job.items()) {
        mend_types(item, numbers);
    }
    for (auto& [key, value] : job.members()) {
        if (holds_text(key)) {
            make_text(value);
        } else if (listed(key, numbers) && !value.is_null()) {
            const auto number = parse_decimal(trim(value.text()));
            const auto whole = number ? whole_number(*number) : std::nullopt;
            if (!whole) {
                fail("{} must be a whole number, not {}", key, excerpt(value.dump(), 40));
            }
            value = *whole;
        } else {
            mend_types(value, numbers);
        }
    }
}

std::string camel_case(std::string key) {
    for (std::size_t at = 0; (at = key.find('_')) != std::string::npos;) {
        key.replace(at, 2, upper(key.substr(at + 1, 1)));
    }
    return key;
}

Json only(const Json& object, std::string_view keys) {
    doubt_keys(object, keys);
    Json kept = Json::object();
    for (const auto& [key, value] : object.members()) {
        if (listed(key, keys) && !value.is_null()) {
            kept.member(key) = value;
        }
    }
    return kept;
}

void doubt_keys(const Json& object, std::string_view keys) {
    // What the services add.
    constexpr std::string_view known = "id name type state status error componentId";
    for (const auto& [key, value] : object.members()) {
        if (const auto near = nearest(key, split(keys, " "));
            near && !listed(key, keys) && !listed(key, known)) {
            log_warning(fmt::format("the base job's '{}' is not known, and trials do not get it; "
                                    "did you mean '{}'?",
                                    excerpt(key, 60), *near));
        }
    }
}

void check_keys(const Json& object, std::string_view keys, std::string_view where) {
    for (const auto& [key, value] : object.members()) {
        if (!listed(key, keys)) {
            fail("{} has no field '{}'{}", where, excerpt(key, 60),
                 suggestion(key, split(keys, " ")));
        }
    }
}

void drop_own_labels(Json& parent, std::string_view key) {
    Json labels = parent[key];
    for (const std::string_view own : {study_label, trial_label, job_label, origin_label}) {
        labels.erase(own);
    }
    set_or_drop(parent, key, std::move(labels));
}

std::vector<Slot::Variable> variables_at(const Json& parent, std::string_view key) {
    const Json& map = parent[key];
    if (!(map.is_object() || map.is_null()) ||
        std::ranges::any_of(map.members(), is_nested, &Json::Member::value)) {
        fail("the job's {} must be a map from names to texts", key);
    }
    std::vector<Slot::Variable> variables;
    for (const auto& [name, value] : map.members()) {
        variables.push_back({name, value.text(), false});
    }
    return variables;
}

Json as_map(const std::vector<Slot::Variable>& variables) {
    Json map = Json::object();
    for (const Slot::Variable& variable : variables) {
        if (!variable.removed) {
            map.member(variable.name) = variable.text.value_or("");
        }
    }
    return map;
}

} // namespace ztune::cloud
