#pragma once

#include "backend/kubernetes/kinds.hpp"
#include "util/time.hpp"

#include <tuple>

namespace ztune::kube {

/// What one of a job's pods shows. Its times are those of its main container.
struct Pod {
    const Json* json = nullptr;
    std::string name;
    std::string uid;
    std::string container;
    /// Role, index, age, name.
    std::tuple<std::ptrdiff_t, std::int64_t, std::string, std::string> rank;
    std::optional<Time> started;
    std::optional<Time> finished;
    /// Its main container ended with an error, and is not restarted.
    bool crashed = false;
    bool failed = false;
    bool over = false;
    /// Its deletion was asked for before its main container ended.
    bool cut_short = false;
    /// Its node has stopped reporting, so the rest may be out of date.
    bool out_of_touch = false;
    /// The containers that run on after the main one has ended.
    Strings sidecars;
};

/// `json` must outlive the result. `wanted` is the spec's container, or empty.
Pod read_pod(const Kind& kind, const Json& json, const std::string& wanted);

/// Null unless the object has this condition and it is true. The list's order means nothing.
const Json* true_condition(const Json& object, std::string_view type);

/// Those of the init containers first.
std::vector<Json> container_statuses(const Json& pod);

} // namespace ztune::kube
