#pragma once

#include "search/pruners/pruner.hpp"

#include <cmath>

namespace ztune {

/// How a trial compares with its peers, which are the other trials that reached the same step.
/// Trials that failed or cannot win are not peers, so they never displace a trial that can win.
struct PeerComparison {
    std::int64_t step = 0;
    double loss = 0;
    std::vector<double> peer_losses;
    /// The last step of each complete peer.
    std::vector<double> final_steps;
    /// The lowest final loss of a complete peer.
    double best = HUGE_VAL;
    /// How many peers have a lower loss at the step, and how many of them are still running.
    std::int64_t ahead = 0;
    std::int64_t running_ahead = 0;
};

/// The base of the rules that compare learning curves. It finds a trial's peers, asks the rule for
/// a verdict, and checks the verdict against a prediction of the trial's final loss.
class CurvePruner : public Pruner {
public:
    explicit CurvePruner(const Spec& spec) : spec_(&spec) {}

    [[nodiscard]] std::string reason_to_prune(const History& history, std::size_t trial,
                                              std::int64_t judged) const final;

protected:
    /// Returns the step at which a trial is judged next, after its report at step `previous`. A
    /// trial that reports nothing at that exact step is judged at its first later report.
    [[nodiscard]] virtual std::int64_t next_check(std::int64_t previous) const = 0;
    [[nodiscard]] virtual std::int64_t min_peers() const = 0;
    /// Returns how the trial fails the rule, such as `is worse than...`, or an empty string if it
    /// passes.
    [[nodiscard]] virtual std::string verdict(const PeerComparison& peers) const = 0;
    /// Returns whether a trial that passes must also be predicted to win, once the study has no
    /// steps to spare.
    [[nodiscard]] virtual bool enforces_step_budget() const { return false; }

    [[nodiscard]] const StopEarly& settings() const { return spec_->stop_early; }
    /// Formats a loss as a value of the objective.
    [[nodiscard]] std::string format_loss(double loss) const;

private:
    [[nodiscard]] std::string final_verdict(const History& history, std::size_t trial,
                                            const PeerComparison& peers) const;

    const Spec* spec_;
};

} // namespace ztune
