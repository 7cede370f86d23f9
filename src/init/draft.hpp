#pragma once

#include "init/objectives.hpp"
#include "platform/registry.hpp"

namespace ztune::init {

/// A line of the patch, with the parameter that it passes on, if any.
struct DraftRule {
    PatchTarget target = PatchTarget::option;
    std::string key;
    /// As YAML.
    std::string value;
    std::string parameter;
    Tunable tunable;
    /// Otherwise it is commented out.
    bool active = false;
    /// It may give trial 0 what the base job does not say.
    bool adds_setting = false;
    /// It failed its proof, so it stays commented out.
    bool rejected = false;
    std::string remark;
};

/// A spec, before it is text.
struct Draft {
    std::string name;
    /// Comments at its top. Warnings are said on stderr too.
    Strings notes;
    Strings warnings;
    std::string job;
    std::vector<DraftRule> rules;
    /// For `patch.command.program`.
    std::string program;
    ObjectiveCandidate objective;
    /// Other objectives, which are commented out.
    std::vector<ObjectiveCandidate> other_objectives;
    std::int64_t trials = 20;

    /// The first active rule that has a parameter, or null.
    [[nodiscard]] const DraftRule* first_tuned() const;
    /// A parameter's name for a setting: its last words, or more of them where those are taken.
    [[nodiscard]] std::string unique_parameter_name(std::string_view setting) const;
};

/// `logs` are in rank order. Throws `Error` where no spec can run the job.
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
