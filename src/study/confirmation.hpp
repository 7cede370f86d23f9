#pragma once

#include "search/gain.hpp"
#include "spec/spec.hpp"

namespace ztune {

/// `confirm`: the leaders and the baseline are run again in rounds, and the winner is named on
/// those runs alone. Round n is repeat n of each. All follows from the trials, so nothing more is
/// stored; when more trials change the leaders, only rounds that all of them ran in count.
class Confirmation {
public:
    struct Finalist {
        const Trial* trial = nullptr;
        /// Those of the rounds that count.
        std::vector<double> values;
        /// Why it cannot win: one of its repeats failed, or broke a bound.
        std::string flaw;

        [[nodiscard]] double mean() const { return mean_of(values); }
    };

    struct Repeat {
        int trial = 0;
        int repeat = 0;
    };

    /// The spec and the trials must outlive this.
    Confirmation(const Spec& spec, std::vector<const Trial*> trials);

    /// In the order of their trials' numbers.
    [[nodiscard]] const std::vector<Finalist>& finalists() const { return finalists_; }
    /// The run to start next, if any is still to start.
    [[nodiscard]] std::optional<Repeat> next() const;
    /// Whether there are finalists, and all their runs have ended.
    [[nodiscard]] bool is_complete() const;
    /// Null if every leader has a flaw. The baseline wins a tie.
    [[nodiscard]] const Finalist* winner() const;
    /// The winner's trial, else the best that has no flaw, if any.
    [[nodiscard]] const Trial* best() const;
    /// Null unless it is a finalist with values.
    [[nodiscard]] const Finalist* baseline() const;
    /// Nothing unless there are both, and they differ.
    [[nodiscard]] std::optional<Gain> gain() const;

private:
    /// Whether it is a leader that a repeat before this round has put out.
    [[nodiscard]] bool is_out(const Trial& trial, int round) const;
    [[nodiscard]] bool is_under_way(int round) const;
    void tally(Finalist& finalist) const;
    [[nodiscard]] Repeats losses_of(const Finalist& finalist) const;

    const Spec* spec_;
    std::vector<const Trial*> trials_;
    std::vector<Finalist> finalists_;
    /// The rounds that every finalist has a run in, unless it was out.
    std::vector<int> rounds_;
    /// The round to fill next.
    int open_round_ = 1;
};

template <typename Trials> std::vector<const Trial*> addresses_of(const Trials& trials) {
    std::vector<const Trial*> addresses;
    addresses.reserve(trials.size());
    for (const Trial& trial : trials) {
        addresses.push_back(&trial);
    }
    return addresses;
}

} // namespace ztune
