#pragma once

#include "store/store.hpp"

#include <set>

namespace ztune {

/// What `--retry` asks for.
struct RetryRequest {
    /// Every trial that failed, and every repeat for `confirm` that did.
    bool failed = false;
    std::set<int> trials;

    /// Adds `failed`, or numbers with commas between them. Throws `Error` for anything else.
    void add(std::string_view text);
    [[nodiscard]] bool is_requested() const { return failed || !trials.empty(); }
};

/// Marks the runs that are to be tried again, in one commit, so that any later process runs them.
/// Throws `Error`, and changes nothing, for a trial that is named and cannot run.
void request_retries(Store& store, StudyRecord& study, const Spec& spec, const RetryRequest& retry);

} // namespace ztune
