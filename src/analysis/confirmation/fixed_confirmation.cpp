// `confirm: N`: the leaders and the baseline run again in N rounds. Round n is repeat n of each. If
// later trials change the leaders, only the rounds that all current finalists ran in count.
#include "analysis/confirmation/confirmation.hpp"

namespace ztune {
namespace {

using Finalist = Confirmation::Finalist;
using Repeat = Confirmation::Repeat;

constexpr std::size_t leader_count = 3;

std::vector<const Trial*> choose_finalists(const Spec& spec, std::vector<const Trial*> trials) {
    const Trial* const first = has_baseline_to_repeat(spec, trials) ? trials[0] : nullptr;
    std::erase_if(trials, [](const Trial* trial) { return trial->baseline; });
    trials = spec.ranking().best_first(std::move(trials), leader_count);
    if (!trials.empty() && first != nullptr) {
        trials.push_back(first);
    }
    std::ranges::sort(trials, {}, &Trial::number);
    return trials;
}

/// Returns whether the trial did not run in the previous round.
bool is_new_finalist(int round, const Trial& trial) {
    return trial.last_attempt(round - 1) == nullptr;
}

class FixedConfirmation {
public:
    FixedConfirmation(const Spec& spec, std::vector<const Trial*> trials);

    [[nodiscard]] Confirmation result() const;

private:
    /// Returns whether the trial is a leader that was rejected before this round.
    [[nodiscard]] bool is_eliminated(const Trial& trial, int round) const;
    [[nodiscard]] bool is_in_progress(int round) const;
    [[nodiscard]] std::optional<Repeat> next() const;
    [[nodiscard]] std::optional<Gain> gain() const;

    const Spec* spec_;
    std::vector<const Trial*> trials_;
    std::vector<Finalist> finalists_;
    /// The rounds in which every finalist ran, apart from finalists that were eliminated.
    std::vector<int> rounds_;
    /// The round to fill next.
    int open_round_ = 1;
};

FixedConfirmation::FixedConfirmation(const Spec& spec, std::vector<const Trial*> trials)
    : spec_(&spec), trials_(std::move(trials)) {
    for (const Trial* const trial : choose_finalists(spec, trials_)) {
        finalists_.emplace_back().trial = trial;
    }
    int latest = 0;
    for (const Trial* const trial : trials_) {
        latest = std::max(latest, trial->runs.back().repeat);
    }
    for (int round = 1; round <= latest; ++round) {
        if (std::ranges::all_of(finalists_, [&](const Finalist& one) {
                return one.trial->last_attempt(round) != nullptr ||
                       is_eliminated(*one.trial, round);
            })) {
            rounds_.push_back(round);
        }
    }
    open_round_ = latest + (is_in_progress(latest) ? 0 : 1);
    for (Finalist& finalist : finalists_) {
        std::vector<const Run*> counted;
        for (const Run& run : finalist.trial->runs) {
            if (has(rounds_, run.repeat)) {
                counted.push_back(&run);
            }
        }
        finalist = make_finalist(spec, *finalist.trial, counted);
    }
}

bool FixedConfirmation::is_eliminated(const Trial& trial, int round) const {
    return !trial.baseline && std::ranges::any_of(trial.runs, [&](const Run& run) {
        return run.repeat < round && !rejection_reason(*spec_, trial, run).empty();
    });
}

// Returns whether the round was started for the current finalists and some have yet to run in it. A
// new finalist always runs first in its first round, so a round that started without any new
// finalist belongs to an earlier set of finalists.
bool FixedConfirmation::is_in_progress(int round) const {
    const auto ran = [&](const Trial* trial) { return trial->last_attempt(round) != nullptr; };
    std::vector<const Trial*> newcomers;
    for (const Finalist& one : finalists_) {
        if (is_new_finalist(round, *one.trial) && !is_eliminated(*one.trial, round)) {
            newcomers.push_back(one.trial);
        }
    }
    return round > 0 && !has(rounds_, round) &&
           std::ranges::count_if(finalists_, ran, &Finalist::trial) ==
               std::ranges::count_if(trials_, ran) &&
           (newcomers.empty() || std::ranges::any_of(newcomers, ran));
}

std::optional<Repeat> FixedConfirmation::next() const {
    const auto is_gone = [&](const Finalist& one) {
        return is_eliminated(*one.trial, open_round_ + 1);
    };
    if (std::ranges::all_of(
            finalists_, [&](const Finalist& one) { return one.trial->baseline || is_gone(one); })) {
        return std::nullopt;
    }
    for (const Finalist& finalist : finalists_) {
        for (const Run& run : finalist.trial->runs) {
            if (run.is_discarded() && &run == finalist.trial->last_attempt(run.repeat) &&
                (run.repeat == open_round_ || has(rounds_, run.repeat))) {
                return Repeat{finalist.trial->number, run.repeat};
            }
        }
    }
    // Each round starts with a different finalist, so that none always runs first.
    std::optional<Repeat> next;
    for (std::size_t k = 0; k < finalists_.size() && std::ssize(rounds_) < spec_->confirm; ++k) {
        const Finalist& one =
            finalists_[(k + static_cast<std::size_t>(open_round_) - 1) % finalists_.size()];
        if (one.trial->last_attempt(open_round_) == nullptr && !is_gone(one) &&
            (!next || is_new_finalist(open_round_, *one.trial))) {
            next = Repeat{one.trial->number, open_round_};
        }
    }
    return next;
}

std::optional<Gain> FixedConfirmation::gain() const {
    const Finalist* const best = best_finalist(*spec_, finalists_);
    if (best == nullptr || !finalists_[0].trial->baseline || finalists_[0].values.empty()) {
        return std::nullopt;
    }
    std::vector<Repeats> leaders;
    for (const Finalist& one : finalists_) {
        if (!one.trial->baseline && !one.values.empty()) {
            leaders.push_back(finalist_losses(*spec_, one));
        }
    }
    return estimate_gain(finalist_losses(*spec_, *best), finalist_losses(*spec_, finalists_[0]),
                         leaders);
}

Confirmation FixedConfirmation::result() const {
    Confirmation result;
    result.finalists = finalists_;
    result.next = next();
    result.complete = !finalists_.empty() && !result.next &&
                      std::ranges::all_of(finalists_, [](const Finalist& one) {
                          return one.trial->runs.back().ended();
                      });
    result.gain = gain();
    return result;
}

} // namespace

Confirmation confirm_in_rounds(const Spec& spec, const std::vector<const Trial*>& trials) {
    return FixedConfirmation(spec, trials).result();
}

} // namespace ztune
