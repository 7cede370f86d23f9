#include "platform/kubernetes/platform.hpp"

#include "patch/isolation/job_host.hpp"
#include "platform/kubernetes/backend_state.hpp"
#include "platform/kubernetes/base_job.hpp"
#include "platform/kubernetes/client.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/config_files.hpp"
#include "platform/kubernetes/config_maps.hpp"
#include "platform/kubernetes/format.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"
#include "util/yaml.hpp"

namespace ztune::kube {
namespace {

bool is_persistent_volume(const Json& volume) {
    return std::ranges::none_of(volume.members(), [](const Json::Member& source) {
        return in_word_list(source.key,
                            "emptyDir ephemeral configMap secret projected downwardAPI image") ||
               source.value["readOnly"].is_true();
    });
}

/// Returns the writable mounts of persistent volumes. Each has its volume in the member `volume`.
std::vector<Json> persistent_mounts(const Json& job) {
    std::vector<Json> mounts;
    for (const ReplicaSpec& replica : replicas_of(kind_of(job), job)) {
        const Json& pod = job.at(replica.pointer)["template"]["spec"];
        for (const Json& container : pod["containers"].items()) {
            for (Json mount : container["volumeMounts"].items()) {
                const auto& volumes = pod["volumes"].items();
                const auto volume = std::ranges::find(volumes, mount["name"],
                                                      [](const Json& one) { return one["name"]; });
                if (volume != volumes.end() && is_persistent_volume(*volume) &&
                    !mount["readOnly"].is_true() && !mount.has("subPathExpr")) {
                    mount.member("volume") = *volume;
                    mounts.push_back(std::move(mount));
                }
            }
        }
    }
    return mounts;
}

/// Returns the mounts whose files outlive the job and are visible to other jobs.
isolation::SharedStorage persistent_storage(const Json& job, const std::string& job_name) {
    // A TrainJob's volumes are in its runtime.
    isolation::SharedStorage storage{kind_of(job).shape == JobKind::Shape::runtime, {}, true};
    for (const Json& mount : persistent_mounts(job)) {
        if (!contains(mount.dump(), job_name)) {
            storage.mounts.push_back(mount["mountPath"].text());
        }
    }
    return storage;
}

/// Returns the `envFrom` entries of the job's containers that name a ConfigMap.
std::vector<Json> config_map_sources(const Json& job) {
    std::vector<Json> sources;
    for (const ReplicaSpec& replica : replicas_of(kind_of(job), job)) {
        for (const Json& container :
             job.at(replica.pointer + "/template/spec/containers").items()) {
            std::ranges::copy_if(container["envFrom"].items(), std::back_inserter(sources),
                                 [](const Json& source) { return source.has("configMapRef"); });
        }
    }
    return sources;
}

/// Returns the `workingDir` that the job's containers agree on, or empty.
std::string common_working_dir(const Json& job) {
    std::set<std::string> folders;
    for (const ReplicaSpec& replica : replicas_of(kind_of(job), job)) {
        for (const Json& container :
             job.at(replica.pointer + "/template/spec/containers").items()) {
            folders.insert(container["workingDir"].text());
        }
    }
    return folders.size() == 1 ? *folders.begin() : "";
}

/// Returns the pods that ran the job's program, in rank order. Only their names are used.
Strings rank_pod_names(const Json& job, const std::string& job_name, const Strings& pods) {
    const std::vector<PodGroup> groups = layout_of(kind_of(job), job).groups;
    std::set<std::tuple<std::size_t, std::vector<std::int64_t>, std::string>> ranked;
    for (const std::string& pod : pods) {
        // The longest match wins, because one role's name can be a prefix of another's.
        std::size_t group = groups.size();
        std::size_t matched = std::min(job_name.size(), pod.size());
        for (std::size_t i = 0; i < groups.size(); ++i) {
            const std::string start = job_name + "-" + groups[i].role;
            if (pod.starts_with(start) && start.size() > matched) {
                group = i;
                matched = start.size();
            }
        }
        std::vector<std::int64_t> indices;
        for (const std::string& part : split(pod.substr(matched), "-")) {
            indices.push_back(parse_integer(part).value_or(0));
        }
        const PodPurpose purpose = group < groups.size() ? groups[group].purpose : PodPurpose::rank;
        if (purpose == PodPurpose::rank || purpose == PodPurpose::peer) {
            ranked.emplace(group, indices, pod);
        }
    }
    Strings names;
    for (const auto& entry : ranked) {
        names.push_back(std::get<2>(entry));
    }
    return names;
}

bool has_ended(const JobKind& kind, const Json& job) {
    return !job["metadata"]["deletionTimestamp"].is_null() ||
           true_condition(job, kind.success_condition) != nullptr ||
           true_condition(job, "Failed") != nullptr;
}

} // namespace

SourceJob KubernetesPlatform::read_source_job() const {
    return kube::read_source_job(settings_, true);
}

Strings KubernetesPlatform::identity() const {
    return {settings_.name, settings_.kind, settings_.name_space, settings_.context};
}

void KubernetesPlatform::make_comparable(Json& job) const {
    job.erase_at("/metadata/name");
}

std::vector<std::pair<fs::path, std::string>> KubernetesPlatform::named_files() const {
    return {{settings_.file, "the base job"}, {settings_.kubeconfig, "the kubeconfig"}};
}

JobTemplate KubernetesPlatform::make_job_template(const Spec& spec, const BaseJob& base) const {
    const JobKind& kind = kind_of(base.job);
    JobTemplate result{base.job,
                       std::make_unique<KubernetesFormat>(kind, settings_.container),
                       {},
                       clone_warnings(kind, base.job)};
    const Strings changes = apply_trial_overrides(kind, result.job, spec.patch.fields);
    if (!changes.empty()) {
        result.notes.push_back(
            "so that a trial starts, fails at its first crash and keeps its logs, its job gets " +
            join(changes, ", ") + " (patch.fields can set these back)");
    }
    return result;
}

fs::path KubernetesPlatform::files_folder(const BaseJob& /*base*/, const fs::path& /*jobs_folder*/,
                                          const std::string& /*job_name*/) const {
    return kube::files_folder;
}

InputLocation KubernetesPlatform::input_location(const BaseJob& base) const {
    return {config_map_reader(settings_, base), "", ""};
}

isolation::JobHost KubernetesPlatform::job_host(const Json& job, const std::string& name,
                                                InputCache& inputs) const {
    isolation::JobHost host;
    host.storage = persistent_storage(job, name);
    host.start_dir = common_working_dir(job);
    // A key of a ConfigMap is found by the base name of its path in the pod.
    host.read_file = [&job, &inputs](const std::string& path) {
        const std::string_view key = base_name(path);
        std::optional<std::string> text;
        for (const std::string& entry : inputs.location().reader->declared_inputs(job)) {
            const auto data =
                base_name(entry) == key && contains(entry, "/") ? inputs.read(entry) : std::nullopt;
            text = data ? Json::parse(*data)[key].text() : text;
        }
        return text;
    };
    return host;
}

std::map<std::string, std::string>
KubernetesPlatform::inherited_variables(const Json& job, InputCache& inputs) const {
    std::map<std::string, std::string> variables;
    for (const Json& source : config_map_sources(job)) {
        const auto text = inputs.read(source["configMapRef"]["name"].text());
        for (const Json entries = Json::parse(text.value_or("{}"));
             const auto& [key, value] : entries.members()) {
            variables[source["prefix"].text() + key] = value.text();
        }
    }
    return variables;
}

Strings KubernetesPlatform::rank_streams(const BaseJob& base, const std::string& job_name,
                                         const Strings& streams) const {
    return streams.size() > 1 ? rank_pod_names(base.job, job_name, streams) : streams;
}

std::string KubernetesPlatform::export_job(const BaseJob& base, const std::string& name,
                                           const Submission& submission, Strings& warnings) const {
    const JobKind& kind = kind_of(base.job);
    const std::string name_space = settings_.submit_name_space.empty()
                                       ? base.location["namespace"].text()
                                       : settings_.name_space;
    Json job = submission.job;
    if (is_suspended(kind, job) && !job["metadata"]["labels"].has(queue_label)) {
        warnings.emplace_back("unlike the base job, it starts as soon as it is created");
    }
    std::string text;
    if (!submission.files.empty()) {
        mount_files(kind, job, config_map_name(name));
        Json config_map = Json::object({{"apiVersion", "v1"}, {"kind", "ConfigMap"}});
        config_map.ensure("/metadata/name") = config_map_name(name);
        if (!name_space.empty()) {
            config_map.ensure("/metadata/namespace") = name_space;
        }
        for (const auto& [file, content] : submission.files) {
            config_map.member("data").member(file) = content;
        }
        text = to_yaml(config_map) + "---\n";
    }
    return text + to_yaml(as_exported_job(kind, std::move(job), name, name_space));
}

std::vector<Orphan> KubernetesPlatform::find_orphans(const BaseJob& base,
                                                     const OrphanQuery& query) const {
    KubeClient api(reconnect(settings_.kubeconfig, base.location));
    const JobKind& kind = kind_of(base.job);
    const std::string path = jobs_path(kind, api.connection().name_space) + "?labelSelector=" +
                             url_escape(fmt::format("{}={}", origin_label, query.origin));
    const KubeResponse reply =
        await_response(api, [&](KubeClient::Callback done) { api.list(path, std::move(done)); });
    if (reply.fault) {
        throw Unavailable(reply.fault->message);
    }
    std::vector<Orphan> orphans;
    for (const Json& job : reply.body["items"].items()) {
        const Json& metadata = job["metadata"];
        const Json& labels = metadata["labels"];
        if (labels[origin_label].text() == query.origin &&
            !query.known_jobs.contains(metadata["name"].text()) && !has_ended(kind, job)) {
            orphans.push_back(
                {{metadata["name"].text(), metadata["uid"].text()}, labels[study_label].text()});
        }
    }
    return orphans;
}

} // namespace ztune::kube
