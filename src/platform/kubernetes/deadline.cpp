#include "platform/kubernetes/deadline.hpp"

#include "platform/kubernetes/layout.hpp"
#include "platform/kubernetes/train_job.hpp"
#include "util/numbers.hpp"

namespace ztune::kube {
namespace {

constexpr std::string_view timeout_annotation = "ztune/timeout";
constexpr std::string_view deadline_annotation = "ztune/deadline";
constexpr std::string_view deadline_field = "activeDeadlineSeconds";
/// The API server refuses a pod with a longer deadline.
constexpr std::int64_t max_deadline_seconds = 2'147'483'647;

std::int64_t ceil_seconds(Duration duration) {
    return std::clamp<std::int64_t>(std::chrono::ceil<std::chrono::seconds>(duration).count(), 1,
                                    max_deadline_seconds);
}

std::optional<Duration> min_duration(std::optional<Duration> a, std::optional<Duration> b) {
    return a && b ? std::min(a, b) : std::max(a, b);
}

/// Removes a valid deadline and returns it. An invalid one stays, so that the server rejects it
/// with a clear message.
std::optional<Duration> extract_deadline(Json& job, const std::string& pointer) {
    const auto deadline = pointer.empty() ? std::nullopt : parse_seconds(job.at(pointer));
    if (deadline) {
        job.erase_at(pointer);
    }
    return deadline;
}

/// Adds an init container that repeats the operator's wait for the leader until it succeeds. The
/// operator's container runs next, and finds the leader at once.
void add_unlimited_wait(const JobKind& kind, Json& job, const Json& pod) {
    const std::vector<Json>& containers = pod["spec"]["initContainers"].items();
    const auto original = std::ranges::find(containers, kind.leader_wait_container,
                                            [](const Json& one) { return one["name"].text(); });
    if (original == containers.end() ||
        !in_word_list(base_name(original->at("/command/0").text()), "sh bash")) {
        return;
    }
    Json waiter = Json::object({{"name", "ztune-wait"}});
    for (const std::string& key :
         split("image imagePullPolicy resources securityContext env", " ")) {
        if (original->has(key)) {
            waiter.member(key) = (*original)[key];
        }
    }
    const Json& labels = pod["metadata"]["labels"];
    Strings command{original->at("/command/0").text(), "-c", R"(until "$@"; do sleep 1; done)",
                    "wait"};
    for (const std::string_view key : {"command", "args"}) {
        for (const std::string& word : (*original)[key].texts()) {
            command.push_back(replace_all(word, labels[kind.job_label].text() + "-",
                                          job["metadata"]["name"].text() + "-"));
        }
    }
    waiter.member("command") = command;
    for (const ReplicaSpec& replica : replicas_of(kind, job)) {
        if (lower(replica.role) == labels[kind.role_label].text()) {
            job.ensure(replica.pointer + "/template/spec/initContainers").push(waiter);
        }
    }
}

/// Trainer 2.2 added both `activeDeadlineSeconds` and `runtimePatches`.
bool supports_train_job_deadline(const Json& job) {
    return job["spec"].has("runtimePatches") ||
           runtime_outline(job)["patchField"].text() == "runtimePatches";
}

} // namespace

std::optional<Duration> parse_seconds(const Json& field) {
    const auto seconds = parse_integer(field.text());
    if (!seconds || *seconds <= 0) {
        return std::nullopt;
    }
    return std::chrono::seconds(std::min(*seconds, max_deadline_seconds));
}

std::optional<Duration> base_deadline_of(const Json& job) {
    return parse_seconds(job["metadata"]["annotations"][deadline_annotation]);
}

std::optional<Duration> time_limit_of(const Json& job) {
    return min_duration(parse_seconds(job["metadata"]["annotations"][timeout_annotation]),
                        base_deadline_of(job));
}

void set_deadlines(const JobKind& kind, Json& job, std::optional<Duration> timeout,
                   const StartAllowance& allowance) {
    add_unlimited_wait(kind, job, allowance.leader_wait_pod);
    const auto base_deadline = extract_deadline(job, kind.deadline_field);
    for (const auto& [key, value] :
         {std::pair(timeout_annotation, timeout), std::pair(deadline_annotation, base_deadline)}) {
        if (value) {
            job.ensure("/metadata/annotations").member(key) = std::to_string(ceil_seconds(*value));
        }
    }
    const auto limit = time_limit_of(job);
    // A TrainJob cannot set its pods' deadlines, so it gets a job-level deadline.
    if (kind.shape == JobKind::Shape::runtime && limit &&
        (base_deadline || supports_train_job_deadline(job))) {
        job.ensure(kind.deadline_field) = ceil_seconds(*limit + allowance.time);
    }
    const std::vector<PodGroup> groups = layout_of(kind, job).groups;
    for (const ReplicaSpec& replica : replicas_of(kind, job)) {
        const std::string pointer =
            child_pointer(replica.pointer + "/template/spec", deadline_field);
        // Each replicated job of a JobSet can have a deadline too.
        auto deadline =
            min_duration(extract_deadline(job, child_pointer(replica.pointer, deadline_field)),
                         parse_seconds(job.at(pointer)));
        const auto group = std::ranges::find(groups, lower(replica.role), &PodGroup::role);
        const bool is_initializer =
            group != groups.end() && group->purpose == PodPurpose::initializer;
        if (limit && !is_initializer && (!deadline || deadline > limit)) {
            deadline = *limit + allowance.time;
        }
        if (deadline) {
            job.ensure(pointer) = ceil_seconds(*deadline);
        }
    }
}

} // namespace ztune::kube
