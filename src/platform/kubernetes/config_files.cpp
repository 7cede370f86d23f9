#include "platform/kubernetes/config_files.hpp"

#include "platform/kubernetes/train_job.hpp"
#include "util/error.hpp"

namespace ztune::kube {
namespace {

constexpr std::string_view files_volume_name = "ztune-files";

/// Adds the item and removes any earlier one, which a base job has if it was once a trial.
void replace_files_item(Json& list, Json item) {
    std::erase_if(list.items(),
                  [](const Json& one) { return one["name"].text() == files_volume_name; });
    list.push(std::move(item));
}

void mount_in_container(Json& container) {
    for (const Json& mount : container["volumeMounts"].items()) {
        if (mount["mountPath"].text() == files_folder &&
            mount["name"].text() != files_volume_name) {
            fail("patch.files are mounted at {}, where the container '{}' has its volume '{}'",
                 files_folder, container["name"].text(), mount["name"].text());
        }
    }
    replace_files_item(container.member("volumeMounts"), Json::object({{"name", files_volume_name},
                                                                       {"mountPath", files_folder},
                                                                       {"readOnly", true}}));
}

void mount_in_pod(Json& spec, const std::string& config_map) {
    replace_files_item(spec.member("volumes"),
                       Json::object({{"name", files_volume_name},
                                     {"configMap", Json::object({{"name", config_map}})}}));
    for (const std::string_view list : {"containers", "initContainers"}) {
        if (spec.has(list)) {
            std::ranges::for_each(spec.member(list).items(), mount_in_container);
        }
    }
}

/// Adds the runtime's containers to the patch, which must refer to each one by name.
void add_container_names(const Json& pod, Json& patch) {
    for (const std::string_view list : {"containers", "initContainers"}) {
        for (const Json& container : pod[list].items()) {
            if (std::ranges::none_of(patch[list].items(), [&](const Json& one) {
                    return one["name"] == container["name"];
                })) {
                patch.member(list).push(container);
            }
        }
    }
}

void mount_through_runtime(Json& job, const std::string& config_map) {
    const Json outline = runtime_outline(job);
    if (outline.is_null()) {
        fail("patch.files must name each container of the TrainJob's runtime '{}', which was not "
             "read; the account needs get on it, and trials must keep the base job's runtimeRef",
             job.at("/spec/runtimeRef/name").text());
    }
    const std::string& field = outline["patchField"].text();
    if (field.empty()) {
        fail("patch.files cannot add a volume to a TrainJob here: the server's schema shows no {}",
             join_with_or(split(patch_fields, " ")));
    }
    for (const Json& item : outline["spec"]["replicatedJobs"].items()) {
        Json& patch = pod_patch(job, field, item["name"].text());
        Json& spec = field == "podSpecOverrides" ? patch : patch.member("spec");
        add_container_names(item.at("/template/spec/template/spec"), spec);
        mount_in_pod(spec, config_map);
    }
}

} // namespace

void mount_files(const JobKind& kind, Json& job, const std::string& config_map) {
    if (kind.shape == JobKind::Shape::runtime) {
        mount_through_runtime(job, config_map);
    }
    for (const ReplicaSpec& replica : replicas_of(kind, job)) {
        mount_in_pod(job.ensure(replica.pointer + "/template/spec"), config_map);
    }
}

} // namespace ztune::kube
