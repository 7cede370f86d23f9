#include "platform/kubernetes/train_job.hpp"

#include "util/error.hpp"
#include "util/numbers.hpp"

namespace ztune::kube {
namespace {

constexpr std::string_view step_label = "trainer.kubeflow.org/trainjob-ancestor-step";
constexpr std::string_view ztune_manager = "ztune/trial";

void copy_present(const Json& from, std::string_view pointers, Json& to) {
    for (const std::string& pointer : split(pointers, " ")) {
        if (!from.at(pointer).is_null()) {
            to.ensure(pointer) = from.at(pointer);
        }
    }
}

Json outline_of_job(const Json& item) {
    Json outline;
    copy_present(
        item,
        "/name /replicas /dependsOn /template/spec/parallelism /template/spec/completions " +
            child_pointer("/template/metadata/labels", step_label),
        outline);
    for (const std::string_view list : {"containers", "initContainers"}) {
        const std::string pointer = child_pointer("/template/spec/template/spec", list);
        for (const Json& container : item.at(pointer).items()) {
            outline.ensure(pointer).push(Json::object({{"name", container["name"]}}));
        }
    }
    return outline;
}

/// Copies the runtime's command and args into a job that lacks them. The job's values replace the
/// runtime's, so it still runs the same way.
void inherit_command(Json& job, const Json& container, bool templated) {
    for (const std::string_view key : {"command", "args"}) {
        if (job["spec"]["trainer"][key].is_null()) {
            for (const std::string& word : container[key].texts()) {
                job.ensure("/spec/trainer")
                    .member(key)
                    .push(templated ? replace_all(word, "${{", "$${{") : word);
            }
        }
    }
}

Json default_runtime_outline(const Json& job, Strings roles) {
    for (const Json& status : job["status"]["jobsStatus"].items()) {
        roles.push_back(status["name"].text());
    }
    std::ranges::sort(roles);
    roles.erase(std::ranges::unique(roles).begin(), roles.end());
    if (std::ranges::all_of(roles,
                            [](const auto& role) { return role.ends_with("-initializer"); })) {
        roles.emplace_back("node");
    }
    Json outline;
    for (const std::string& role : roles) {
        outline.ensure("/spec/replicatedJobs/-") = Json::object({{"name", role}});
    }
    if (has(roles, "launcher")) {
        outline.ensure("/mlPolicy/mpi/runLauncherAsNode") = true;
        outline.ensure("/spec/successPolicy/targetReplicatedJobs") = Strings{"launcher"};
    }
    return outline;
}

/// Returns the item of a list whose `key` is `name`, and adds one if there is none.
Json& find_or_add_item(Json& list, std::string_view key, std::string_view name) {
    const auto found =
        std::ranges::find(list.items(), name, [&](const Json& item) { return item[key].text(); });
    if (found != list.items().end()) {
        return *found;
    }
    list.push(Json::object({{std::string(key), name}}));
    return list.items().back();
}

/// Trainer 2.0 rejects a second override for the same job, so an override with several targets is
/// split.
Json& find_or_add_override(Json& list, const std::string& role) {
    Json singles = Json::array();
    for (const Json& entry : list.items()) {
        for (const Json& target : entry["targetJobs"].items()) {
            singles.push(entry);
            singles.items().back().member("targetJobs") = Json::array({target});
        }
    }
    list = std::move(singles);
    const Json targets = Json::array({Json::object({{"name", role}})});
    for (Json& entry : list.items()) {
        if (entry["targetJobs"] == targets) {
            return entry;
        }
    }
    list.push(Json::object({{"targetJobs", targets}}));
    return list.items().back();
}

} // namespace

const std::string& ancestor_step(const Json& replicated_job) {
    return replicated_job["template"]["metadata"]["labels"][step_label].text();
}

void embed_runtime(Json& job, const Json& runtime, const std::string& patch_field, bool templated) {
    const Json& set = runtime["spec"]["template"];
    Json outline =
        Json::object({{"name", job.at("/spec/runtimeRef/name")}, {"patchField", patch_field}});
    copy_present(runtime["spec"], "/mlPolicy/numNodes /mlPolicy/mpi", outline);
    copy_present(set, "/spec/successPolicy /spec/ttlSecondsAfterFinished", outline);
    for (const Json& item : set["spec"]["replicatedJobs"].items()) {
        outline.ensure("/spec/replicatedJobs/-") = outline_of_job(item);
        for (const Json& container : item.at("/template/spec/template/spec/containers").items()) {
            if (ancestor_step(item) == "trainer" && container["name"].text() == "node") {
                inherit_command(job, container, templated);
            }
        }
    }
    job.ensure("/metadata/annotations").member(runtime_annotation) = outline.dump();
}

Json runtime_outline(const Json& job) {
    const Json& text = job["metadata"]["annotations"][runtime_annotation];
    try {
        const Json outline = text.is_null() ? Json() : Json::parse(text.text());
        return outline["name"] == job.at("/spec/runtimeRef/name") ? outline : Json();
    } catch (const Error&) {
        return {};
    }
}

Json job_set_of(const Json& job, Strings roles) {
    Json outline = runtime_outline(job);
    if (outline.is_null()) {
        outline = default_runtime_outline(job, std::move(roles));
    }
    const Json policy = outline["mlPolicy"];
    auto nodes = job["spec"]["trainer"]["numNodes"].integer();
    if (nodes && policy["mpi"]["runLauncherAsNode"].is_true()) {
        nodes = std::max<std::int64_t>(*nodes, 2) - 1;
    } else if (!nodes && !policy.has("mpi")) {
        nodes = policy["numNodes"].integer();
    }
    Json& spec = outline.member("spec");
    for (Json& item : spec.member("replicatedJobs").items()) {
        const bool sized = policy.has("mpi") || ancestor_step(item).empty()
                               ? item["name"].text() == "node"
                               : ancestor_step(item) == "trainer";
        if (nodes && sized) {
            item.member("replicas") = 1;
            Json& size = item.member("template").member("spec");
            size.member("parallelism") = *nodes;
            size.member("completions") = *nodes;
        }
    }
    return spec;
}

Json& pod_patch(Json& job, const std::string& field, const std::string& role) {
    Json& list = job.member("spec").member(field);
    if (field != "runtimePatches") {
        return find_or_add_override(list, role);
    }
    Json& patch = find_or_add_item(list, "manager", ztune_manager);
    return find_or_add_item(patch.ensure("/trainingRuntimeSpec/template/spec/replicatedJobs"),
                            "name", role)
        .ensure("/template/spec/template");
}

void drop_foreign_patches(const Json& original, Json& clone) {
    // Kueue 0.14 records the index at which its entries begin. Later versions mark each entry.
    constexpr std::string_view mark = "kueue.x-k8s.io/trainjob-override-idx";
    const Json& metadata = original["metadata"];
    const auto first_foreign = parse_integer(
        metadata[metadata["labels"].has(mark) ? "labels" : "annotations"][mark].text());
    for (const std::string& field : split(patch_fields, " ")) {
        Json kept = Json::array();
        std::int64_t index = 0;
        for (Json entry : original["spec"][field].items()) {
            const bool foreign =
                (first_foreign && index++ >= *first_foreign) ||
                one_of(entry["manager"].text(), {"kueue.x-k8s.io/manager", ztune_manager}) ||
                entry["metadata"]["labels"].has("kueue.x-k8s.io/podset");
            if (!foreign) {
                entry.erase("time");
                kept.push(std::move(entry));
            }
        }
        if (kept.items().empty()) {
            clone.member("spec").erase(field);
        } else {
            clone.member("spec").member(field) = std::move(kept);
        }
    }
}

} // namespace ztune::kube
