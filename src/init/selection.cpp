// Chooses the objective of a draft, and the settings to tune for it.
#include "init/draft.hpp"
#include "util/numbers.hpp"

namespace ztune::init {
namespace {

using ObjectiveKind = ObjectiveCandidate::Kind;
using TunableRole = Tunable::Role;

/// Twenty trials cannot tell the effects of more apart.
constexpr std::size_t max_active_rules = 5;

/// What ends a job, and so whether its run time depends on how well it learns.
enum class StopCondition : std::uint8_t { unknown, epochs, steps, target };

StopCondition infer_stop_condition(const std::vector<Setting>& settings,
                                   const ObjectiveCandidates& proposals) {
    const bool finished = std::ranges::count(proposals.list, ObjectiveKind::total_time,
                                             &ObjectiveCandidate::kind) > 0;
    StopCondition end = StopCondition::unknown;
    for (const Setting& setting : settings) {
        const Strings words = split_name(setting.name());
        const auto number = parse_decimal(setting.value);
        if (!number || words.empty()) {
            continue;
        }
        if (any_in_word_list(words, "patience") ||
            (any_in_word_list(words, "target goal stop") &&
             any_in_word_list(words, "acc accuracy loss score metric quality error ppl"))) {
            return StopCondition::target;
        }
        const bool is_count = in_word_list(words.back(), "epochs steps iters iterations") &&
                              (words.size() == 1 || in_word_list(words[words.size() - 2],
                                                                 "max num n train training total"));
        if (is_count && words.back() == "epochs" && finished && proposals.epochs > 0 &&
            proposals.epochs + 1 < *number) {
            return StopCondition::target;
        }
        if (is_count && *number > 0 && end != StopCondition::steps) {
            end = words.back() == "epochs" ? StopCondition::epochs : StopCondition::steps;
        }
    }
    return end;
}

class RuleSelector {
public:
    RuleSelector(Draft& draft, StopCondition end)
        : draft_(&draft), stop_(end),
          global_batch_(std::ranges::any_of(draft.rules, [](const DraftRule& rule) {
              return rule.tunable.role == TunableRole::global_batch;
          })) {}

    [[nodiscard]] std::vector<DraftRule*> rules_for(const ObjectiveCandidate& objective,
                                                    Priority worth) const {
        std::vector<DraftRule*> rules;
        for (DraftRule& rule : draft_->rules) {
            if (!rule.parameter.empty() && !rule.rejected && rule.tunable.priority == worth &&
                affects_objective(rule.tunable, objective.kind) &&
                rules.size() < max_active_rules) {
                rules.push_back(&rule);
            }
        }
        return rules;
    }

    void add_remark(DraftRule& rule) const {
        const ObjectiveKind kind = draft_->objective.kind;
        if (rule.rejected || rule.tunable.priority != Priority::high) {
            return;
        }
        if (!affects_objective(rule.tunable, kind)) {
            rule.remark = kind == ObjectiveKind::quality ? "for speed" : "for a loss or score";
        } else if (rule.tunable.effect == Effect::quality && kind != ObjectiveKind::quality &&
                   stop_ != StopCondition::target) {
            rule.remark = "drop it unless the job stops at a target";
        }
    }

    /// Steps, and so a fixed number of them, are fastest with the smallest batch: samples are
    /// counted.
    void scale_by_batch_size(ObjectiveCandidate& proposal) const {
        const auto batch = std::ranges::find_if(draft_->rules, [](const DraftRule& rule) {
            return rule.active && rule.tunable.role == TunableRole::batch;
        });
        const bool of_steps =
            proposal.kind == ObjectiveKind::step_speed ||
            (proposal.kind == ObjectiveKind::total_time && stop_ == StopCondition::steps);
        if (of_steps && batch != draft_->rules.end() && !global_batch_) {
            proposal.expression =
                batch->parameter +
                (proposal.direction == Direction::maximize ? " * reading" : " / reading");
            proposal.direction = Direction::maximize;
        }
    }

private:
    [[nodiscard]] bool affects_objective(const Tunable& knob, ObjectiveKind kind) const {
        // If the job fixes a global batch size, the batch size only changes how the work is split.
        const Effect effect =
            global_batch_ && knob.role == TunableRole::batch ? Effect::speed : knob.effect;
        if (kind == ObjectiveKind::quality) {
            return effect != Effect::speed;
        }
        return effect != Effect::quality ||
               (kind == ObjectiveKind::total_time &&
                (stop_ == StopCondition::target ||
                 (stop_ == StopCondition::unknown && knob.role == TunableRole::learning_rate)));
    }

    Draft* draft_;
    StopCondition stop_;
    bool global_batch_;
};

} // namespace

void select_objective_and_rules(const std::vector<Setting>& settings, ObjectiveCandidates proposals,
                                Draft& draft) {
    const StopCondition end = infer_stop_condition(settings, proposals);
    std::vector<ObjectiveCandidate>& list = proposals.list;
    // Where a job stops at a target, every trial ends with about the same score.
    std::ranges::stable_partition(list, [&](const ObjectiveCandidate& one) {
        return !one.uncertain &&
               (end != StopCondition::target || one.kind == ObjectiveKind::total_time);
    });
    list.emplace(std::ranges::find_if(list.rbegin(), list.rend(),
                                      std::not_fn(&ObjectiveCandidate::uncertain))
                     .base());

    const RuleSelector chooser(draft, end);
    auto best = std::ranges::find_if(list, [&](const ObjectiveCandidate& one) {
        return !one.uncertain && !chooser.rules_for(one, Priority::high).empty();
    });
    std::vector<DraftRule*> chosen;
    if (draft.first_tuned() != nullptr) {
        best = std::ranges::find(list, false, &ObjectiveCandidate::uncertain);
    } else if (best != list.end()) {
        chosen = chooser.rules_for(*best, Priority::high);
    } else {
        best = std::ranges::find(list, false, &ObjectiveCandidate::uncertain);
        chosen = chooser.rules_for(*best, Priority::medium);
        // For speed, an option that is not known may well be the size of the work.
        if (chosen.empty() && best->kind == ObjectiveKind::quality) {
            chosen = chooser.rules_for(*best, Priority::unknown);
            // A whole number may well be a seed, a port or a length.
            std::erase_if(chosen, [](const DraftRule* rule) {
                return !contains(rule->tunable.range, "type: float");
            });
        }
        std::erase_if(chosen,
                      [](const DraftRule* rule) { return rule->target == PatchTarget::launcher; });
    }
    draft.objective = *best;
    list.erase(best);
    draft.other_objectives = std::move(list);
    for (DraftRule* const rule : chosen) {
        rule->active = true;
    }
    for (DraftRule& rule : draft.rules) {
        chooser.add_remark(rule);
    }
    chooser.scale_by_batch_size(draft.objective);
    for (ObjectiveCandidate& other : draft.other_objectives) {
        chooser.scale_by_batch_size(other);
    }
}

} // namespace ztune::init
