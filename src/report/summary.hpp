#pragma once

#include "store/study_record.hpp"

namespace ztune {

/// What every format reports of a study.
struct Summary {
    std::string study;
    /// `running`, `paused` or `finished`.
    std::string state;
    /// Why it ended; empty until then.
    std::string ending;
    std::int64_t seed = 0;
    int planned_trials = 0;
    Spec spec;
    std::vector<Trial> trials;
    /// Indices into `trials`.
    std::optional<std::size_t> best;
    std::optional<std::size_t> baseline;
    /// The gain as a share of the baseline.
    std::optional<double> improvement;
    std::filesystem::path logs;

    [[nodiscard]] int count(State wanted) const;
    /// As it should be shown from the current folder, if the run has a log.
    [[nodiscard]] std::optional<std::string> log_of(const Trial& trial, const Run& run) const;
};

Summary summarize(const StudyRecord& study, std::vector<Trial> trials,
                  const std::filesystem::path& logs, bool running);

} // namespace ztune
