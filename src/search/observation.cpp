#include "search/observation.hpp"

namespace ztune {

Observation to_observation(const Ranking& ranking, const Trial& trial) {
    const Run& run = trial.run();
    Observation observation{trial.point, Outcome::failed,           0,
                            {},          ranking.losses(run.curve), to_seconds(run.run_time({}))};
    if (!trial.has_result()) {
        observation.outcome = Outcome::pending;
    } else if (run.state == RunState::pruned) {
        observation.outcome = Outcome::pruned;
    } else if (const auto violations = ranking.bound_violations(run.metrics);
               violations && run.value) {
        observation.outcome = ranking.violated_bound(run.metrics).empty() ? Outcome::complete
                                                                          : Outcome::out_of_bounds;
        observation.loss = ranking.loss(run);
        observation.bound_violations = *violations;
    } else if (run.failed_by(FailureReason::lost)) {
        observation.outcome = Outcome::unknown;
    }
    return observation;
}

} // namespace ztune
