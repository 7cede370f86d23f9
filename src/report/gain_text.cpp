#include "report/gain_text.hpp"

#include "analysis/confirmation/confirmation.hpp"
#include "util/masking.hpp"

namespace ztune {
namespace {

double reported_loss(const StudySummary& summary, const Trial& trial) {
    return summary.spec.ranking().loss(summary.reported_value(trial).value_or(0));
}

bool was_ahead_of_baseline(const StudySummary& summary, const Trial& trial) {
    return trial.run().value &&
           summary.spec.ranking().is_better(trial.run(), summary.baseline_trial().run());
}

/// Returns whether the significance test had too few runs to separate a gain from noise.
bool lacked_repeats(const StudySummary& summary, const ConfirmSummary& confirmed) {
    if (!summary.spec.confirm_auto) {
        return std::ranges::all_of(
            confirmed.finalists, [](const FinalistSummary& one) { return one.values.size() < 2; });
    }
    std::size_t extra_jobs = 0;
    for (const Trial& trial : summary.trials) {
        for (const Run& run : trial.runs) {
            extra_jobs += run.repeat > 0 && &run == trial.last_attempt(run.repeat) ? 1U : 0U;
        }
    }
    return std::ssize(summary.trials) < Confirmation::max_auto_jobs &&
           extra_jobs >= summary.trials.size();
}

GainStatus status_after_repeats(const StudySummary& summary, const ConfirmSummary& confirmed) {
    if (!confirmed.gain) {
        return GainStatus::baseline_not_repeated;
    }
    if (confirmed.gain->significant) {
        return confirmed.gain->deterministic ? GainStatus::deterministic : GainStatus::significant;
    }
    return lacked_repeats(summary, confirmed) ? GainStatus::too_few_repeats
                                              : GainStatus::within_noise;
}

/// Returns why `confirm` has not finished its runs, and what the user can do about it.
std::string unfinished_reason(const StudySummary& summary) {
    if (summary.state == "running") {
        return "the study is still running";
    }
    if (summary.end_reason.empty()) {
        return "the study is paused; 'ztune resume' finishes it";
    }
    int trials = 0;
    for (const Trial& trial : summary.trials) {
        trials = trial.has_result() ? trial.number + 1 : trials;
    }
    const Budget& budget = summary.spec.budget;
    if (summary.spec.confirm_auto && (budget.time || budget.gpu_hours)) {
        return fmt::format(
            "the budget was too small to run the leading trial and the baseline again; raise the "
            "budget and run the spec again with '--trials {}', so that new trials do not use it up",
            trials);
    }
    return fmt::format("the study ended before the leading trial and the baseline had run again; "
                       "run the spec again with '--trials {}'",
                       trials);
}

std::string why_baseline_not_repeated(const StudySummary& summary) {
    return violated_constraint(summary.spec.constraints, summary.baseline_trial().point) != nullptr
               ? "the baseline breaks a constraint, so it cannot run again"
               : "the baseline gave no value when it ran again";
}

std::string why_too_few_repeats(const StudySummary& summary) {
    return summary.spec.confirm_auto
               ? fmt::format(
                     "{0} trials are too few to tell the gain from the noise, because 'confirm: "
                     "auto' runs at most one extra job per trial; set confirm to 3 or more, or "
                     "raise trials if the space has more points, and run the spec again",
                     summary.trials.size())
               : "one repeat cannot tell a gain from the noise; set confirm to auto, or to 3 or "
                 "more";
}

std::string to_sentence(const std::string& clause) {
    return upper(clause.substr(0, 1)) + clause.substr(1) + ".";
}

/// Returns, for example, `30.1% better than the baseline, 58.9 s (trial 0); 90% interval 27.0%
/// to 33.0%`.
std::string baseline_comparison(const StudySummary& summary) {
    const Trial& baseline = summary.baseline_trial();
    const double gain =
        reported_loss(summary, baseline) - reported_loss(summary, summary.best_trial());
    const ValueChange change = objective_change(summary);
    std::string text = fmt::format(
        "{}, {} (trial {})",
        gain == 0 ? "the same as the baseline"
                  : change.against_baseline(gain > 0 ? "better" : "worse"),
        format_with_unit(summary.reported_value(baseline), summary.unit, summary.digits),
        baseline.number);
    const Gain tested = summary.confirmed.value_or(ConfirmSummary{}).gain.value_or(Gain{});
    if (tested.interval) {
        text += fmt::format("; {:.0f}% interval {}", Gain::confidence * 100,
                            change.interval(*tested.interval, summary.spec.objective.direction));
    }
    return text;
}

std::string baseline_is_best_line(const StudySummary& summary) {
    const bool excluded_trial_was_ahead =
        std::ranges::any_of(summary.trials, [&](const Trial& trial) {
            return trial.run().has_reliable_value() && was_ahead_of_baseline(summary, trial);
        });
    return fmt::format("That is the baseline: no trial improved on the defaults{}.",
                       excluded_trial_was_ahead ? " within the bounds and constraints" : "");
}

} // namespace

GainStatus gain_status(const StudySummary& summary) {
    const std::optional<ConfirmSummary>& confirmed = summary.confirmed;
    if (!summary.best) {
        return GainStatus::no_best;
    }
    if (confirmed && !confirmed->has_winner) {
        return GainStatus::all_finalists_failed;
    }
    if (!summary.baseline) {
        return GainStatus::no_baseline;
    }
    if (summary.best == summary.baseline) {
        const bool finalist_was_ahead =
            confirmed && std::ranges::any_of(summary.trials, [&](auto& trial) {
                return summary.find_finalist(trial) != nullptr &&
                       was_ahead_of_baseline(summary, trial);
            });
        return finalist_was_ahead ? GainStatus::baseline_won_repeats : GainStatus::baseline_is_best;
    }
    if (reported_loss(summary, summary.best_trial()) >=
            reported_loss(summary, summary.baseline_trial()) &&
        !summary.disqualification(summary.baseline_trial()).empty()) {
        return GainStatus::no_better;
    }
    if (confirmed) {
        return status_after_repeats(summary, *confirmed);
    }
    if (!summary.spec.confirms()) {
        return GainStatus::unchecked;
    }
    return summary.awaits_confirmation ? GainStatus::unfinished : GainStatus::baseline_not_repeated;
}

ValueChange objective_change(const StudySummary& summary) {
    return {summary.reported_value(summary.baseline_trial()).value_or(0),
            summary.reported_value(summary.best_trial()).value_or(0), summary.unit};
}

std::string gain_line(const StudySummary& summary) {
    if (!summary.best || !summary.baseline) {
        return "";
    }
    const GainStatus status = gain_status(summary);
    if (status == GainStatus::baseline_won_repeats) {
        return "That is the baseline: the leading trial did not beat it when both ran again.";
    }
    if (summary.best == summary.baseline) {
        return status == GainStatus::baseline_is_best ? baseline_is_best_line(summary)
                                                      : "That is the baseline.";
    }
    const bool is_claimed = status == GainStatus::significant ||
                            status == GainStatus::deterministic ||
                            status == GainStatus::unchecked || status == GainStatus::no_better;
    std::string line =
        (is_claimed ? "That is " : "It measured ") + baseline_comparison(summary) + ".";
    const bool settled = summary.confirmed && summary.confirmed->settled_by_trials;
    if (status == GainStatus::significant) {
        line +=
            settled ? " The gain is real." : " The gain is real: it held up when both ran again.";
    }
    if (settled) {
        line += " No job ran again, because other trials count as repeats. Each value is the mean "
                "of the trials that share the deciding setting.";
    }
    const std::string disqualification = summary.disqualification(summary.baseline_trial());
    if (!disqualification.empty() && status != GainStatus::baseline_not_repeated) {
        line += " The baseline cannot win: " + safe_for_display(disqualification) + ".";
    }
    return line;
}

std::optional<Caveat> gain_caveat(const StudySummary& summary) {
    switch (gain_status(summary)) {
    case GainStatus::no_baseline:
        return Caveat{
            Caveat::Kind::no_baseline,
            summary.trials[0].baseline
                ? "There is no gain to report, because the baseline (trial 0) has no value."
                : "There is no baseline: give every parameter a default to see the gain."};
    case GainStatus::unchecked:
        return Caveat{Caveat::Kind::unconfirmed,
                      "The gain has not been checked against noise. To check it, set 'confirm: "
                      "auto' in the spec and run the spec again."};
    case GainStatus::unfinished:
        return Caveat{Caveat::Kind::unconfirmed,
                      "The gain is not confirmed yet, because " + unfinished_reason(summary) + "."};
    case GainStatus::all_finalists_failed:
        return Caveat{Caveat::Kind::unconfirmed,
                      summary.best == summary.baseline
                          ? "Every leading trial failed or was disqualified when it ran again, so "
                            "there is no gain."
                          : "Every leading trial failed or was disqualified when it ran again. "
                            "This is the best of the other trials, and it is not confirmed."};
    case GainStatus::baseline_not_repeated:
        return Caveat{Caveat::Kind::unconfirmed,
                      "No gain is confirmed, because " + why_baseline_not_repeated(summary) + "."};
    case GainStatus::too_few_repeats:
        return Caveat{Caveat::Kind::unconfirmed, to_sentence(why_too_few_repeats(summary))};
    case GainStatus::within_noise:
        return Caveat{Caveat::Kind::within_noise,
                      "The difference from the baseline is within the noise, "
                      "so no gain is claimed."};
    case GainStatus::deterministic:
        return Caveat{Caveat::Kind::seed_not_varied,
                      "The repeats were identical, so the gain stands, but the seed was not varied "
                      "and no noise was measured. If the job has a seed, set it to "
                      "${{ trial.repeat }} to learn whether the gain holds for other seeds."};
    default:
        return std::nullopt;
    }
}

std::string gain_caveat_line(const StudySummary& summary) {
    return gain_caveat(summary).value_or(Caveat{}).message;
}

std::string why_no_baseline(const StudySummary& summary) {
    return !summary.trials.empty() && !summary.trials[0].baseline
               ? "not every parameter has a default"
               : "the baseline has no value";
}

std::string why_no_improvement(const StudySummary& summary) {
    switch (gain_status(summary)) {
    case GainStatus::no_best:
        return "there is no best trial";
    case GainStatus::no_baseline:
        return why_no_baseline(summary);
    case GainStatus::baseline_is_best:
        return "no trial improved on the baseline";
    case GainStatus::baseline_won_repeats:
        return "the leading trial did not beat the baseline when both ran again";
    case GainStatus::no_better:
        return "no eligible trial is better than the baseline";
    case GainStatus::unfinished:
        return "the gain is not confirmed yet: " + unfinished_reason(summary);
    case GainStatus::all_finalists_failed:
        return "every leading trial failed or was disqualified when it ran again";
    case GainStatus::baseline_not_repeated:
        return why_baseline_not_repeated(summary);
    case GainStatus::too_few_repeats:
        return why_too_few_repeats(summary);
    case GainStatus::within_noise:
        return "the difference from the baseline is within the noise";
    default:
        return "the baseline is 0";
    }
}

} // namespace ztune
