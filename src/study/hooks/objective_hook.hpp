#pragma once

#include "study/hooks/hook.hpp"
#include "study/run/run_logs.hpp"
#include "study/study_context.hpp"

namespace ztune {

/// Gets a job's reading from `objective.exec`. It tries the logs in the same order as a regex
/// would.
class ObjectiveHook {
public:
    /// `context` and `logs` must outlive this object. `parsed_logs` are in rank order.
    ObjectiveHook(StudyContext& context, const RunLogs& logs, Json input,
                  const std::vector<ParsedLog>& parsed_logs);

    /// Sets `objective` in each log that the hook is tried on. Returns true when it has finished.
    bool poll(std::vector<ParsedLog>& parsed_logs);

private:
    StudyContext* context_;
    const RunLogs* logs_;
    Json input_;
    /// The streams that are still to be tried, in reverse order.
    Strings streams_left_;
    std::optional<HookCall> call_;
};

/// Runs `objective.exec` on a log and waits for its reading. Sets `timed_out` if the hook exceeded
/// its time limit.
PatternResult run_objective_hook(const Spec& spec, const fs::path& log, const Json& input,
                                 bool& timed_out);

} // namespace ztune
