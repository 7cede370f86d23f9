#pragma once

#include "analysis/node_effects.hpp"
#include "report/summary.hpp"

namespace ztune {

/// What a study shows besides its best trial: importances, advice and node effects.
struct Insights {
    /// A parameter with a lower importance is reported as having little or no effect.
    static constexpr double min_importance = 0.01;
    static constexpr std::string_view identical_values_line =
        "Every complete trial gave the same value: check that the parameters reach the job.";

    struct ParameterImportance {
        std::string parameter;
        /// The parameter's share of the variation in the objective. The shares add up to 1.
        double share = 0;
    };

    /// Sorted with the most important first. It is empty if they cannot be estimated.
    std::vector<ParameterImportance> importances;
    /// Why there are no importances, or why they are rough. It is empty otherwise.
    std::string importance_caveat;
    /// Several trials are complete, and all of them have the same value.
    bool identical_values = false;
    /// Sentences for the user, for example that the best trial lies at the edge of a range.
    Strings advice;
    /// The parameter that separates the failed trials from the complete ones, if there is one.
    std::string failure_parameter;
    std::vector<NodeEffect> node_effects;
};

Insights compute_insights(const StudySummary& summary);

} // namespace ztune
