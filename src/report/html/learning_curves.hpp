#pragma once

#include "report/summary.hpp"

namespace ztune {

/// How the objective and the metrics went during the runs, for a bounded number of trials: the
/// best, the baseline, the leaders, those that still run, and a sample of the rest.
struct LearningCurves {
    struct Line {
        int trial = 0;
        /// At least two points, unless the trial was pruned. A long curve keeps evenly spaced ones,
        /// and its last.
        Curve curve;
        /// Its log goes on beyond what was read.
        bool truncated = false;
    };

    struct Series {
        enum class Source : std::uint8_t {
            smoothed, ///< the running average of the objective, which `stop_early` compares
            stored,   ///< the objective's values that went into that average
            values,   ///< the objective's value at each reading
            readings, ///< its bare readings, as its value needs metrics too
            metric,
        };

        Source source = Source::metric;
        /// The metric's; empty for the objective.
        std::string name;
        std::vector<Line> lines;
    };

    /// The objective's first. None is empty.
    std::vector<Series> series;
    /// The bounds left some trials out.
    bool sampled = false;
    int missing_logs = 0;
};

LearningCurves read_learning_curves(const StudySummary& summary);

} // namespace ztune
