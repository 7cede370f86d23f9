#include "platform/cloud/job_logs.hpp"
#include "platform/cloud/platform.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

namespace ztune::cloud {
namespace {

/// Only the end of a longer log is kept.
constexpr std::size_t max_log_size = std::size_t{64} << 20U;

Json description_to_json(const Yaml& node, bool as_text) {
    if (node.is_scalar()) {
        return node.quoted || as_text ? Json(node.text) : Value::parse_scalar(node.text).to_json();
    }
    if (node.is_null()) {
        return {};
    }
    Json json = node.is_map() ? Json::object() : Json::array();
    for (const Yaml& item : node.items) {
        json.push(description_to_json(item, as_text));
    }
    for (const auto& [key, value] : node.entries) {
        json.members().push_back(
            {key.text, description_to_json(value, as_text || is_string_field(key.text))});
    }
    return json;
}

/// Runs a task. Throws `Error` if the user must fix something, and `Unavailable` for other faults.
template <typename T> T run_blocking(Service& service, Task<T> task) {
    try {
        return service.client.scheduler.run(std::move(task));
    } catch (const ApiError& error) {
        if (error.kind == Fault::Kind::rejected || error.kind == Fault::Kind::forbidden) {
            throw Error(error.what());
        }
        throw Unavailable(error.what());
    }
}

/// The base job, fetched from its service by name.
struct RemoteJob {
    explicit RemoteJob(const CloudSettings& settings)
        : id(base_name(trim(settings.name))), location(resolve_location(settings, settings.name)),
          service(open_service(settings, location)) {
        const bool by_number = settings.kind == Kind::vertex;
        if (!matches(by_number ? R"(\A\d{1,30}\z)" : R"(\A[A-Za-z0-9][\w-]{0,254}\z)", id)) {
            fail("{}.name: '{}' is not a job's {}", settings.key(), excerpt(id),
                 by_number ? "id, the number that 'gcloud ai custom-jobs list' shows" : "name");
        }
        if (by_number && contains(settings.name, "/") && !contains(settings.name, "/customJobs/")) {
            fail("{}.name: '{}' is not a CustomJob", settings.key(), excerpt(settings.name));
        }
        description = run_blocking(*service, service->describe(id));
        if (description.is_null()) {
            throw BaseJobMissing(fmt::format("{} has no job {} in {}", service_title(settings.kind),
                                             id, location["namespace"].text()));
        }
    }

    std::string id;
    Json location;
    std::unique_ptr<Service> service;
    Json description;
};

Json read_description(const CloudSettings& settings) {
    if (std::error_code ignored; !fs::exists(settings.file, ignored)) {
        throw BaseJobMissing(
            fmt::format("{}.file: {} does not exist", settings.key(), display_path(settings.file)));
    }
    const std::string text = read_yaml_text(settings.file);
    // Azure ML has its own `${{name}}` template, which is escaped so that ztune leaves it alone.
    return parse_description(settings.kind == Kind::azureml && !contains(text, "$${{name}}")
                                 ? replace_all(text, "${{name}}", "$${{name}}")
                                 : text,
                             display_path(settings.file));
}

BaseJob make_base_job(const CloudSettings& settings, const Json& description, Json location) {
    const auto schema = make_schema(settings.kind);
    BaseJob base{{}, std::move(location), !settings.file.empty()};
    base.location.member("name") = schema->display_name(description);
    try {
        base.job = schema->to_create_request(description, base.location);
        std::ignore = schema->processes(base.job);
    } catch (const Error& error) {
        fail("{}: {}", base.templated ? display_path(settings.file) : "the job " + settings.name,
             error.what());
    }
    const auto service = open_service(settings, base.location);
    run_blocking(*service, service->pin_versions(base.job));
    return base;
}

void read_logs(RemoteJob& remote, SourceJob& source) {
    Service& service = *remote.service;
    const auto snapshot =
        run_blocking(service, service.get_snapshot(remote.id, RequestPriority::normal));
    if (!snapshot) {
        return;
    }
    source.succeeded = snapshot->phase == Phase::ended && !snapshot->failure;
    Cursors cursors;
    for (const std::string& stream : log_stream_names(remote.id, snapshot->ranks)) {
        cursors[stream] = "";
    }
    std::map<std::string, std::string> texts;
    JobLogs logs(service, {remote.id, remote.id}, cursors, [&](const LogBytes& chunk) {
        std::string& text = texts[chunk.stream];
        text += chunk.bytes;
        text.erase(0, text.size() > max_log_size ? text.size() - (max_log_size / 2) : 0);
    });
    run_blocking(service, logs.read_available(*snapshot));
    for (auto& [stream, text] : texts) {
        source.logs.push_back({stream.empty() ? remote.id : stream, std::move(text)});
    }
}

/// A service may ignore a misspelled field, and then every trial would run the same job.
Strings misspelled_field_warnings(const Json& fields, const Json& job) {
    Strings lines;
    for (const auto& [pointer, value] : fields.members()) {
        const Json* parent = &job;
        for (const std::string& token : pointer_tokens(pointer)) {
            Strings keys;
            std::ranges::transform(parent->members(), std::back_inserter(keys), &Json::Member::key);
            if (const auto match = parent->has(token) ? std::nullopt : closest_match(token, keys)) {
                lines.push_back(fmt::format("patch.fields: {} adds the field '{}'; did you mean "
                                            "the job's '{}'?",
                                            pointer, token, *match));
            }
            parent = &parent->at(child_pointer("", token));
        }
    }
    return lines;
}

} // namespace

Json parse_description(std::string_view text, const std::string& file) {
    std::vector<Yaml> documents = parse_yaml(text, file);
    if (documents.size() == 1 && documents[0].is_list()) {
        documents = std::vector(documents[0].items);
    }
    if (documents.size() != 1 || !documents[0].is_map()) {
        fail("{} must describe one job, as JSON or YAML{}", file,
             documents.size() > 1 ? fmt::format(", and holds {}", documents.size()) : "");
    }
    return description_to_json(documents[0], false);
}

BaseJob CloudPlatform::load_base_job() const {
    if (settings_.file.empty()) {
        const RemoteJob remote(settings_);
        return make_base_job(settings_, remote.description, remote.location);
    }
    const Json description = read_description(settings_);
    return make_base_job(
        settings_, description,
        resolve_location(settings_, make_schema(settings_.kind)->resource_name(description)));
}

SourceJob read_source_job(const CloudSettings& settings, bool with_logs) {
    if (!settings.file.empty()) {
        return {read_description(settings), {}, "a file has no log"};
    }
    RemoteJob remote(settings);
    SourceJob source{remote.description, {}, "the service has no log of the job"};
    try {
        if (with_logs) {
            read_logs(remote, source);
        }
    } catch (const Error& error) {
        source.no_logs_reason = error.what();
    }
    return source;
}

JobTemplate CloudPlatform::make_job_template(const Spec& spec, const BaseJob& base) const {
    const Kind kind = settings_.kind;
    auto schema = make_schema(kind);
    JobTemplate job_template{
        base.job, {}, {}, misspelled_field_warnings(spec.patch.fields, base.job)};
    if (const ProcessSpec process = schema->processes(base.job).at(0);
        kind == Kind::sagemaker && !spec.patch.command.empty() && process.command.empty() &&
        process.args.empty() && !contains(spec.patch.fields.dump(), "/AlgorithmSpecification")) {
        fail("patch.command: the job has no ContainerEntrypoint or ContainerArguments to edit; set "
             "its options under patch.fields, as /HyperParameters/NAME");
    }
    job_template.notes = schema->make_trial_safe(job_template.job);
    job_template.format = std::move(schema);
    return job_template;
}

PreflightResult CloudPlatform::preflight(const Spec& /*spec*/, const BaseJob& base,
                                         const std::string& /*study_id*/, const JobRef& job,
                                         const Submission& /*submission*/) const {
    const auto service = open_service(settings_, base.location);
    PreflightResult result;
    const auto attempt = [&](const std::string& passed, auto task) {
        try {
            run_blocking(*service, std::move(task));
            result.passed.push_back(passed);
        } catch (const Error& error) {
            result.errors.emplace_back(error.what());
        }
    };
    attempt(fmt::format("{} accepts the credentials and shows its jobs in {}; it cannot validate a "
                        "job or its quota without running the job",
                        service->client.service_name, base.location["namespace"].text()),
            service->find(job.name));
    attempt(
        settings_.kind == Kind::azureml && settings_.name.empty()
            ? "the run history can be read; access to logs cannot be checked until a job has run"
            : "logs can be read",
        service->check_access());
    return result;
}

} // namespace ztune::cloud
