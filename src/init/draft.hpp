#pragma once

#include "init/objectives.hpp"
#include "platform/registry.hpp"

namespace ztune::init {

/// One line of the draft's patch, and the parameter that it passes to the job, if any.
struct DraftRule {
    PatchTarget target = PatchTarget::option;
    std::string key;
    /// The value as YAML text.
    std::string value;
    std::string parameter;
    Tunable tunable;
    /// An inactive rule is written as a comment.
    bool active = false;
    /// Whether the rule may give trial 0 a setting that the base job does not have.
    bool adds_setting = false;
    /// Whether the rule failed validation, and so must stay inactive.
    bool rejected = false;
    std::string remark;
};

/// A spec that `ztune init` is preparing, before it is formatted as YAML.
struct Draft {
    std::string name;
    /// Both become comments at the top of the spec. Warnings are also printed on stderr.
    Strings notes;
    Strings warnings;
    std::string job;
    std::vector<DraftRule> rules;
    /// The value of `patch.command.program`, or empty.
    std::string program;
    ObjectiveCandidate objective;
    /// Alternative objectives, which are written as comments.
    std::vector<ObjectiveCandidate> other_objectives;
    std::int64_t trials = 20;

    /// Returns the first active rule that has a parameter, or null.
    [[nodiscard]] const DraftRule* first_tuned() const;
    /// Returns an unused parameter name for a setting. It prefers the part after the last dot, then
    /// the full name, and then adds a number.
    [[nodiscard]] std::string unique_parameter_name(std::string_view setting) const;
};

/// Drafts a spec from a job and its logs, which are in rank order. Throws `Error` if no spec can
/// run the job.
Draft draft_spec(const InspectedJob& inspected, const std::vector<LogSource>& logs,
                 const InitRequest& request);

/// Returns the draft as the YAML text of a spec.
std::string format_draft(const Draft& draft);

// The next two functions are steps of `draft_spec`.

/// Converts the job's ZenithTune annotation into rules, and warns about each part that it leaves
/// out. A parameter's default is the job's value in `settings`. Returns whether it set the
/// objective.
bool convert_annotation(const Json& job, const std::vector<Setting>& settings, Draft& draft);

/// Selects the likeliest objective that a valid rule affects, or else the job's run time, and
/// activates the rules that affect it. If the draft already tunes a parameter, no rule is
/// activated.
void select_objective_and_rules(const std::vector<Setting>& settings,
                                ObjectiveCandidates candidates, Draft& draft);

} // namespace ztune::init
