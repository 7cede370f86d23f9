#include "draft/choice.hpp"

#include "draft/words.hpp"
#include "util/numbers.hpp"

namespace ztune::draft {
namespace {

using Kind = Proposal::Kind;
using Role = Knob::Role;

/// Twenty trials cannot tell the effects of more apart.
constexpr std::size_t most_active = 5;

/// What ends a job, and so whether its run time depends on how well it learns.
enum class End : std::uint8_t { unknown, epochs, steps, target };

End end_of(const std::vector<Setting>& settings, const Proposals& proposals) {
    const bool finished = std::ranges::count(proposals.list, Kind::total_time, &Proposal::kind) > 0;
    End end = End::unknown;
    for (const Setting& setting : settings) {
        const Strings words = words_of(setting.name());
        const auto number = parse_decimal(setting.value);
        if (!number || words.empty()) {
            continue;
        }
        if (any_listed(words, "patience") ||
            (any_listed(words, "target goal stop") &&
             any_listed(words, "acc accuracy loss score metric quality error ppl"))) {
            return End::target;
        }
        const bool is_count = listed(words.back(), "epochs steps iters iterations") &&
                              (words.size() == 1 ||
                               listed(words[words.size() - 2], "max num n train training total"));
        if (is_count && words.back() == "epochs" && finished && proposals.epochs > 0 &&
            proposals.epochs + 1 < *number) {
            return End::target;
        }
        if (is_count && *number > 0 && end != End::steps) {
            end = words.back() == "epochs" ? End::epochs : End::steps;
        }
    }
    return end;
}

bool bears_on(const Knob& knob, Kind kind, End end) {
    if (kind == Kind::quality) {
        return knob.aim != Aim::speed;
    }
    return knob.aim != Aim::quality ||
           (kind == Kind::total_time &&
            (end == End::target || (end == End::unknown && knob.role == Role::learning_rate)));
}

/// Beside a global batch size, a batch size only splits the same work.
Knob as_it_acts(Knob knob, bool global_batch) {
    knob.aim = global_batch && knob.role == Role::batch ? Aim::speed : knob.aim;
    return knob;
}

class Chooser {
public:
    Chooser(Draft& draft, End end)
        : draft_(&draft), end_(end),
          global_batch_(std::ranges::any_of(draft.rules, [](const Rule& rule) {
              return rule.knob.role == Role::global_batch;
          })) {}

    [[nodiscard]] std::vector<Rule*> rules_for(const Proposal& objective, Worth worth) const {
        std::vector<Rule*> rules;
        for (Rule& rule : draft_->rules) {
            if (!rule.parameter.empty() && !rule.unfit && rule.knob.worth == worth &&
                bears_on(as_it_acts(rule.knob, global_batch_), objective.kind, end_) &&
                rules.size() < most_active) {
                rules.push_back(&rule);
            }
        }
        return rules;
    }

    void explain(Rule& rule) const {
        const Kind kind = draft_->objective.kind;
        if (rule.unfit || rule.knob.worth != Worth::high) {
            return;
        }
        if (!bears_on(as_it_acts(rule.knob, global_batch_), kind, end_)) {
            rule.remark = kind == Kind::quality ? "for speed" : "for a loss or score";
        } else if (rule.knob.aim == Aim::quality && kind != Kind::quality && end_ != End::target) {
            rule.remark = "drop it unless the job stops at a target";
        }
    }

    /// Steps, and so a fixed number of them, are fastest with the smallest batch: samples are
    /// counted.
    void count_samples(Proposal& proposal) const {
        const auto batch = std::ranges::find_if(draft_->rules, [](const Rule& rule) {
            return rule.active && rule.knob.role == Role::batch;
        });
        const bool of_steps = proposal.kind == Kind::speed_of_steps ||
                              (proposal.kind == Kind::total_time && end_ == End::steps);
        if (of_steps && batch != draft_->rules.end() && !global_batch_) {
            proposal.expression =
                batch->parameter +
                (proposal.direction == Direction::maximize ? " * reading" : " / reading");
            proposal.direction = Direction::maximize;
        }
    }

private:
    Draft* draft_;
    End end_;
    bool global_batch_;
};

} // namespace

void choose(const std::vector<Setting>& settings, Proposals proposals, Draft& draft) {
    const End end = end_of(settings, proposals);
    std::vector<Proposal>& list = proposals.list;
    // Where a job stops at a target, every trial ends with about the same score.
    std::ranges::stable_partition(list, [&](const Proposal& one) {
        return !one.doubtful && (end != End::target || one.kind == Kind::total_time);
    });
    list.emplace(
        std::ranges::find_if(list.rbegin(), list.rend(), std::not_fn(&Proposal::doubtful)).base());

    const Chooser chooser(draft, end);
    auto best = std::ranges::find_if(list, [&](const Proposal& one) {
        return !one.doubtful && !chooser.rules_for(one, Worth::high).empty();
    });
    std::vector<Rule*> chosen;
    if (draft.first_tuned() != nullptr) {
        best = std::ranges::find(list, false, &Proposal::doubtful);
    } else if (best != list.end()) {
        chosen = chooser.rules_for(*best, Worth::high);
    } else {
        best = std::ranges::find(list, false, &Proposal::doubtful);
        chosen = chooser.rules_for(*best, Worth::some);
        // For speed, an option that is not known may well be the size of the work.
        if (chosen.empty() && best->kind == Kind::quality) {
            chosen = chooser.rules_for(*best, Worth::unknown);
            // A whole number may well be a seed, a port or a length.
            std::erase_if(chosen, [](const Rule* rule) {
                return !contains(rule->knob.range, "type: float");
            });
        }
        std::erase_if(chosen, [](const Rule* rule) { return rule->place == Place::launcher; });
    }
    draft.objective = *best;
    list.erase(best);
    draft.others = std::move(list);
    for (Rule* const rule : chosen) {
        rule->active = true;
    }
    for (Rule& rule : draft.rules) {
        chooser.explain(rule);
    }
    chooser.count_samples(draft.objective);
    for (Proposal& other : draft.others) {
        chooser.count_samples(other);
    }
}

} // namespace ztune::draft
