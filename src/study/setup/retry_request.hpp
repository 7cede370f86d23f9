#pragma once

#include "store/store.hpp"

#include <set>

namespace ztune {

/// The trials that `--retry` selects.
struct RetryRequest {
    /// Selects every failed trial, and every failed repeat for `confirm`.
    bool failed = false;
    std::set<int> trials;

    /// Parses `failed` or comma-separated trial numbers. Throws `Error` for anything else.
    void add(std::string_view text);
    [[nodiscard]] bool is_requested() const { return failed || !trials.empty(); }
};

/// Marks the runs to retry in one commit, so that any later process runs them. Throws `Error`, and
/// changes nothing, if a trial that is selected by number cannot run.
void request_retries(Store& store, StudyRecord& study, const Spec& spec, const RetryRequest& retry);

} // namespace ztune
