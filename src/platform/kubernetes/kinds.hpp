#pragma once

#include "util/json.hpp"

#include <array>

namespace ztune::kube {

/// The purpose of a pod in its job.
enum class PodPurpose : std::uint8_t {
    rank,        ///< it runs the program, and ends with it
    peer,        ///< it may run the program, but the job ends without it
    server,      ///< it serves the ranks and never ends, like `sshd`
    initializer, ///< it ends before the ranks start
};

/// Describes one kind of job, such as PyTorchJob.
struct JobKind {
    /// Where a job describes its pods.
    enum class Shape : std::uint8_t {
        single,          ///< in `/spec`
        replica_types,   ///< in the map `replica_specs`
        replicated_jobs, ///< in the list `replica_specs`
        runtime,         ///< in the runtime that it names
    };

    struct Role {
        std::string name;
        PodPurpose purpose = PodPurpose::rank;
        /// A job that has this role ends when the role ends.
        bool is_leader = false;
        /// Its pods come from a batch Job named after the job and the role.
        bool uses_batch_job = false;
        /// The number of pods if the job does not specify one.
        int default_count = 1;
    };

    /// A field that ztune sets in every trial's job. In both pointers, a leading `*` stands for the
    /// spec of each replica type. In `pointer`, `#` stands for each item of a list.
    struct Override {
        std::string pointer;
        /// Null removes the field.
        Json value;
        /// The override applies only if the job has a value at this pointer.
        std::string only_if_present;
        /// The change is not reported to the user, because it does not affect how the job runs.
        bool silent = false;
    };

    std::string name;
    std::string api_version;
    std::string plural;
    Shape shape = Shape::single;
    std::string replica_specs;
    /// The roles in rank order. The list is empty if each job names its roles.
    std::vector<Role> roles;
    /// A job without a leader role ends with its first worker, unless the job sets this field.
    std::string all_workers_field;
    /// The main container's conventional name, if there is one.
    std::string default_container;
    /// The command that the operator runs in a server pod that has none. Such an operator treats
    /// each pod's first container as the main one.
    Strings server_command;
    /// The condition that means success. Every kind reports failure as `Failed`.
    std::string success_condition;
    /// The field that a queue sets to hold or preempt the job.
    std::string suspend_field;
    /// The field that holds the job-level deadline, if there is one.
    std::string deadline_field;
    /// The init container that the operator adds to wait a limited time for the leader pod.
    std::string leader_wait_container;
    /// The controller creates a Service with the job's name, which is the pods' subdomain.
    bool has_own_subdomain = false;
    /// A command to which the controller adds arguments, but only if the job's command matches
    /// exactly.
    Strings completed_command;
    /// The controller deletes the other pods once one has failed.
    bool deletes_pods_on_failure = false;
    /// No field can turn off restarts, so ztune ends the job at its first crash.
    bool always_restarts = false;
    /// These are the names of labels on the job's pods.
    std::string job_label;
    std::string role_label;
    std::string index_label;
    /// The changes that make a trial start, fail at its first crash and keep its logs.
    std::vector<Override> overrides;
    /// Fields that must be strings even if they hold a number.
    Strings text_fields;
    /// The environment variables that the operator overwrites.
    Strings reserved_env;
};

/// A replica type of one job.
struct ReplicaSpec {
    /// The role as the job spells it. It is empty for a kind without replica types.
    std::string role;
    /// The pointer to the replica's spec, whose member `template` is the pod template.
    std::string pointer;
};

/// MPIJob appears twice, once for each of its APIs.
const std::vector<JobKind>& known_kinds();
Strings kind_names();

/// Finds a kind by its name or plural, ignoring case, or returns null. `api_version` chooses
/// between kinds of the same name.
const JobKind* find_kind(std::string_view name, std::string_view api_version = "");
/// Throws `Error` if the job's kind is not known.
const JobKind& kind_of(const Json& job);

/// Returns the job's replica types in the order of the kind's roles. A TrainJob has none.
std::vector<ReplicaSpec> replicas_of(const JobKind& kind, const Json& job);

/// Returns the URL path of a namespace's jobs of this kind, or of the job `name`.
std::string jobs_path(const JobKind& kind, const std::string& name_space,
                      const std::string& name = "");

/// Returns the URL path of a resource of the core API, such as `pods`, in a namespace.
std::string core_path(const std::string& name_space, std::string_view resource);

/// The versions of Kueue's API, newest first.
constexpr std::array<std::string_view, 2> kueue_versions{"v1beta2", "v1beta1"};
/// Returns the URL path of a Kueue resource in a namespace.
std::string kueue_path(std::string_view version, const std::string& name_space,
                       const std::string& resource);

} // namespace ztune::kube
