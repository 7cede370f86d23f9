#pragma once

#include "util/json.hpp"

#include <array>

namespace ztune::kube {

/// What a pod is to its job.
enum class PodPurpose : std::uint8_t {
    rank,        ///< it runs the program, and ends with it
    peer,        ///< it may run the program, but the job ends without it
    server,      ///< it waits on the ranks and never ends, as `sshd` does
    initializer, ///< it ends before the ranks start
};

/// What ztune knows of one kind of job.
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
        /// Where the job has this role, its end is the job's.
        bool is_leader = false;
        /// Its pods come from a batch Job named after the job and the role.
        bool uses_batch_job = false;
        /// The number of its pods, unless the job says.
        int default_count = 1;
    };

    /// In its pointers, a leading `*` stands for the spec of each replica type. In `pointer`, `#`
    /// stands for each item of a list.
    struct Override {
        std::string pointer;
        /// Null removes the field.
        Json value;
        /// It applies only where this pointer names something.
        std::string only_if_present;
        /// The user is not told of it, because it does not change how the job runs.
        bool silent = false;
    };

    std::string name;
    std::string api_version;
    std::string plural;
    Shape shape = Shape::single;
    std::string replica_specs;
    /// In rank order; empty where each job names its own.
    std::vector<Role> roles;
    /// With no leading role, the first worker's end is the job's, unless this field is set.
    std::string all_workers_field;
    /// The main container's conventional name, if there is one.
    std::string default_container;
    /// What the operator runs in a server that has no command. Such an operator takes each pod's
    /// first container for the main one.
    Strings server_command;
    /// The condition that means success. `Failed` is the other end for every kind.
    std::string success_condition;
    /// The field by which a queue holds the job back, or preempts it.
    std::string suspend_field;
    /// The field that limits the time of the job as a whole, if there is one.
    std::string deadline_field;
    /// The init container that the operator adds to wait, for a limited time, for the leading pod.
    std::string leader_wait_container;
    /// Whether its controller makes a Service of the job's name, which is its pods' subdomain.
    bool has_own_subdomain = false;
    /// A command that the controller completes, but only if the job has exactly these words.
    Strings completed_command;
    /// Whether its controller deletes the other pods once one has failed.
    bool deletes_pods_on_failure = false;
    /// No field keeps it from restarting what crashes, so ztune ends it at its first crash.
    bool always_restarts = false;
    /// Labels on its pods.
    std::string job_label;
    std::string role_label;
    std::string index_label;
    /// What a trial needs so that it starts, fails at once and keeps its logs.
    std::vector<Override> overrides;
    /// Fields that must be text although they spell numbers.
    Strings text_fields;
    /// Variables that the operator sets over the user's own.
    Strings reserved_env;
};

/// A replica type of one job.
struct ReplicaSpec {
    /// As the job spells it; empty for a kind without types.
    std::string role;
    /// Where its spec is. Its pod template is `template` below that.
    std::string pointer;
};

/// MPIJob is there twice, once for each of its APIs.
const std::vector<JobKind>& known_kinds();
Strings kind_names();

/// By name or plural, in any letter case; null if it is not known. `api_version` chooses among
/// those of one name.
const JobKind* find_kind(std::string_view name, std::string_view api_version = "");
/// Throws `Error` if the job's kind is not known.
const JobKind& kind_of(const Json& job);

/// The job's own pod templates, in the order of the kind's roles. A TrainJob has none.
std::vector<ReplicaSpec> replicas_of(const JobKind& kind, const Json& job);

/// The URL path of a namespace's jobs of this kind, or of one of them.
std::string jobs_path(const JobKind& kind, const std::string& name_space,
                      const std::string& name = "");

/// Returns the URL path of a resource of the core API, such as `pods`, in a namespace.
std::string core_path(const std::string& name_space, std::string_view resource);

/// The versions of Kueue's API, newest first.
constexpr std::array<std::string_view, 2> kueue_versions{"v1beta2", "v1beta1"};
/// The URL path of one of Kueue's resources in a namespace.
std::string kueue_path(std::string_view version, const std::string& name_space,
                       const std::string& resource);

} // namespace ztune::kube
