#include "report/summary.hpp"

#include "study/confirmation.hpp"
#include "study/standings.hpp"
#include "util/files.hpp"

#include <cmath>

namespace ztune {
namespace {

Metrics mean_metrics(const Confirmation::Finalist& finalist) {
    Metrics means = finalist.trial->run().metrics;
    for (auto& [name, mean] : means) {
        Repeats values;
        for (const Run* const run : finalist.runs) {
            if (const auto found = run->metrics.find(name);
                found != run->metrics.end() && found->second) {
                values.push_back(found->second.value_or(0));
            }
        }
        mean = values.empty() ? mean : mean_of(values);
    }
    return means;
}

void confirm(Summary& summary) {
    const Confirmation confirmation = confirmation_of(summary.spec, addresses_of(summary.trials));
    if (!confirmation.complete) {
        summary.awaits_confirmation = !confirmation.finalists.empty();
        return;
    }
    Confirmed confirmed{
        {}, confirmation.has_winner, confirmation.gain, confirmation.settled_by_trials};
    for (const Confirmation::Finalist& one : confirmation.finalists) {
        confirmed.finalists.push_back({one.trial->number, one.values, mean_metrics(one), one.flaw});
    }
    const Trial* const best = confirmation.best;
    summary.best = best != nullptr
                       ? std::optional(static_cast<std::size_t>(best - summary.trials.data()))
                       : std::nullopt;
    summary.confirmed = std::move(confirmed);
}

std::optional<double> improvement_of(const Summary& summary) {
    if (!summary.best || !summary.baseline) {
        return std::nullopt;
    }
    const double before = summary.value_of(summary.trials[*summary.baseline]).value_or(0);
    const double after = summary.value_of(summary.trials[*summary.best]).value_or(0);
    const double share =
        (loss_of(summary.spec, before) - loss_of(summary.spec, after)) / std::abs(before);
    const bool real = summary.confirmed && summary.confirmed->gain.value_or(Gain{}).real;
    const bool unproven =
        !real && (summary.spec.confirm_auto || (summary.spec.confirm > 0 && share > 0));
    return std::isfinite(share) && !unproven ? std::optional(share) : std::nullopt;
}

} // namespace

const Confirmed::Finalist* Summary::finalist(const Trial& trial) const {
    if (!confirmed) {
        return nullptr;
    }
    const auto found =
        std::ranges::find(confirmed->finalists, trial.number, &Confirmed::Finalist::trial);
    return found == confirmed->finalists.end() ? nullptr : &*found;
}

std::optional<double> Summary::value_of(const Trial& trial) const {
    const Confirmed::Finalist* const one = finalist(trial);
    if (confirmed && confirmed->has_winner && one != nullptr && !one->values.empty()) {
        return mean_of(one->values);
    }
    return trial.run().value;
}

int Summary::count(State wanted) const {
    return static_cast<int>(
        std::ranges::count(trials, wanted, [](const Trial& trial) { return trial.run().state; }));
}

std::optional<std::string> Summary::log_of(const Trial& trial, const Run& run) const {
    const fs::path path = logs / log_file_name(trial.number, run);
    const bool growing = run.state == State::running && fs::exists(path);
    return run.has_log || growing ? std::optional(display_path(path)) : std::nullopt;
}

Summary summarize(const StudyRecord& study, std::vector<Trial> trials, const fs::path& logs,
                  bool running) {
    Summary summary;
    summary.study = study.name;
    summary.state = running ? "running" : "paused";
    if (!study.ending.empty()) {
        summary.state = "finished";
    }
    summary.ending = study.ending;
    summary.seed = study.seed;
    summary.planned_trials = study.trials;
    summary.spec = parse_spec(study.source);
    summary.trials = std::move(trials);
    summary.logs = logs;

    const std::vector<Trial>& all = summary.trials;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (beats(summary.spec, all[i], summary.best ? &all[*summary.best] : nullptr)) {
            summary.best = i;
        }
        if (all[i].baseline && all[i].run().value) {
            summary.baseline = i;
        }
    }
    const Time now = running ? current_time() : Time();
    summary.cost = cost_of(all, now);
    summary.times = times_of(all, now);
    confirm(summary);
    summary.improvement = improvement_of(summary);
    return summary;
}

} // namespace ztune
