#include "study/standings.hpp"

#include "extract/score.hpp"

namespace ztune {

bool can_win(const Spec& spec, const Trial& trial) {
    return trial.run().value && broken_bound(spec, trial.run().metrics).empty();
}

bool beats(const Spec& spec, const Trial& trial, const Trial* best) {
    if (!can_win(spec, trial)) {
        return false;
    }
    return best == nullptr || std::pair(observe(spec, trial).loss, trial.number) <
                                  std::pair(observe(spec, *best).loss, best->number);
}

Observation observe(const Spec& spec, const Trial& trial) {
    const Run& run = trial.run();
    Observation seen{trial.point, Observation::Outcome::bad, 0};
    if (!trial.has_result()) {
        seen.outcome = Observation::Outcome::pending;
    } else if (can_win(spec, trial)) {
        seen.outcome = Observation::Outcome::measured;
        seen.loss =
            run.value.value_or(0) * (spec.objective.direction == Direction::minimize ? 1 : -1);
    } else if (run.failed_by(Reason::lost)) {
        seen.outcome = Observation::Outcome::unknown;
    }
    return seen;
}

} // namespace ztune
