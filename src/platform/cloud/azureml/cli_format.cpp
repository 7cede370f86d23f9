// Converts a job from the format that `az ml job show` prints to the format of the REST API.
#include "platform/cloud/azureml/azureml.hpp"
#include "platform/cloud/job_schema.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud::azureml {
namespace {

/// Returns every member except `type`, with its key in camel case.
Json camel_case_keys(const Json& object) {
    Json result = Json::object();
    for (const auto& [key, value] : object.members()) {
        if (key != "type") {
            result.member(camel_case(key)) = value;
        }
    }
    return result;
}

/// Looks `word` up in a list of `from=to` pairs. Returns `word` itself if it is not listed.
std::string translate_word(const std::string& word, std::string_view pairs) {
    const Strings words = split(pairs, " =");
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
        if (words[i] == lower(word)) {
            return words[i + 1];
        }
    }
    return word;
}

/// `type_key` is `jobInputType` or `jobOutputType`.
Json convert_data_entry(const Json& entry, std::string_view type_key,
                        const std::string& workspace) {
    const std::string type = entry["type"].text().empty() ? "uri_folder" : entry["type"].text();
    Json data =
        Json::object({{std::string(type_key), type}, {"description", entry["description"]}});
    if (const std::string& path = entry["path"].text(); !path.empty()) {
        const std::string uri = resource_id(path, workspace, asset_collection(type));
        data.member("uri") = uri;
    }
    if (entry.has("mode")) {
        data.member("mode") =
            translate_word(entry["mode"].text(),
                           "ro_mount=ReadOnlyMount rw_mount=ReadWriteMount download=Download "
                           "upload=Upload direct=Direct eval_mount=EvalMount "
                           "eval_download=EvalDownload");
    }
    return data;
}

void add_inputs_and_outputs(const Json& shown, const std::string& workspace, Json& job) {
    for (const auto& [name, input] : shown["inputs"].members()) {
        const Json& value = input.is_object() ? input["default"] : input;
        job.member("inputs").member(name) =
            input.has("path") ? convert_data_entry(input, "jobInputType", workspace)
                              : Json::object({{"jobInputType", "literal"}, {"value", value}});
    }
    for (const auto& [name, output] : shown["outputs"].members()) {
        if (name != "default") {
            job.member("outputs").member(name) =
                convert_data_entry(output, "jobOutputType", workspace);
        }
    }
}

Json convert_typed_object(const Json& part, std::string_view type_key, std::string_view types) {
    Json result = camel_case_keys(part);
    result.member(type_key) = translate_word(part["type"].text(), types);
    return result;
}

} // namespace

std::string resource_id(const std::string& text, const std::string& workspace,
                        std::string_view collection) {
    constexpr std::string_view prefix = "azureml:";
    if (contains(text, "://")) {
        return text;
    }
    std::string name = text.substr(text.starts_with(prefix) ? prefix.size() : 0);
    if (name.starts_with("/subscriptions/")) {
        return name;
    }
    const bool has_versions = collection != "computes";
    if (!matches(has_versions ? R"(\A[^/:@]+[:@][^/:@]+\z)" : R"(\A[^/:@]+\z)", name) ||
        (collection == "codes" && !text.starts_with(prefix))) {
        fail("{} is not yet among the workspace's {}, and ztune uploads nothing; run the job "
             "once with 'az ml job create', and tune that job",
             text.empty() ? "an asset that the file defines inline" : "'" + excerpt(text, 60) + "'",
             collection);
    }
    return fmt::format("{}/{}/{}", workspace, collection,
                       replace_all(replace_all(name, ":", "/versions/"), "@", "/labels/"));
}

std::string_view asset_collection(std::string_view type) {
    return type.ends_with("_model") ? "models" : "data";
}

Json properties_from_cli(const Json& shown, const std::string& workspace) {
    warn_misspelled_keys(shown,
                         "command code environment compute environment_variables inputs outputs "
                         "resources distribution identity limits experiment_name description tags "
                         "queue_settings");
    Json job = Json::object({{"jobType", "Command"},
                             {"command", shown["command"]},
                             {"environmentVariables", shown["environment_variables"]},
                             {"experimentName", shown["experiment_name"]},
                             {"description", shown["description"]},
                             {"tags", shown["tags"]}});
    for (const std::string key : {"code", "environment", "compute"}) {
        if (!shown[key].is_null() && (key != "compute" || shown[key].text() != "serverless")) {
            job.member(key + "Id") = resource_id(shown[key].text(), workspace, key + "s");
        }
    }
    add_inputs_and_outputs(shown, workspace, job);
    if (shown["resources"].is_object()) {
        job.member("resources") = camel_case_keys(shown["resources"]);
    }
    if (shown["distribution"].is_object()) {
        job.member("distribution") =
            convert_typed_object(shown["distribution"], "distributionType",
                                 "pytorch=PyTorch tensorflow=TensorFlow mpi=Mpi");
    }
    if (shown["identity"].is_object()) {
        job.member("identity") =
            convert_typed_object(shown["identity"], "identityType",
                                 "managed=Managed managed_identity=Managed "
                                 "user_identity=UserIdentity aml_token=AMLToken");
    }
    if (const std::string& tier = shown["queue_settings"]["job_tier"].text(); !tier.empty()) {
        job.ensure("/queueSettings/jobTier") =
            translate_word(tier, "spot=Spot basic=Basic standard=Standard premium=Premium");
    }
    if (const std::string& seconds = shown["limits"]["timeout"].text(); !seconds.empty()) {
        job.member("limits") =
            Json::object({{"jobLimitsType", "Command"}, {"timeout", "PT" + seconds + "S"}});
    }
    return job;
}

} // namespace ztune::cloud::azureml
