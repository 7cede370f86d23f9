// `confirm: auto`: the leader and the baseline run again until a sequential test has decided.
#include "analysis/confirmation/confirmation.hpp"
#include "analysis/confirmation/trial_noise.hpp"

#include <set>

namespace ztune {
namespace {

using Finalist = Confirmation::Finalist;
using Trials = std::vector<const Trial*>;

/// Returns the last attempt of each repeat from `first` on, except for attempts that were cancelled
/// or are to be retried.
std::vector<const Run*> counted_repeats(const Trial& trial, int first) {
    std::vector<const Run*> runs;
    for (const Run& run : trial.runs) {
        if (run.repeat >= first && &run == trial.last_attempt(run.repeat) && !run.is_discarded()) {
            runs.push_back(&run);
        }
    }
    return runs;
}

/// Returns the eligible trials that are better than the baseline, best first.
Trials ranked_leaders(const Spec& spec, Trials trials) {
    const Ranking ranking = spec.ranking();
    const Run& baseline = trials.at(0)->run();
    std::erase_if(trials,
                  [&](const Trial* trial) { return !ranking.is_better(trial->run(), baseline); });
    return ranking.best_first(std::move(trials));
}

class SequentialConfirmation {
public:
    SequentialConfirmation(const Spec& spec, const Trials& trials)
        : spec_(&spec), trials_(&trials), baseline_(trials.at(0)) {
        for (const Trial* const trial : trials) {
            latest_repeat_ = std::max(latest_repeat_, trial->runs.back().repeat);
            has_active_run_ = has_active_run_ || !trial->runs.back().ended();
            if (trial->run().has_reliable_value()) {
                losses_.push_back({&trial->point, spec.ranking().loss(trial->run())});
            }
        }
    }

    Confirmation evaluate() {
        for (const Trial* const leader : ranked_leaders(*spec_, *trials_)) {
            if (!test_leader(*leader)) {
                break;
            }
        }
        std::ranges::sort(result_.finalists, {},
                          [](const Finalist& one) { return one.trial->number; });
        result_.complete = !result_.finalists.empty() && !result_.next && !has_active_run_;
        return result_;
    }

private:
    /// The repeats of one leader, and those of the baseline since the leader's first.
    struct Series {
        int first_repeat = 1;
        std::vector<const Run*> leader_runs;
        std::vector<const Run*> baseline_runs;

        [[nodiscard]] int size() const {
            return static_cast<int>(leader_runs.size() + baseline_runs.size());
        }
    };

    [[nodiscard]] Series repeat_series(const Trial& leader) const {
        const auto first = std::ranges::upper_bound(leader.runs, 0, {}, &Run::repeat);
        const int first_repeat = first != leader.runs.end() ? first->repeat : latest_repeat_ + 1;
        return {first_repeat, counted_repeats(leader, 1),
                counted_repeats(*baseline_, first_repeat)};
    }

    [[nodiscard]] int jobs_left() const {
        return std::min(Confirmation::max_auto_jobs, static_cast<int>(trials_->size())) -
               static_cast<int>(counted_runs_.size());
    }

    /// Returns true if the leader is rejected, so that the next leader should be tested instead.
    bool test_leader(const Trial& leader) {
        const Series series = repeat_series(leader);
        counted_runs_.insert(series.leader_runs.begin(), series.leader_runs.end());
        counted_runs_.insert(series.baseline_runs.begin(), series.baseline_runs.end());
        const Finalist challenger = make_finalist(*spec_, leader, series.leader_runs);
        if (!challenger.rejection.empty()) {
            result_.finalists.push_back(challenger);
            return true;
        }
        if (series.size() == 0 && result_.finalists.empty() && settle_by_replicates(leader)) {
            return false;
        }
        if (series.size() == 0 && jobs_left() < 2) {
            return false;
        }
        const Finalist baseline = make_finalist(*spec_, *baseline_, series.baseline_runs);
        result_.finalists.push_back(challenger);
        result_.finalists.push_back(baseline);
        const GainTestResult tested =
            test_gain(measurements_of(challenger), measurements_of(baseline),
                      neighbour_pairs(leader), loss_resolution(losses_));
        result_.gain = tested.gain;
        const bool stays = is_analysis_due(series.size()) && (has_active_run_ || tested.decided);
        if (!stays && jobs_left() > 0) {
            result_.next = next_repeat(leader, series);
        }
        return false;
    }

    /// The order is leader, baseline, baseline, leader and so on, which cancels a steady drift.
    [[nodiscard]] Confirmation::Repeat next_repeat(const Trial& leader,
                                                   const Series& series) const {
        const std::size_t done = series.leader_runs.size();
        const bool leaders_turn = done == series.baseline_runs.size()
                                      ? done % 2 == 0
                                      : done < series.baseline_runs.size();
        const Trial& trial = leaders_turn ? leader : *baseline_;
        const Run& last = trial.runs.back();
        const int repeat = last.repeat + (last.is_discarded() ? 0 : 1);
        return {trial.number, std::max(repeat, series.first_repeat),
                is_analysis_due(series.size() + 1) ? 1 : 2};
    }

    [[nodiscard]] PointLosses measurements_of(const Finalist& finalist) const {
        return {spec_->ranking().loss(finalist.trial->run()), finalist_losses(*spec_, finalist)};
    }

    [[nodiscard]] std::vector<NeighbourPair> neighbour_pairs(const Trial& leader) const {
        std::vector<TrialLoss> others = losses_;
        std::erase_if(others, [&](const TrialLoss& one) {
            return one.point == &leader.point || one.point == &baseline_->point;
        });
        return closest_pairs(*spec_, others);
    }

    /// Decides without any job if other trials act as repeats of the leader and the baseline.
    bool settle_by_replicates(const Trial& leader) {
        const auto index = std::ranges::find(losses_, &leader.point, &TrialLoss::point);
        const auto groups =
            baseline_->run().has_reliable_value()
                ? find_replicates(losses_, static_cast<std::size_t>(index - losses_.begin()))
                : std::nullopt;
        if (!groups) {
            return false;
        }
        const auto add = [&](const Trial& trial, Repeats values) {
            std::ranges::transform(values, values.begin(),
                                   [&](double loss) { return spec_->ranking().value(loss); });
            Finalist& finalist = result_.finalists.emplace_back(make_finalist(*spec_, trial, {}));
            finalist.values = std::move(values);
        };
        add(*baseline_, groups->baseline);
        add(leader, groups->leader);
        result_.gain = estimate_gain(groups->leader, groups->baseline, {groups->leader});
        result_.settled_by_trials = true;
        return true;
    }

    const Spec* spec_;
    const Trials* trials_;
    const Trial* baseline_;
    std::vector<TrialLoss> losses_;
    int latest_repeat_ = 0;
    bool has_active_run_ = false;
    /// The runs that count against the limit on extra jobs.
    std::set<const Run*> counted_runs_;
    Confirmation result_;
};

} // namespace

Confirmation confirm_sequentially(const Spec& spec, const Trials& trials) {
    return has_baseline_to_repeat(spec, trials) ? SequentialConfirmation(spec, trials).evaluate()
                                                : Confirmation{};
}

} // namespace ztune
