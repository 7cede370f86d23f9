// The format of an Azure ML command job.
#include "platform/cloud/azureml/azureml.hpp"
#include "platform/cloud/job_schema.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud {
namespace {

constexpr std::string_view azureml_copied_keys =
    "jobType command codeId environmentId computeId environmentVariables inputs outputs resources "
    "limits distribution identity experimentName description tags queueSettings";

/// The service writes null for every field that is not set.
void drop_nulls(Json& json) {
    std::erase_if(json.members(), [](const Json::Member& item) { return item.value.is_null(); });
    std::ranges::for_each(json.members(), drop_nulls, &Json::Member::value);
}

/// The service substitutes an input's value into the command without quoting it.
void check_stays_one_word(const std::string& command, const std::string& name,
                          const std::string& value) {
    const std::string use = R"(\$\{\{ *inputs\.\Q)" + replace_all(name, "\\", "") + R"(\E *\}\})";
    const bool bare = matches(fmt::format(R"((?<!["']){0}|{0}(?!["']))", use), command);
    if (matches(use, command) && (bare ? !matches(R"(\A[\w@%+=:,./\x{80}-\x{10ffff}-]+\z)", value)
                                       : contains_any(value, "\"'$`\\"))) {
        fail("Azure ML puts the input {} into the command without quoting it, so '{}' would not "
             "stay one word; pass it with patch.command.set or patch.env",
             name, excerpt(value, 60));
    }
}

[[noreturn]] void reject_version_label(const std::string& id) {
    fail("'{}' could give trials different versions; write azureml:NAME:VERSION", excerpt(id));
}

class AzureMlSchema : public JobSchema {
public:
    [[nodiscard]] std::string resource_name(const Json& description) const override {
        return description.has("id") ? description["id"].text()
                                     : description["properties"]["computeId"].text();
    }

    [[nodiscard]] std::string display_name(const Json& description) const override {
        return description["name"].text();
    }

    [[nodiscard]] Json to_create_request(const Json& description,
                                         const Json& location) const override {
        const bool from_cli = !description["properties"].has("jobType");
        const std::string& type =
            (from_cli ? description["type"] : description["properties"]["jobType"]).text();
        if (!type.empty() && lower(type) != "command") {
            fail("it is a {} job, and ztune tunes only command jobs", lower(excerpt(type, 40)));
        }
        Json properties = from_cli ? azureml::properties_from_cli(
                                         description, azureml::workspace_path(location, false))
                                   : select_keys(description["properties"], azureml_copied_keys);
        drop_nulls(properties);
        // The stable API has no other queue setting, and spells a missing tier as `Null`.
        const std::string tier = properties["queueSettings"]["jobTier"].text();
        properties.erase("queueSettings");
        if (!tier.empty() && lower(tier) != "null") {
            properties.ensure("/queueSettings/jobTier") = tier;
        }
        if (!properties.has("command")) {
            fail("it has no command; save what 'az ml job show' prints, or for a job of Batch AI "
                 "see ztune-backends(7)");
        }
        // This output holds the base job's logs.
        properties.erase_at("/outputs/default");
        for (const char* key : {"inputs", "outputs", "environmentVariables"}) {
            set_or_erase(properties, key, properties[key]);
        }
        drop_ztune_labels(properties, "tags");
        return Json::object({{"properties", properties}});
    }

    [[nodiscard]] Json hyperparameters(const Json& job) const override {
        Json settings = Json::object();
        for (const auto& [name, input] : job["properties"]["inputs"].members()) {
            if (input["jobInputType"].text() == "literal") {
                settings.member(child_pointer("/properties/inputs", name) + "/value") =
                    input["value"];
            }
        }
        return settings;
    }

    [[nodiscard]] std::vector<SharedField> shared_fields(const Json& job) const override {
        std::vector<SharedField> fields;
        for (const auto& [key, output] : job["properties"]["outputs"].members()) {
            const std::string pointer = child_pointer("/properties/outputs", key);
            const std::string name = "outputs." + key;
            const std::string& uri = output["uri"].text();
            fields.push_back({pointer + "/assetName", name, FieldUse::publishing});
            fields.push_back({pointer + "/assetVersion", name, FieldUse::publishing});
            if (!contains(uri, "://")) { // This is the id of a registered asset.
                fields.push_back({pointer + "/uri", name, FieldUse::publishing});
            } else if (!matches(R"(\$\{\{ *name *\}\})", uri)) { // The service expands `${{name}}`.
                const bool is_file = output["jobOutputType"].text() == "uri_file";
                fields.push_back(
                    {pointer + "/uri", name, is_file ? FieldUse::file : FieldUse::folder});
            }
        }
        for (const auto& [key, input] : job["properties"]["inputs"].members()) {
            const std::string pointer = child_pointer("/properties/inputs", key);
            if (input["mode"].text() == "ReadWriteMount") {
                fields.push_back(
                    {pointer + "/uri", "inputs." + key, FieldUse::inseparable,
                     fmt::format("the input {} is mounted for writing, so every trial could change "
                                 "the base job's files",
                                 key),
                     fmt::format("If the job writes there, make it an output. Otherwise add this "
                                 "line under patch.fields:\n    {}/mode: ReadOnlyMount",
                                 pointer)});
            }
        }
        return fields;
    }

    [[nodiscard]] std::vector<ProcessSpec> processes(const Json& job) const override {
        const Json& command = job["properties"]["command"];
        if (trim(command.text()).empty()) {
            fail("the job has no /properties/command, which must be a string");
        }
        ProcessSpec process;
        process.label = "the job's command";
        process.is_script = true;
        process.command = {command.text()};
        process.env = env_from_map(job["properties"], "environmentVariables");
        return {process};
    }

    void set_processes(const std::vector<ProcessSpec>& specs, Json& job) const override {
        Json& properties = job.member("properties");
        properties.member("command") = specs.at(0).command.at(0);
        set_or_erase(properties, "environmentVariables", env_to_map(specs.at(0).env));
    }

    void normalize_patched(const BaseJob& base, Json& job) const override {
        for (const std::string key : {"code", "compute", "environment"}) {
            const std::string pointer = "/properties/" + key + "Id";
            if (const std::string id = job.at(pointer).text();
                !id.empty() && job.at(pointer) != base.job.at(pointer)) {
                job.ensure(pointer) = azureml::resource_id(
                    id, azureml::workspace_path(base.location, false), key + "s");
                if (contains(job.at(pointer).text(), "/labels/")) {
                    reject_version_label(id);
                }
            }
        }
        const Json& properties = job["properties"];
        for (const auto& [name, input] : properties["inputs"].members()) {
            if (const std::string& uri = input["uri"].text();
                uri != base.job["properties"]["inputs"][name]["uri"].text() &&
                matches(R"(\A(azureml:|/subscriptions/).*(@|/labels/)\w+\z)", uri)) {
                reject_version_label(uri);
            }
            const Json& value = input.is_object() ? input["value"] : input;
            if (!value.is_null() &&
                value.text() != base.job["properties"]["inputs"][name]["value"].text()) {
                check_stays_one_word(properties["command"].text(), name, value.text());
            }
        }
    }

    void finalize(const std::string& name, Json& job) const override {
        check_keys(job, "properties", "a command job");
        check_keys(job["properties"],
                   "displayName properties services " + std::string(azureml_copied_keys),
                   "a command job's /properties");
        coerce_types(job, "instanceCount processCountPerInstance workerCount parameterServerCount");
        Json& properties = job.member("properties");
        properties.member("displayName") = name;
        if (properties["environmentId"].text().empty()) {
            fail("the job has no environment");
        }
        for (auto& [key, part] : properties.members()) {
            for (auto& [entry_name, entry] : part.members()) {
                if (key == "inputs" && !entry.has("jobInputType")) {
                    const Json value = entry.is_object() ? entry["value"] : entry;
                    entry = Json::object({{"jobInputType", "literal"}, {"value", value}});
                }
            }
        }
    }

    [[nodiscard]] std::optional<Duration> time_limit(const Json& job) const override {
        return azureml::parse_time_limit(job);
    }

    void set_time_limit(std::chrono::seconds limit, Json& job) const override {
        job.ensure("/properties/limits") = Json::object(
            {{"jobLimitsType", "Command"}, {"timeout", fmt::format("PT{}S", limit.count())}});
    }
};

} // namespace

std::unique_ptr<JobSchema> make_azureml_schema() {
    return std::make_unique<AzureMlSchema>();
}

} // namespace ztune::cloud
