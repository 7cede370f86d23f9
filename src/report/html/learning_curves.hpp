#pragma once

#include "report/summary.hpp"

namespace ztune {

/// How the objective and the metrics changed during the runs. Only a limited number of trials is
/// covered: the best, the baseline, the leading trials, running trials, and a sample of the rest.
struct LearningCurves {
    struct Line {
        int trial = 0;
        /// Has at least two points, unless the trial was pruned. A long curve is reduced to evenly
        /// spaced points and its last point.
        Curve curve;
        /// The log is longer than the part that was read.
        bool truncated = false;
    };

    struct Series {
        enum class Source : std::uint8_t {
            smoothed, ///< The objective's running average, which `stop_early` compares.
            stored,   ///< The stored values that the running average is computed from.
            values,   ///< The objective's value at each reading.
            readings, ///< The raw readings, used if the objective's value also needs metrics.
            metric,
        };

        Source source = Source::metric;
        /// The metric's name. It is empty for the objective.
        std::string name;
        std::vector<Line> lines;
    };

    /// The objective's series come first. Every series has at least one line.
    std::vector<Series> series;
    /// Some trials were left out because of the limits on trials and bytes read.
    bool sampled = false;
    int missing_logs = 0;
};

LearningCurves read_learning_curves(const StudySummary& summary);

} // namespace ztune
