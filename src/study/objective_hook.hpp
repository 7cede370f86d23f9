#pragma once

#include "study/hook.hpp"
#include "study/run_logs.hpp"
#include "study/study_context.hpp"

namespace ztune {

/// Gets a job's reading from `objective.exec`, trying its logs in the order in which a regex would.
class ObjectiveHook {
public:
    /// `shop` and `logs` must outlive this. `findings` are in rank order.
    ObjectiveHook(StudyContext& shop, const RunLogs& logs, Json input,
                  const std::vector<ParsedLog>& findings);

    /// True once it has given each of the findings that it needed to try its `objective`.
    bool poll(std::vector<ParsedLog>& findings);

private:
    StudyContext* context_;
    const RunLogs* logs_;
    Json input_;
    /// The streams still to try, the next one last.
    Strings streams_left_;
    std::optional<HookCall> call_;
};

/// Waits for what `objective.exec` reads in a log. Sets `hung` if it passed its time limit.
PatternResult run_objective_hook(const Spec& spec, const fs::path& log, const Json& input,
                                 bool& hung);

} // namespace ztune
