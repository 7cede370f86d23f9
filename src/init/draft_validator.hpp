#pragma once

#include "init/draft.hpp"

namespace ztune::init {

/// Checks a draft by doing what `run` would do: it parses the text and patches the job.
class DraftValidator {
public:
    /// Throws `Error` if the job cannot be turned into a trial.
    DraftValidator(const InspectedJob& inspected, std::filesystem::path spec_folder);

    /// Returns the job's processes, with their templates filled in.
    [[nodiscard]] const std::vector<ProcessSpec>& processes() const { return processes_; }
    [[nodiscard]] const Json& job() const { return template_.job; }

    /// Rejects each rule that conflicts with an earlier rule, that changes trial 0, or whose
    /// parameter would not reach the job.
    void reject_invalid_rules(Draft& draft) const;
    /// Throws `Error` unless the draft parses and its trial 0 has the same settings as the job.
    void validate(const Draft& draft) const;

private:
    [[nodiscard]] Spec parse(const Draft& draft) const;
    [[nodiscard]] std::vector<ProcessSpec> processes_at(const Spec& spec, const Point& point) const;
    [[nodiscard]] bool preserves_base_job(const Draft& draft, const Spec& spec) const;
    /// Returns why the draft's last rule is invalid, or an empty string if it is valid.
    [[nodiscard]] std::string last_rule_problem(const Draft& draft) const;

    bool templated_;
    std::filesystem::path spec_folder_;
    JobTemplate template_;
    std::vector<ProcessSpec> processes_;
};

} // namespace ztune::init
