#include "platform/kubernetes/base_job.hpp"

#include "platform/kubernetes/client.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/manifest.hpp"
#include "platform/kubernetes/platform.hpp"
#include "platform/kubernetes/status.hpp"
#include "platform/kubernetes/train_job.hpp"
#include "util/files.hpp"
#include "util/yaml.hpp"

namespace ztune::kube {
namespace {

/// Logs are read from this many of the first ranks, and as many of the last.
constexpr std::ptrdiff_t pods_per_end = 2;
/// Only about this many bytes at the end of a longer log are kept.
constexpr std::size_t max_log_size = std::size_t{32} << 20U;

void append_keeping_tail(std::string& text, std::string_view bytes) {
    text += bytes;
    if (text.size() > 2 * max_log_size) {
        const std::size_t from = text.size() - max_log_size;
        const std::size_t line = text.find('\n', from);
        text.erase(0, line == std::string::npos ? from : line + 1);
    }
}

std::vector<LogStream> streams_to_read(const KubeJobSnapshot& snapshot) {
    std::vector<LogStream> streams = snapshot.status.streams;
    std::erase_if(streams, [&](const LogStream& stream) {
        return stream.superseded || !snapshot.containers.at(stream.name).has_run;
    });
    if (std::ssize(streams) > 2 * pods_per_end) {
        streams.erase(streams.begin() + pods_per_end, streams.end() - pods_per_end);
    }
    return streams;
}

/// Sets `source.logs` to what the job's pods have printed so far, or else sets `no_logs_reason`.
/// `container` is the spec's setting, and may be empty.
void read_source_logs(const Connection& connection, const std::string& container,
                      SourceJob& source) {
    KubeClient api(connection);
    const JobKind& kind = kind_of(source.job);
    const std::string path = core_path(connection.name_space, "pods");
    const std::string selector = kind.job_label + "=" + source.job["metadata"]["name"].text();
    const KubeResponse listed = await_with_retries(api, [&](KubeClient::Callback done) {
        api.list(path + "?labelSelector=" + url_escape(selector), std::move(done), "managedFields");
    });
    std::vector<const Json*> pods;
    for (const Json& pod : listed.body["items"].items()) {
        pods.push_back(&pod);
    }
    const KubeJobSnapshot snapshot =
        take_snapshot(kind, source.job, pods, container, "", listed.date);
    std::optional<Fault> fault = listed.fault;
    for (const LogStream& stream : streams_to_read(snapshot)) {
        SourceJob::Log log{stream.name, ""};
        const std::string query = fmt::format("{}/{}/log?container={}", path,
                                              url_escape(snapshot.containers.at(stream.name).pod),
                                              url_escape(snapshot.containers.at(stream.name).name));
        const KubeResponse reply = await_response(api, [&](KubeClient::Callback done) {
            api.stream(
                query, [&](std::string_view bytes) { append_keeping_tail(log.text, bytes); },
                std::move(done));
        });
        if (reply.fault) {
            fault = reply.fault;
        } else {
            source.logs.push_back(std::move(log));
        }
    }
    const JobStatus& status = snapshot.status;
    source.succeeded = status.phase == JobStatus::Phase::ended && !status.failure &&
                       !status.logs_missing && !fault;
    if (source.logs.empty()) {
        source.no_logs_reason = fault ? "the base job's log cannot be read: " + fault->message
                                      : "the base job has no pod that has run";
    }
}

Json read_from_file(const fs::path& file, const JobKind* kind) {
    if (std::error_code ignored; !fs::exists(file, ignored)) {
        throw BaseJobMissing(
            fmt::format("job.kubernetes.file: {} does not exist", display_path(file)));
    }
    return parse_manifest(read_yaml_text(file), display_path(file), kind);
}

/// Throws unless the request succeeds or the server answers 403 or 404.
KubeResponse get_object(KubeClient& api, const std::string& path) {
    KubeResponse reply = await_with_retries(
        api, [&](KubeClient::Callback done) { api.send("GET", path, {}, std::move(done)); });
    if (!reply.fault || reply.status == 403 || reply.status == 404) {
        return reply;
    }
    if (reply.fault->is_transient() || reply.fault->kind == Fault::Kind::credentials) {
        throw Unavailable(reply.fault->message);
    }
    throw Error(reply.fault->message);
}

bool is_native_api_version(const Json& job) {
    return std::ranges::any_of(job["metadata"]["managedFields"].items(), [&](const Json& entry) {
        return entry["apiVersion"] == job["apiVersion"] && !entry.has("subresource");
    });
}

/// One job can be found twice. A server may serve an MPIJob through both APIs, and a TrainJob has a
/// JobSet of the same name.
void add_unless_duplicate(Json job, std::vector<Json>& found) {
    for (Json& other : found) {
        const Json& uid = other["metadata"]["uid"];
        if (other["kind"] == job["kind"]) {
            if (is_native_api_version(job) && !is_native_api_version(other)) {
                other = std::move(job);
            }
            return;
        }
        if (std::ranges::any_of(job["metadata"]["ownerReferences"].items(),
                                [&](const Json& owner) { return owner["uid"] == uid; })) {
            return;
        }
    }
    found.push_back(std::move(job));
}

Json read_from_cluster(const Connection& connection, const std::string& name, const JobKind* only) {
    KubeClient api(connection);
    std::vector<Json> found;
    Strings forbidden;
    for (const JobKind& kind : known_kinds()) {
        if (only != nullptr && only->name != kind.name) {
            continue;
        }
        KubeResponse reply = get_object(api, jobs_path(kind, connection.name_space, name));
        if (!reply.fault) {
            reply.body.member("apiVersion") = kind.api_version;
            reply.body.member("kind") = kind.name;
            add_unless_duplicate(std::move(reply.body), found);
        } else if (reply.status == 403 && !has(forbidden, kind.name)) {
            forbidden.push_back(kind.name);
        }
    }
    if (found.empty()) {
        throw BaseJobMissing(fmt::format(
            "there is no {} named '{}' in the namespace '{}'{}{}",
            only != nullptr ? only->name : join_with_or(kind_names()), name, connection.name_space,
            connection.context.empty() ? "" : " of context '" + connection.context + "'",
            forbidden.empty() ? ""
                              : " that this account may read; reading is forbidden for " +
                                    join(forbidden, ", ")));
    }
    if (found.size() > 1) {
        fail("both a {} and a {} are named '{}'; choose with job.kubernetes.kind",
             found[0]["kind"].text(), found[1]["kind"].text(), name);
    }
    return found[0];
}

/// Returns the one of `patch_fields` that this server's TrainJob has. The field changed without a
/// new API version, so ztune looks in the job, and then in the server's schema, which every account
/// may read.
std::string detect_patch_field(KubeClient& api, const Json& job) {
    const Strings fields = split(patch_fields, " ");
    const auto field_in = [&](const Json& spec) {
        const auto found =
            std::ranges::find_if(fields, [&](const std::string& one) { return spec.has(one); });
        return found != fields.end() ? *found : "";
    };
    if (std::string in_job = field_in(job["spec"]); !in_job.empty()) {
        return in_job;
    }
    const KubeResponse reply = get_object(api, "/openapi/v3/apis/" + kind_of(job).api_version);
    const Json& schema =
        reply.body["components"]["schemas"]["org.kubeflow.trainer.v1alpha1.TrainJob"];
    return field_in(schema.at("/properties/spec/properties"));
}

/// Embeds a TrainJob's runtime in the base job. Does nothing if the account may not read the
/// runtime, or if its name is a template.
void read_runtime(const Connection& connection, BaseJob& base) {
    const Json& reference = base.job["spec"]["runtimeRef"];
    const std::string& name = reference["name"].text();
    const std::string kind =
        reference.has("kind") ? reference["kind"].text() : "ClusterTrainingRuntime";
    const bool local = kind == "TrainingRuntime";
    if (name.empty() || contains(name, "${{") || !(local || kind == "ClusterTrainingRuntime")) {
        return;
    }
    KubeClient api(connection);
    const KubeResponse reply =
        get_object(api, fmt::format("/apis/{}{}/{}s/{}", kind_of(base.job).api_version,
                                    local ? "/namespaces/" + url_escape(connection.name_space) : "",
                                    lower(kind), url_escape(name)));
    if (reply.status == 404) {
        throw BaseJobMissing(
            fmt::format("the TrainJob's {} '{}' does not exist{}", kind, name,
                        local ? " in the namespace '" + connection.name_space + "'" : ""));
    }
    if (!reply.fault) {
        embed_runtime(base.job, reply.body, detect_patch_field(api, base.job), base.templated);
    }
}

/// Returns null if the spec allows any kind.
const JobKind* configured_kind(const KubernetesSettings& settings) {
    const JobKind* const kind = find_kind(settings.kind);
    if (kind == nullptr && !settings.kind.empty()) {
        fail("job.kubernetes.kind: '{}' is not known{}", settings.kind,
             did_you_mean(settings.kind, kind_names()));
    }
    return kind;
}

} // namespace

Connection connect_to_base_namespace(const KubernetesSettings& settings, const Json& manifest) {
    Connection connection = connect(settings.kubeconfig, settings.context);
    const Strings name_spaces{settings.name_space, manifest["metadata"]["namespace"].text(),
                              connection.name_space, "default"};
    connection.name_space = *std::ranges::find_if_not(name_spaces, &std::string::empty);
    return connection;
}

SourceJob read_source_job(const KubernetesSettings& settings, bool with_logs) {
    SourceJob source;
    if (!settings.file.empty()) {
        source.job = read_from_file(settings.file, configured_kind(settings));
        source.no_logs_reason = "the base job is a file";
        return source;
    }
    const Connection connection = connect_to_base_namespace(settings, {});
    source.job = read_from_cluster(connection, settings.name, configured_kind(settings));
    if (with_logs) {
        read_source_logs(connection, settings.container, source);
    }
    return source;
}

BaseJob KubernetesPlatform::load_base_job() const {
    const JobKind* const kind = configured_kind(settings_);
    const bool from_file = !settings_.file.empty();
    Json job = from_file ? read_from_file(settings_.file, kind) : Json();
    Connection connection = connect_to_base_namespace(settings_, job);
    if (!from_file) {
        job = read_from_cluster(connection, settings_.name, kind);
    }
    if (!settings_.submit_name_space.empty()) {
        connection.name_space = settings_.submit_name_space;
    }
    BaseJob base{strip_identity(kind_of(job), job), connection.location(), from_file};
    if (kind_of(job).shape == JobKind::Shape::runtime) {
        read_runtime(connection, base);
    }
    return base;
}

} // namespace ztune::kube
