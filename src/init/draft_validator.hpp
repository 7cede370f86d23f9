#pragma once

#include "init/draft.hpp"

namespace ztune::init {

/// Tries drafts as `run` would: parses their text, and applies their patch to the job.
class DraftValidator {
public:
    /// Throws `Error` if no trial can be made of the job.
    DraftValidator(const InspectedJob& inspected, std::filesystem::path spec_folder);

    /// The job's, with its templates filled in.
    [[nodiscard]] const std::vector<ProcessSpec>& processes() const { return processes_; }
    [[nodiscard]] const Json& job() const { return template_.job; }

    /// Marks the rules `unfit` that cannot be placed beside those before them, that change trial 0,
    /// or whose parameter would not reach the job.
    void reject_invalid_rules(Draft& draft) const;
    /// Throws `Error` unless the draft parses, and its trial 0 has the job's own settings.
    void validate(const Draft& draft) const;

private:
    [[nodiscard]] Spec parse(const Draft& draft) const;
    [[nodiscard]] std::vector<ProcessSpec> processes_at(const Spec& spec, const Point& point) const;
    [[nodiscard]] bool preserves_base_job(const Draft& draft, const Spec& spec) const;
    /// Why its last rule is unfit, or empty.
    [[nodiscard]] std::string last_rule_problem(const Draft& draft) const;

    bool templated_;
    std::filesystem::path spec_folder_;
    JobTemplate template_;
    std::vector<ProcessSpec> processes_;
};

} // namespace ztune::init
