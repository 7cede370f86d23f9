// Chooses the objective of a draft, and the settings to tune for it.
#include "init/draft.hpp"
#include "util/numbers.hpp"

namespace ztune::init {
namespace {

using ObjectiveKind = ObjectiveCandidate::Kind;
using TunableRole = Tunable::Role;

/// The default of 20 trials cannot separate the effects of more parameters than this.
constexpr std::size_t max_active_rules = 5;

/// What makes a job end. This decides whether its run time depends on how well it learns.
enum class StopCondition : std::uint8_t { unknown, epochs, steps, target };

StopCondition infer_stop_condition(const std::vector<Setting>& settings,
                                   const ObjectiveCandidates& candidates) {
    const bool finished = std::ranges::count(candidates.list, ObjectiveKind::total_time,
                                             &ObjectiveCandidate::kind) > 0;
    StopCondition stop = StopCondition::unknown;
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
        if (is_count && words.back() == "epochs" && finished && candidates.epochs > 0 &&
            candidates.epochs + 1 < *number) {
            return StopCondition::target;
        }
        if (is_count && *number > 0 && stop != StopCondition::steps) {
            stop = words.back() == "epochs" ? StopCondition::epochs : StopCondition::steps;
        }
    }
    return stop;
}

class RuleSelector {
public:
    RuleSelector(Draft& draft, StopCondition stop)
        : draft_(&draft), stop_(stop),
          global_batch_(std::ranges::any_of(draft.rules, [](const DraftRule& rule) {
              return rule.tunable.role == TunableRole::global_batch;
          })) {}

    [[nodiscard]] std::vector<DraftRule*> rules_for(const ObjectiveCandidate& objective,
                                                    Priority priority) const {
        std::vector<DraftRule*> rules;
        for (DraftRule& rule : draft_->rules) {
            if (!rule.parameter.empty() && !rule.rejected && rule.tunable.priority == priority &&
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
            rule.remark = kind == ObjectiveKind::quality ? "affects only speed"
                                                         : "affects only a loss or score";
        } else if (rule.tunable.effect == Effect::quality && kind != ObjectiveKind::quality &&
                   stop_ != StopCondition::target) {
            rule.remark = "remove it unless the job stops at a target";
        }
    }

    /// Converts an objective that is measured per step into samples per unit of time. Otherwise the
    /// smallest batch size would always win, because its steps are the fastest.
    void scale_by_batch_size(ObjectiveCandidate& candidate) const {
        const auto batch = std::ranges::find_if(draft_->rules, [](const DraftRule& rule) {
            return rule.active && rule.tunable.role == TunableRole::batch;
        });
        const bool of_steps =
            candidate.kind == ObjectiveKind::step_speed ||
            (candidate.kind == ObjectiveKind::total_time && stop_ == StopCondition::steps);
        if (of_steps && batch != draft_->rules.end() && !global_batch_) {
            candidate.expression =
                batch->parameter +
                (candidate.direction == Direction::maximize ? " * reading" : " / reading");
            candidate.direction = Direction::maximize;
        }
    }

private:
    [[nodiscard]] bool affects_objective(const Tunable& tunable, ObjectiveKind kind) const {
        // If the job fixes a global batch size, the batch size only changes how the work is split.
        const Effect effect =
            global_batch_ && tunable.role == TunableRole::batch ? Effect::speed : tunable.effect;
        if (kind == ObjectiveKind::quality) {
            return effect != Effect::speed;
        }
        return effect != Effect::quality ||
               (kind == ObjectiveKind::total_time &&
                (stop_ == StopCondition::target ||
                 (stop_ == StopCondition::unknown && tunable.role == TunableRole::learning_rate)));
    }

    Draft* draft_;
    StopCondition stop_;
    bool global_batch_;
};

} // namespace

void select_objective_and_rules(const std::vector<Setting>& settings,
                                ObjectiveCandidates candidates, Draft& draft) {
    const StopCondition stop = infer_stop_condition(settings, candidates);
    std::vector<ObjectiveCandidate>& list = candidates.list;
    // If the job stops at a target, all trials end with a similar score, so prefer the total time.
    std::ranges::stable_partition(list, [&](const ObjectiveCandidate& one) {
        return !one.uncertain &&
               (stop != StopCondition::target || one.kind == ObjectiveKind::total_time);
    });
    // A default candidate is the job's run time. It goes just before the trailing uncertain ones.
    list.emplace(std::ranges::find_if(list.rbegin(), list.rend(),
                                      std::not_fn(&ObjectiveCandidate::uncertain))
                     .base());

    const RuleSelector selector(draft, stop);
    auto best = std::ranges::find_if(list, [&](const ObjectiveCandidate& one) {
        return !one.uncertain && !selector.rules_for(one, Priority::high).empty();
    });
    std::vector<DraftRule*> chosen;
    if (draft.first_tuned() != nullptr) {
        best = std::ranges::find(list, false, &ObjectiveCandidate::uncertain);
    } else if (best != list.end()) {
        chosen = selector.rules_for(*best, Priority::high);
    } else {
        best = std::ranges::find(list, false, &ObjectiveCandidate::uncertain);
        chosen = selector.rules_for(*best, Priority::medium);
        // Unknown options are not tuned for speed, because they may set the amount of work.
        if (chosen.empty() && best->kind == ObjectiveKind::quality) {
            chosen = selector.rules_for(*best, Priority::unknown);
            // An integer may be a seed, a port or a length.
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
        selector.add_remark(rule);
    }
    selector.scale_by_batch_size(draft.objective);
    for (ObjectiveCandidate& other : draft.other_objectives) {
        selector.scale_by_batch_size(other);
    }
}

} // namespace ztune::init
