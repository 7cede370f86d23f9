#include "report/summary.hpp"

#include "study/standings.hpp"
#include "util/files.hpp"

#include <cmath>

namespace ztune {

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
    if (summary.best && summary.baseline) {
        const double before = all[*summary.baseline].run().value.value_or(0);
        const double after = all[*summary.best].run().value.value_or(0);
        const bool minimize = summary.spec.objective.direction == Direction::minimize;
        const double share = (minimize ? before - after : after - before) / std::abs(before);
        summary.improvement = std::isfinite(share) ? std::optional(share) : std::nullopt;
    }
    return summary;
}

} // namespace ztune
