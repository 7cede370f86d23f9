// The format of a Vertex AI CustomJob.
#include "patch/shell/source_text.hpp"
#include "platform/cloud/job_schema.hpp"
#include "platform/cloud/vertex/vertex.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud {
namespace {

constexpr std::string_view pools_pointer = "/jobSpec/workerPoolSpecs";
constexpr std::string_view timeout_pointer = "/jobSpec/scheduling/timeout";
constexpr std::size_t max_variables = 100;

/// gcloud's config files may spell `workerPoolSpecs` as `worker_pool_specs`.
void use_camel_case(Json& json) {
    std::ranges::for_each(json.items(), use_camel_case);
    for (auto& [key, value] : json.members()) {
        key = camel_case(key);
        if (key != "labels") {
            use_camel_case(value);
        }
    }
}

/// Returns the index of each worker pool that runs a program, with a pointer to the program's spec.
std::vector<std::pair<std::size_t, std::string>> find_programs(const Json& job) {
    std::vector<std::pair<std::size_t, std::string>> found;
    for (std::size_t i = 0; i < job.at(pools_pointer).items().size(); ++i) {
        for (const char* key : {"containerSpec", "pythonPackageSpec"}) {
            if (job.at(pools_pointer).items()[i][key].is_object()) {
                found.emplace_back(i, fmt::format("{}/{}/{}", pools_pointer, i, key));
            }
        }
    }
    if (found.empty()) {
        fail("the job has no containerSpec or pythonPackageSpec under jobSpec.workerPoolSpecs");
    }
    return found;
}

Strings program_command(const Json& program) {
    return program.has("pythonModule") ? Strings{"python3", "-m", program["pythonModule"].text()}
                                       : string_list_at(program, "command");
}

/// Returns a command prefix with which a shell or Python prints `start_marker_line` and then runs
/// the rest of the command. The prefix is empty for any other program.
Strings start_marker_command(const std::string& program) {
    if (in_word_list(base_name(program), "sh bash dash zsh")) {
        return {program, "-c", fmt::format(R"(echo '{}'; exec "$@")", start_marker_line), program};
    }
    if (matches(R"(\Apython[\d.]*\z)", base_name(program))) {
        return {program, "-c",
                fmt::format(
                    R"(import os, sys; os.write(1, b'{}\n'); os.execvp(sys.argv[1], sys.argv[1:]))",
                    start_marker_line)};
    }
    return {};
}

/// Escapes `$(NAME)`, which the service would otherwise expand in a variable's value.
std::string escape_variable_refs(std::string_view text) {
    std::string escaped;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::size_t after = text[at] == '$' ? text.find_first_not_of('$', at) : text.size();
        escaped.append(after < text.size() && text[after] == '(' ? 2 : 1, text[at]);
    }
    return escaped;
}

Json make_env_list(const ProcessSpec& process, const Json& before) {
    Json env = Json::array();
    for (std::size_t i = 0; i < process.env.size(); ++i) {
        const std::string text = process.env[i].text.value_or("");
        const std::string old = i < before.items().size() ? before.items()[i]["value"].text() : "";
        // A `$(NAME)` that the job's author wrote, even around a template, is meant to be expanded.
        const bool keep_refs =
            text == old || (contains(old, "$(") && has(old, shell::placeholder_start));
        if (!process.env[i].removed) {
            env.push(Json::object({{"name", process.env[i].name},
                                   {"value", keep_refs ? text : escape_variable_refs(text)}}));
        }
    }
    return env;
}

class VertexSchema : public JobSchema {
public:
    [[nodiscard]] std::string resource_name(const Json& description) const override {
        return description["name"].text();
    }

    [[nodiscard]] std::string display_name(const Json& description) const override {
        return description["displayName"].text();
    }

    [[nodiscard]] Json to_create_request(const Json& description,
                                         const Json& /*location*/) const override {
        Json normalized = description;
        use_camel_case(normalized);
        Json job = normalized.has("workerPoolSpecs")
                       ? Json::object({{"jobSpec", normalized}})
                       : select_keys(normalized, "jobSpec labels encryptionSpec");
        if (!job["jobSpec"].is_object()) {
            fail("it is not a CustomJob, as it has no jobSpec; save what 'gcloud ai custom-jobs "
                 "describe' prints, or for a job of AI Platform see ztune-backends(7)");
        }
        // gcloud accepts a single pool in place of a list.
        if (job.at(pools_pointer).is_object()) {
            job.ensure(pools_pointer) = Json::array({job.at(pools_pointer)});
        }
        job.erase_at("/jobSpec/experimentRun");
        drop_ztune_labels(job, "labels");
        return job;
    }

    Strings make_trial_safe(Json& job) const override {
        job.ensure("/jobSpec/scheduling/disableRetries") = true;
        return {};
    }

    [[nodiscard]] std::vector<SharedField> shared_fields(const Json& /*job*/) const override {
        return {{"/jobSpec/baseOutputDirectory/outputUriPrefix", "baseOutputDirectory"}};
    }

    [[nodiscard]] Strings shared_mounts(const Json& /*job*/) const override {
        return {"/gcs/*", "/mnt/nfs/*"};
    }

    [[nodiscard]] std::vector<ProcessSpec> processes(const Json& job) const override {
        std::vector<ProcessSpec> specs;
        for (const auto& [pool, pointer] : find_programs(job)) {
            const Json& program = job.at(pointer);
            ProcessSpec& process = specs.emplace_back();
            process.role = fmt::format("workerpool{}", pool);
            process.label = fmt::format("worker pool {}", pool);
            process.is_main = !contains(program["imageUri"].text(), "/reductionserver");
            process.command = program_command(program);
            process.args = string_list_at(program, "args");
            if (!program["env"].is_array() && !program["env"].is_null()) {
                fail("the env of {} must be a list of names and values", process.label);
            }
            for (const Json& entry : program["env"].items()) {
                process.env.push_back({entry["name"].text(), entry["value"].text(), false});
            }
        }
        return specs;
    }

    void set_processes(const std::vector<ProcessSpec>& specs, Json& job) const override {
        auto process = specs.begin();
        for (const auto& [pool, pointer] : find_programs(job)) {
            Json& program = job.ensure(pointer);
            if (!program.has("pythonModule")) {
                set_or_erase(program, "command", process->command);
            } else if (process->command.size() == program_command(program).size()) {
                program.member("pythonModule") = process->command.back();
            } else {
                fail("{} is a pythonPackageSpec, whose interpreter takes no options",
                     process->label);
            }
            set_or_erase(program, "args", process->args);
            set_or_erase(program, "env", make_env_list(*process++, program["env"]));
        }
    }

    void finalize(const std::string& name, Json& job) const override {
        check_keys(job, "displayName jobSpec labels encryptionSpec", "a CustomJob");
        coerce_types(job, "acceleratorCount bootDiskSizeGb");
        job.member("displayName") = name;
        if (const auto seconds = job.at(timeout_pointer).text(); parse_decimal(seconds)) {
            job.ensure(timeout_pointer) = seconds + "s";
        }
        for (const ProcessSpec& process : processes(job)) {
            if (process.env.size() > max_variables) {
                fail("{} has {} variables, and Vertex AI takes {}", process.label,
                     process.env.size(), max_variables);
            }
            for (const ProcessSpec::EnvVar& variable : process.env) {
                if (!is_identifier(variable.name)) {
                    fail("Vertex AI does not accept the variable '{}': a name has only letters, "
                         "digits and _",
                         excerpt(variable.name));
                }
                if (variable.text == "") {
                    fail("Vertex AI does not accept an empty variable, such as {}; set it to null "
                         "to leave it out",
                         variable.name);
                }
            }
        }
    }

    [[nodiscard]] std::optional<Duration> time_limit(const Json& job) const override {
        constexpr std::chrono::days default_limit(7);
        return vertex::parse_time_limit(job).value_or(default_limit);
    }

    void set_time_limit(std::chrono::seconds limit, Json& job) const override {
        job.ensure(timeout_pointer) = fmt::format("{}s", limit.count());
    }

    /// Only a command that starts with a shell or Python proves that the image has that program.
    void add_start_marker(Json& job) const override {
        for (const auto& [pool, pointer] : find_programs(job)) {
            const Strings command = string_list_at(job.at(pointer), "command");
            if (Strings words = command.empty() ? Strings() : start_marker_command(command[0]);
                !words.empty()) {
                words.insert(words.end(), command.begin(), command.end());
                job.ensure(pointer).member("command") = words;
            }
        }
    }
};

} // namespace

std::unique_ptr<JobSchema> make_vertex_schema() {
    return std::make_unique<VertexSchema>();
}

} // namespace ztune::cloud
