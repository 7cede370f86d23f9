#pragma once

#include "search/suggester.hpp"
#include "support/test.hpp"

#include <set>

namespace ztune {

inline constexpr std::array all_samplers{"gp", "tpe", "sobol", "random", "grid"};

/// `more` holds further lines of the spec.
inline Spec search_spec(const std::string& parameters, const std::string& sampler = "auto",
                        const std::string& more = "") {
    return spec_from("job: {kubernetes: {file: f}}\nobjective: {source: duration, direction: "
                     "minimize}\nsampler: " +
                     sampler + "\nparameters: " + parameters + "\n" + more);
}

/// `loss` returns nothing for a point that fails.
template <typename Loss>
History run_search(const Spec& spec, int seed, std::size_t trials, Loss loss,
                   const std::vector<History>& warm_start = {}) {
    History history;
    while (history.size() < trials) {
        const auto point = suggest(spec, seed, history, warm_start);
        if (!point) {
            break;
        }
        const std::optional<double> value = loss(*point);
        history.push_back(
            {*point, value ? Outcome::complete : Outcome::failed, value.value_or(0), {}});
    }
    return history;
}

inline double number_at(const Point& point, std::string_view name) {
    const Value* const value = point.find(name);
    return value != nullptr ? value->number() : std::nan("");
}

/// Returns a pseudo-random loss.
inline double scrambled_loss(const Point& point) {
    return static_cast<double>(stable_hash(point.key()) % 1000);
}

inline double best_loss(const History& history) {
    double least = HUGE_VAL;
    for (const Observation& observation : history) {
        least =
            observation.outcome == Outcome::complete ? std::min(least, observation.loss) : least;
    }
    return least;
}

inline std::size_t distinct_points(const History& history) {
    std::set<std::string> keys;
    for (const Observation& observation : history) {
        keys.insert(observation.point.key());
    }
    return keys.size();
}

} // namespace ztune
