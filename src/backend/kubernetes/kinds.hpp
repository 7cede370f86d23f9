#pragma once

#include "util/json.hpp"

#include <string>
#include <vector>

namespace ztune::kube {

/// What ztune knows of one kind of job. In a pointer, `*` stands for each replica type.
struct Kind {
    struct Override {
        std::string pointer;
        /// Null removes the field.
        Json value;
        /// It applies only where this pointer names something.
        std::string only_with;
    };

    std::string name;
    std::string api_version;
    std::string plural;
    /// The map from replica types to their specs; empty where `/spec` is the only one.
    std::string replica_specs;
    /// In rank order.
    Strings roles;
    /// The fields of a replica spec that count its pods: those that run together, and all.
    std::string pods_at_once;
    std::string pods_in_all;
    /// The main container's conventional name, if there is one.
    std::string container;
    /// The condition that means success. `Failed` is the other end for every kind.
    std::string success;
    /// Whether its controller deletes the other pods once one has failed.
    bool deletes_pods_on_failure = false;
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
struct Replica {
    /// As the job spells it; empty for a kind without types.
    std::string role;
    /// Where its spec is. Its pod template is `template` below that.
    std::string pointer;
};

const std::vector<Kind>& known_kinds();
Strings kind_names();
/// By name or plural, in any letter case; null if it is not known.
const Kind* find_kind(std::string_view name);
/// Throws `Error` if the job's kind is not known.
const Kind& kind_of(const Json& job);

/// In rank order.
std::vector<Replica> replicas_of(const Kind& kind, const Json& job);

/// The URL path of a namespace's jobs of this kind, or of one of them.
std::string jobs_path(const Kind& kind, const std::string& name_space,
                      const std::string& name = "");

} // namespace ztune::kube
