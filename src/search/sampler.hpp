#pragma once

#include "search/observation.hpp"
#include "spec/spec.hpp"

#include <memory>

namespace ztune {

/// Gives what `suggest` gives, for a history that it keeps. With `random`, `sobol` and `grid`, a
/// suggestion's time does not grow with that history. It shares nothing with its arguments or with
/// another, so any one thread at a time may use it.
class Sampler {
public:
    Sampler(const Spec& spec, std::int64_t seed, std::vector<History> earlier = {});
    Sampler(const Sampler&) = delete;
    Sampler(Sampler&& other) noexcept;
    Sampler& operator=(const Sampler&) = delete;
    Sampler& operator=(Sampler&& other) noexcept;
    ~Sampler();

    /// How many trials it has.
    [[nodiscard]] std::size_t size() const;
    /// Appends a trial if `number` is `size()`; else replaces that trial's, whose point stays.
    void tell(std::size_t number, Observation seen);
    /// The point for trial `size()`. It is the same until `set` is called.
    std::optional<Point> ask();

private:
    class Impl;
    std::unique_ptr<Impl> impl_;
};

/// The point for the trial after `history`, from the arguments alone. It is legal, and never one
/// that has been tried; nothing means that no such point was found. The first takes the defaults
/// that there are, and the next the spec's `enqueue`. Each of `earlier` is the trials of another
/// study, to learn from.
std::optional<Point> suggest(const Spec& spec, std::int64_t seed, const History& history,
                             const std::vector<History>& earlier = {});

/// The default of each parameter that has one.
Point default_point(const SearchSpace& space);

/// A legal point with the values of `held`, if one can be found. With `insist` it has them all;
/// otherwise those that are present in it.
std::optional<Point> find_feasible_point(const Spec& spec, const Point& held, bool insist);

} // namespace ztune
