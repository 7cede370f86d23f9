#pragma once

#include "analysis/node_effects.hpp"
#include "report/summary.hpp"

namespace ztune {

/// What a study shows beyond its winner.
struct Insights {
    /// A parameter with less has little or no effect.
    static constexpr double min_importance = 0.01;
    static constexpr std::string_view identical_values_line =
        "Every complete trial gave the same value: check that the parameters reach the job.";

    struct ParameterImportance {
        std::string parameter;
        /// Its part in the objective's variation. All add up to 1.
        double share = 0;
    };

    /// The greatest first; empty where the trials are too few to tell.
    std::vector<ParameterImportance> importances;
    /// Why there are none, or why they are rough; else empty.
    std::string importance_caveat;
    /// Several trials are complete, and all have one value.
    bool identical_values = false;
    /// Whole sentences, such as that the best lies at the edge of a range.
    Strings advice;
    /// The parameter that sets the failed trials apart, if one does.
    std::string failure_parameter;
    std::vector<NodeEffect> node_effects;
};

Insights compute_insights(const StudySummary& summary);

} // namespace ztune
