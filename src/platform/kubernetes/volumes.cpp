#include "platform/kubernetes/volumes.hpp"

#include "platform/kubernetes/kinds.hpp"

#include <set>

namespace ztune::kube {
namespace {

bool is_persistent_volume(const Json& volume) {
    return std::ranges::none_of(volume.members(), [](const Json::Member& source) {
        return in_word_list(source.key,
                            "emptyDir ephemeral configMap secret projected downwardAPI image") ||
               source.value["readOnly"].is_true();
    });
}

/// Each is a mount with its volume.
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

} // namespace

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

} // namespace ztune::kube
