#include "study/confirmation.hpp"

#include "extract/score.hpp"
#include "study/standings.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

constexpr std::size_t leader_count = 3;

std::vector<const Trial*> choose_finalists(const Spec& spec, std::vector<const Trial*> trials) {
    const Trial* const first = trials.empty() ? nullptr : trials[0];
    std::erase_if(trials,
                  [&](const Trial* trial) { return trial->baseline || !can_win(spec, *trial); });
    std::ranges::sort(trials, [&](const Trial* a, const Trial* b) { return beats(spec, *a, b); });
    trials.resize(std::min(trials.size(), leader_count));
    if (!trials.empty() && first->baseline && first->run().value &&
        broken_constraint(spec, first->point) == nullptr) {
        trials.push_back(first);
    }
    std::ranges::sort(trials, {}, &Trial::number);
    return trials;
}

/// It was not a finalist in the round before.
bool is_new_in(int round, const Trial& trial) {
    return trial.last_of(round - 1) == nullptr;
}

/// What a repeat shows to be wrong with its point. A cluster's fault shows nothing, and the
/// baseline is the job that runs today, failures and all.
std::string flaw_of(const Spec& spec, const Trial& trial, const Run& run) {
    if (run.value) {
        return broken_bound(spec, run.metrics);
    }
    const bool own_fault =
        run.failure && !run.failed_by(Reason::lost) && !run.failed_by(Reason::cannot_start);
    return own_fault && !trial.baseline
               ? fmt::format("it failed ({})", name_of(run.failure->reason))
               : "";
}

} // namespace

Confirmation::Confirmation(const Spec& spec, std::vector<const Trial*> trials)
    : spec_(&spec), trials_(std::move(trials)) {
    if (spec.confirm == 0) {
        return;
    }
    for (const Trial* const trial : choose_finalists(spec, trials_)) {
        finalists_.push_back({trial, {}, {}});
    }
    int latest = 0;
    for (const Trial* const trial : trials_) {
        latest = std::max(latest, trial->runs.back().repeat);
    }
    for (int round = 1; round <= latest; ++round) {
        if (std::ranges::all_of(finalists_, [&](const Finalist& one) {
                return one.trial->last_of(round) != nullptr || is_out(*one.trial, round);
            })) {
            rounds_.push_back(round);
        }
    }
    open_round_ = latest + (is_under_way(latest) ? 0 : 1);
    for (Finalist& finalist : finalists_) {
        tally(finalist);
    }
}

bool Confirmation::is_out(const Trial& trial, int round) const {
    return !trial.baseline && std::ranges::any_of(trial.runs, [&](const Run& run) {
        return run.repeat < round && !flaw_of(*spec_, trial, run).empty();
    });
}

// Whether the round was begun for these finalists, and lacks some of them. A new finalist opens its
// first round, so one that began without any is from before they came.
bool Confirmation::is_under_way(int round) const {
    const auto ran = [&](const Trial* trial) { return trial->last_of(round) != nullptr; };
    std::vector<const Trial*> newcomers;
    for (const Finalist& one : finalists_) {
        if (is_new_in(round, *one.trial) && !is_out(*one.trial, round)) {
            newcomers.push_back(one.trial);
        }
    }
    return round > 0 && !has(rounds_, round) &&
           std::ranges::count_if(finalists_, ran, &Finalist::trial) ==
               std::ranges::count_if(trials_, ran) &&
           (newcomers.empty() || std::ranges::any_of(newcomers, ran));
}

void Confirmation::tally(Finalist& finalist) const {
    for (const Run& run : finalist.trial->runs) {
        if (run.value && has(rounds_, run.repeat)) {
            finalist.values.push_back(*run.value);
        }
        const std::string flaw = flaw_of(*spec_, *finalist.trial, run);
        if (finalist.flaw.empty() && !flaw.empty()) {
            finalist.flaw =
                run.repeat > 0 ? fmt::format("in repeat {}, {}", run.repeat, flaw) : flaw;
        }
    }
    if (finalist.flaw.empty() && finalist.values.empty()) {
        finalist.flaw = "no repeat gave a value";
    }
}

std::optional<Confirmation::Repeat> Confirmation::next() const {
    const auto is_gone = [&](const Finalist& one) { return is_out(*one.trial, open_round_ + 1); };
    if (std::ranges::all_of(
            finalists_, [&](const Finalist& one) { return one.trial->baseline || is_gone(one); })) {
        return std::nullopt;
    }
    for (const Finalist& finalist : finalists_) {
        const Run& last = finalist.trial->runs.back();
        if (last.state == State::cancelled &&
            (last.repeat == open_round_ || has(rounds_, last.repeat))) {
            return Repeat{finalist.trial->number, last.repeat};
        }
    }
    // Each round starts with another finalist, so that none always runs first.
    std::optional<Repeat> next;
    for (std::size_t k = 0; k < finalists_.size() && std::ssize(rounds_) < spec_->confirm; ++k) {
        const Finalist& one =
            finalists_[(k + static_cast<std::size_t>(open_round_) - 1) % finalists_.size()];
        if (one.trial->last_of(open_round_) == nullptr && !is_gone(one) &&
            (!next || is_new_in(open_round_, *one.trial))) {
            next = Repeat{one.trial->number, open_round_};
        }
    }
    return next;
}

bool Confirmation::is_complete() const {
    return !finalists_.empty() && !next() &&
           std::ranges::all_of(finalists_,
                               [](const Finalist& one) { return one.trial->runs.back().ended(); });
}

Repeats Confirmation::losses_of(const Finalist& finalist) const {
    Repeats losses;
    for (const double value : finalist.values) {
        losses.push_back(loss_of(*spec_, value));
    }
    return losses;
}

const Confirmation::Finalist* Confirmation::winner() const {
    const Finalist* best = nullptr;
    for (const Finalist& one : finalists_) {
        if (one.flaw.empty() &&
            (best == nullptr || loss_of(*spec_, one.mean()) < loss_of(*spec_, best->mean()))) {
            best = &one;
        }
    }
    const bool contested = std::ranges::any_of(
        finalists_, [](const Finalist& one) { return !one.trial->baseline && one.flaw.empty(); });
    return contested ? best : nullptr;
}

const Trial* Confirmation::best() const {
    if (const Finalist* const won = winner()) {
        return won->trial;
    }
    const Trial* best = nullptr;
    for (const Trial* const trial : trials_) {
        const bool sound = std::ranges::all_of(
            trial->runs, [&](const Run& run) { return flaw_of(*spec_, *trial, run).empty(); });
        best = sound && beats(*spec_, *trial, best) ? trial : best;
    }
    return best;
}

const Confirmation::Finalist* Confirmation::baseline() const {
    const bool there =
        !finalists_.empty() && finalists_[0].trial->baseline && !finalists_[0].values.empty();
    return there ? finalists_.data() : nullptr;
}

std::optional<Gain> Confirmation::gain() const {
    const Finalist* const best = winner();
    const Finalist* const before = baseline();
    if (best == nullptr || before == nullptr || best == before) {
        return std::nullopt;
    }
    std::vector<Repeats> leaders;
    for (const Finalist& one : finalists_) {
        if (&one != before && !one.values.empty()) {
            leaders.push_back(losses_of(one));
        }
    }
    return gain_of(losses_of(*best), losses_of(*before), leaders);
}

} // namespace ztune
