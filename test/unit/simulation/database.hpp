#pragma once

#include "simulation/fake_cluster.hpp"
#include "store/store.hpp"
#include "util/files.hpp"

#include <set>

namespace ztune::simulation {

/// One database of a schedule, and the checks of its invariants. `path` changes when it is moved.
struct Database {
    fs::path path;
    /// What `run` would store if the database held no study.
    StudyRecord plan;
    bool deleted = false;
    bool finished = false;
    /// The names of the jobs that its processes have made requests about.
    std::set<std::string> jobs = {}; // NOLINT(readability-redundant-member-init)
    /// The results that were reported: the trial, the repeat, and how many attempts were retried.
    std::set<std::tuple<int, int, long>> reported = {}; // NOLINT(readability-redundant-member-init)

    /// These return what another process would find.
    [[nodiscard]] std::vector<Trial> trials() const;
    [[nodiscard]] std::optional<StudyRecord> study() const;
    /// Returns whether the study last ran at this path.
    [[nodiscard]] bool last_ran_here() const;

    void check_creation(const Spec& spec, const FakeCluster& cluster, const JobRef& ref) const;
    /// `cancel_times` are the times at which the user cancelled or stopped a study.
    void check_ending(const FakeJob& job, const std::vector<Time>& cancel_times) const;
    void check_nothing_left(const FakeCluster& cluster, bool none_kept) const;
    void check_no_duplicates(const FakeCluster& cluster) const;
    void check_results(const Spec& spec, const FakeCluster& cluster) const;
};

} // namespace ztune::simulation
