#pragma once

#include "search/observation.hpp"
#include "spec/spec.hpp"

#include <memory>

namespace ztune {

/// Gives what `suggest` gives, for a history that it keeps. With `random`, `sobol` and `grid`, a
/// suggestion's time does not grow with that history. It shares nothing with its arguments or with
/// another, so any one thread at a time may use it.
class Searcher {
public:
    Searcher(const Spec& spec, std::int64_t seed, std::vector<History> earlier = {});
    Searcher(const Searcher&) = delete;
    Searcher(Searcher&& other) noexcept;
    Searcher& operator=(const Searcher&) = delete;
    Searcher& operator=(Searcher&& other) noexcept;
    ~Searcher();

    /// How many trials it has.
    [[nodiscard]] std::size_t size() const;
    /// Appends a trial if `number` is `size()`; else replaces that trial's, whose point stays.
    void set(std::size_t number, Observation seen);
    /// The point for trial `size()`. It is the same until `set` is called.
    std::optional<Point> next();

private:
    class Memory;
    std::unique_ptr<Memory> memory_;
};

/// The point for the trial after `history`, from the arguments alone. It is legal, and never one
/// that has been tried; nothing means that no such point was found. The first takes the defaults
/// that there are, and the next the spec's `enqueue`. Each of `earlier` is the trials of another
/// study, to learn from.
std::optional<Point> suggest(const Spec& spec, std::int64_t seed, const History& history,
                             const std::vector<History>& earlier = {});

/// The default of each parameter that has one.
Point defaults_of(const Space& space);

/// A legal point with the values of `held`, if one can be found. With `insist` it has them all;
/// otherwise those that are present in it.
std::optional<Point> any_point(const Spec& spec, const Point& held, bool insist);

} // namespace ztune
