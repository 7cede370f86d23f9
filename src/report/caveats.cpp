#include "report/caveats.hpp"

#include "report/gain_text.hpp"
#include "report/metric_changes.hpp"
#include "report/shared_text.hpp"
#include "util/masking.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// Returns `a, b and c`, or `a, b, c and 12 more` for a long list.
std::string join_with_and(Strings items) {
    constexpr std::size_t max_items = 10;
    if (items.size() > max_items) {
        const std::size_t more = items.size() - max_items + 1;
        items.resize(max_items);
        items.back() = fmt::format("{} more", more);
    }
    const std::string last = items.back();
    items.pop_back();
    return items.empty() ? last : join(items, ", ") + " and " + last;
}

std::string format_trial_list(const Strings& numbers) {
    return (numbers.size() == 1 ? "trial " : "trials ") + join_with_and(numbers);
}

template <typename Predicate>
Strings trial_numbers_where(const StudySummary& summary, Predicate matches) {
    Strings numbers;
    for (const Trial& trial : summary.trials) {
        if (matches(trial)) {
            numbers.push_back(std::to_string(trial.number));
        }
    }
    return numbers;
}

void add_changed_defaults(const StudySummary& summary, Caveats& caveats) {
    if (summary.trials.empty() || !summary.trials[0].baseline) {
        return;
    }
    Strings changes;
    for (const Parameter& one : summary.spec.space) {
        const Value* const tried = summary.trials[0].point.find(one.name);
        if (one.default_value && tried != nullptr && tried->text() != one.default_value->text()) {
            changes.push_back(fmt::format("{}={}", one.name, excerpt(tried->text(), 40)));
        }
    }
    if (!changes.empty()) {
        caveats.push_back({Caveat::Kind::defaults_changed,
                           fmt::format("The defaults have changed since the baseline ran with {}, "
                                       "so any gain is measured from the earlier defaults.",
                                       join_with_and(changes))});
    }
}

void add_changed_metrics(const StudySummary& summary, Caveats& caveats) {
    Strings names;
    for (const MetricChange& one : metric_changes(summary)) {
        if (one.may_be_regression) {
            names.push_back(safe_for_display(one.metric->name));
        }
    }
    if (!names.empty()) {
        caveats.push_back({Caveat::Kind::metric_changed,
                           fmt::format("The best settings also change {} by {:.0f}% or more. To "
                                       "limit how far a metric may change, give it a min or a max.",
                                       join_with_and(names), MetricChange::large_change * 100)});
    }
}

void add_trial_caveats(const StudySummary& summary, Caveats& caveats) {
    if (!summary.best) {
        return;
    }
    const Trial& best = summary.best_trial();
    const Strings compared = trial_numbers_where(summary, [&](const Trial& trial) {
        return (&trial == &best || trial.baseline) && !trial_caveats(trial).empty();
    });
    if (!compared.empty()) {
        caveats.push_back({Caveat::Kind::doubtful_trials,
                           fmt::format("The result depends on {}, whose runs have caveats.",
                                       format_trial_list(compared))});
    }
    const Strings ignored = trial_numbers_where(summary, [&](const Trial& trial) {
        const Run& run = trial.run();
        return run.value && !run.has_reliable_value() &&
               summary.spec.ranking().is_better(run, best.run());
    });
    if (!ignored.empty()) {
        caveats.push_back(
            {Caveat::Kind::doubtful_trials,
             fmt::format(
                 "A better value was read from {}, but a value cannot win if its log has a gap.",
                 format_trial_list(ignored))});
    }
}

/// Adds the run caveats that make the entire ranking uncertain, whichever trial has them.
void add_ranking_caveats(const StudySummary& summary, Caveats& caveats) {
    for (const auto& [kind, consequence] :
         {std::pair(Caveat::Kind::input_changed,
                    "An input file changed, so the ranking may not be due to the parameters alone"),
          {Caveat::Kind::stale_pruning,
           "A pruned trial might have won under the current objective"}}) {
        const Strings numbers = trial_numbers_where(summary, [wanted = kind](const Trial& trial) {
            return has_caveat(trial_caveats(trial), wanted);
        });
        if (!numbers.empty()) {
            caveats.push_back(
                {kind, fmt::format("{}; see {}.", consequence, format_trial_list(numbers))});
        }
    }
}

} // namespace

Caveats study_caveats(const StudySummary& summary, const Insights& insights) {
    Caveats caveats;
    if (auto caveat = gain_caveat(summary)) {
        caveats.push_back(std::move(*caveat));
    }
    add_changed_metrics(summary, caveats);
    if (insights.identical_values) {
        caveats.push_back(
            {Caveat::Kind::identical_values, std::string(Insights::identical_values_line)});
    }
    add_changed_defaults(summary, caveats);
    add_trial_caveats(summary, caveats);
    add_ranking_caveats(summary, caveats);
    for (const NodeEffect& effect : insights.node_effects) {
        caveats.push_back({Caveat::Kind::node_effect, node_effect_line(effect)});
    }
    if (summary.best && summary.spec.space.size() > 1 && !insights.importances.empty() &&
        !insights.importance_caveat.empty()) {
        caveats.push_back({Caveat::Kind::rough_importance, insights.importance_caveat});
    }
    return caveats;
}

Caveats trial_caveats(const Trial& trial) {
    Caveats caveats;
    for (const Run& run : trial.runs) {
        for (const Caveat& caveat : run.caveats) {
            if (&run == trial.last_attempt(run.repeat) && !has(caveats, caveat)) {
                caveats.push_back(caveat);
            }
        }
    }
    return caveats;
}

Strings run_caveat_lines(const StudySummary& summary) {
    std::vector<std::pair<Caveat, Strings>> groups;
    std::map<std::string, std::size_t> group_of_message;
    for (const Trial& trial : summary.trials) {
        for (const Caveat& caveat : trial_caveats(trial)) {
            const auto [entry, is_new] = group_of_message.emplace(caveat.message, groups.size());
            if (is_new) {
                groups.emplace_back(caveat, Strings());
            }
            const bool only_in_repeats = !has(trial.run().caveats, caveat);
            groups[entry->second].second.push_back(
                fmt::format("{}{}", trial.number, only_in_repeats ? " (run again)" : ""));
        }
    }
    Strings lines;
    for (const auto& [caveat, numbers] : groups) {
        lines.push_back(
            fmt::format("{}: {}{}", format_trial_list(numbers), safe_for_display(caveat.message),
                        caveat.kind == Caveat::Kind::log_gap ? "; that value does not count" : ""));
    }
    return lines;
}

Strings other_caveat_lines(const StudySummary& summary, const Insights& insights) {
    Caveats caveats = study_caveats(summary, insights);
    std::erase_if(caveats, [about_gain = gain_caveat(summary)](const Caveat& one) {
        return one == about_gain || one.kind == Caveat::Kind::rough_importance;
    });
    Strings lines = caveat_messages(caveats);
    std::ranges::move(run_caveat_lines(summary), std::back_inserter(lines));
    return lines;
}

std::string format_with_kind(const Caveat& caveat) {
    return fmt::format("{}: {}", name_of(caveat.kind), caveat.message);
}

} // namespace ztune
