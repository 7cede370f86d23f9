// `confirm: auto`: the leader and the baseline run again until a sequential test has decided.
#include "analysis/trial_evidence.hpp"
#include "study/confirmation_rules.hpp"
#include "study/standings.hpp"

#include <set>

namespace ztune {
namespace {

using Finalist = Confirmation::Finalist;
using Trials = std::vector<const Trial*>;

/// The runs of a trial's repeats from `first` on: the last attempt of each, unless it was
/// cancelled or is to be retried.
std::vector<const Run*> repeats_of(const Trial& trial, int first) {
    std::vector<const Run*> runs;
    for (const Run& run : trial.runs) {
        if (run.repeat >= first && &run == trial.last_of(run.repeat) && !run.is_void()) {
            runs.push_back(&run);
        }
    }
    return runs;
}

/// The trials that can win and are ahead of the baseline, the best first.
Trials leaders_of(const Spec& spec, Trials trials) {
    const double to_beat = loss_of(spec, trials.at(0)->run().value.value_or(0));
    std::erase_if(trials, [&](const Trial* trial) {
        return !can_win(spec, *trial) || loss_of(spec, trial->run().value.value_or(0)) >= to_beat;
    });
    std::ranges::sort(trials, [&](const Trial* a, const Trial* b) { return beats(spec, *a, b); });
    return trials;
}

class SequentialConfirmation {
public:
    SequentialConfirmation(const Spec& spec, const Trials& trials)
        : spec_(&spec), trials_(&trials), baseline_(trials.at(0)) {
        for (const Trial* const trial : trials) {
            latest_repeat_ = std::max(latest_repeat_, trial->runs.back().repeat);
            under_way_ = under_way_ || !trial->runs.back().ended();
            if (trial->run().has_whole_value()) {
                losses_.push_back({&trial->point, loss_of(spec, trial->run().value.value_or(0))});
            }
        }
    }

    Confirmation carry_out() {
        for (const Trial* const leader : leaders_of(*spec_, *trials_)) {
            if (!test(*leader)) {
                break;
            }
        }
        std::ranges::sort(result_.finalists, {},
                          [](const Finalist& one) { return one.trial->number; });
        result_.complete = !result_.finalists.empty() && !result_.next && !under_way_;
        return result_;
    }

private:
    /// The repeats of one leader, and those of the baseline since the leader's first.
    struct Series {
        int first_repeat = 1;
        std::vector<const Run*> of_leader;
        std::vector<const Run*> of_baseline;

        [[nodiscard]] int size() const {
            return static_cast<int>(of_leader.size() + of_baseline.size());
        }
    };

    [[nodiscard]] Series series_of(const Trial& leader) const {
        const auto first = std::ranges::upper_bound(leader.runs, 0, {}, &Run::repeat);
        const int first_repeat = first != leader.runs.end() ? first->repeat : latest_repeat_ + 1;
        return {first_repeat, repeats_of(leader, 1), repeats_of(*baseline_, first_repeat)};
    }

    [[nodiscard]] int jobs_left() const {
        return std::min(Confirmation::most_auto_jobs, static_cast<int>(trials_->size())) -
               static_cast<int>(spent_.size());
    }

    /// Returns true if the leader turned out to have a flaw, so that the next one takes its place.
    bool test(const Trial& leader) {
        const Series series = series_of(leader);
        spent_.insert(series.of_leader.begin(), series.of_leader.end());
        spent_.insert(series.of_baseline.begin(), series.of_baseline.end());
        const Finalist challenger = finalist_of(*spec_, leader, series.of_leader);
        if (!challenger.flaw.empty()) {
            result_.finalists.push_back(challenger);
            return true;
        }
        if (series.size() == 0 && result_.finalists.empty() && settle_by_trials(leader)) {
            return false;
        }
        if (series.size() == 0 && jobs_left() < 2) {
            return false;
        }
        const Finalist baseline = finalist_of(*spec_, *baseline_, series.of_baseline);
        result_.finalists.push_back(challenger);
        result_.finalists.push_back(baseline);
        const TestResult tested = test_gain(measurements_of(challenger), measurements_of(baseline),
                                            neighbours_beside(leader), resolution_of(losses_));
        result_.gain = tested.gain;
        const bool stays = is_analysed_after(series.size()) && (under_way_ || tested.decided);
        if (!stays && jobs_left() > 0) {
            result_.next = next_repeat(leader, series);
        }
        return false;
    }

    /// The order is leader, baseline, baseline, leader and so on, which cancels a steady drift.
    [[nodiscard]] Confirmation::Repeat next_repeat(const Trial& leader,
                                                   const Series& series) const {
        const std::size_t done = series.of_leader.size();
        const bool leaders_turn =
            done == series.of_baseline.size() ? done % 2 == 0 : done < series.of_baseline.size();
        const Trial& trial = leaders_turn ? leader : *baseline_;
        const Run& last = trial.runs.back();
        const int repeat = last.repeat + (last.is_void() ? 0 : 1);
        return {trial.number, std::max(repeat, series.first_repeat),
                is_analysed_after(series.size() + 1) ? 1 : 2};
    }

    [[nodiscard]] Measurements measurements_of(const Finalist& finalist) const {
        return {loss_of(*spec_, finalist.trial->run().value.value_or(0)),
                losses_of(*spec_, finalist)};
    }

    [[nodiscard]] std::vector<NeighbourPair> neighbours_beside(const Trial& leader) const {
        std::vector<TrialLoss> others = losses_;
        std::erase_if(others, [&](const TrialLoss& one) {
            return one.point == &leader.point || one.point == &baseline_->point;
        });
        return closest_pairs(*spec_, others);
    }

    /// Other trials may already have repeated both values, so that no job is needed.
    bool settle_by_trials(const Trial& leader) {
        const auto index = std::ranges::find(losses_, &leader.point, &TrialLoss::point);
        const auto groups =
            baseline_->run().has_whole_value()
                ? find_replicates(losses_, static_cast<std::size_t>(index - losses_.begin()))
                : std::nullopt;
        if (!groups) {
            return false;
        }
        const auto add = [&](const Trial& trial, Repeats values) {
            // Turning a loss back into a value is the same change of sign.
            std::ranges::transform(values, values.begin(),
                                   [&](double loss) { return loss_of(*spec_, loss); });
            Finalist& finalist = result_.finalists.emplace_back(finalist_of(*spec_, trial, {}));
            finalist.values = std::move(values);
        };
        add(*baseline_, groups->baseline);
        add(leader, groups->leader);
        result_.gain = gain_of(groups->leader, groups->baseline, {groups->leader});
        result_.settled_by_trials = true;
        return true;
    }

    const Spec* spec_;
    const Trials* trials_;
    const Trial* baseline_;
    std::vector<TrialLoss> losses_;
    int latest_repeat_ = 0;
    bool under_way_ = false;
    /// The runs that count against the limit on extra jobs.
    std::set<const Run*> spent_;
    Confirmation result_;
};

} // namespace

Confirmation confirm_sequentially(const Spec& spec, const Trials& trials) {
    return has_baseline_to_repeat(spec, trials) ? SequentialConfirmation(spec, trials).carry_out()
                                                : Confirmation{};
}

} // namespace ztune
