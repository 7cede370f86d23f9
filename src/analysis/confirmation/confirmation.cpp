#include "analysis/confirmation/confirmation.hpp"

#include <fmt/core.h>

namespace ztune {

bool has_baseline_to_repeat(const Spec& spec, const std::vector<const Trial*>& trials) {
    return !trials.empty() && trials[0]->baseline && trials[0]->run().value &&
           violated_constraint(spec.constraints, trials[0]->point) == nullptr;
}

// A cluster fault says nothing about a point. The baseline is the job that the user runs today, so
// its failures do not count against it either.
std::string rejection_reason(const Spec& spec, const Trial& trial, const Run& run) {
    if (run.retried) {
        return "";
    }
    if (run.value) {
        return run.has_reliable_value() ? spec.ranking().violated_bound(run.metrics) : "";
    }
    const bool own_fault = run.failure && !run.failed_by(FailureReason::lost) &&
                           !run.failed_by(FailureReason::cannot_start) &&
                           !run.ran_changed_input() && &run == trial.last_attempt(run.repeat);
    return own_fault && !trial.baseline
               ? fmt::format("it failed ({})", name_of(run.failure->reason))
               : "";
}

Confirmation::Finalist make_finalist(const Spec& spec, const Trial& trial,
                                     const std::vector<const Run*>& counted) {
    Confirmation::Finalist finalist;
    finalist.trial = &trial;
    for (const Run* const run : counted) {
        if (run->has_reliable_value() && !run->retried) {
            finalist.values.push_back(run->value.value_or(0));
            finalist.runs.push_back(run);
        }
    }
    for (const Run& run : trial.runs) {
        const std::string reason = rejection_reason(spec, trial, run);
        if (finalist.rejection.empty() && !reason.empty()) {
            finalist.rejected_in_repeat = run.repeat > 0;
            finalist.rejection =
                run.repeat > 0 ? fmt::format("in repeat {}, {}", run.repeat, reason) : reason;
        }
    }
    return finalist;
}

Repeats finalist_losses(const Spec& spec, const Confirmation::Finalist& finalist) {
    Repeats losses;
    for (const double value : finalist.values) {
        losses.push_back(spec.ranking().loss(value));
    }
    return losses;
}

const Confirmation::Finalist* best_finalist(const Spec& spec,
                                            const std::vector<Confirmation::Finalist>& finalists) {
    const Confirmation::Finalist* best = nullptr;
    bool contested = false;
    for (const Confirmation::Finalist& one : finalists) {
        if (one.rejection.empty() && !one.values.empty()) {
            contested = contested || !one.trial->baseline;
            if (best == nullptr || spec.ranking().is_better(one.mean(), best->mean())) {
                best = &one;
            }
        }
    }
    return contested ? best : nullptr;
}

Confirmation confirmation_state(const Spec& spec, const std::vector<const Trial*>& trials) {
    Confirmation result;
    if (spec.confirm_auto) {
        result = confirm_sequentially(spec, trials);
    } else if (spec.confirm > 0) {
        result = confirm_in_rounds(spec, trials);
    }
    for (Confirmation::Finalist& one : result.finalists) {
        if (one.rejection.empty() && one.values.empty()) {
            one.rejection = "no repeat gave a value";
        }
    }
    if (const Confirmation::Finalist* const winner = best_finalist(spec, result.finalists)) {
        result.has_winner = true;
        result.best = winner->trial;
    } else {
        for (const Trial* const trial : trials) {
            const bool sound = std::ranges::all_of(trial->runs, [&](const Run& run) {
                return rejection_reason(spec, *trial, run).empty();
            });
            result.best = sound && spec.ranking().beats(*trial, result.best) ? trial : result.best;
        }
    }
    if (!result.has_winner || result.best->baseline) {
        result.gain.reset();
    }
    return result;
}

} // namespace ztune
