#pragma once

#include "metrics/log_value.hpp"
#include "metrics/pattern_cache.hpp"

namespace ztune {

/// A value that stands where a pattern expects its number, but that the regex does not take.
struct NearMiss {
    LogValue value;
    std::size_t at = 0;
    std::optional<double> step;
};

/// What the group `step` of the pattern's last match in `text` says: 0 if it holds no number, and
/// nothing if the pattern has no such group.
std::optional<double> captured_step(const CompiledPattern& pattern, std::string_view text);

/// Looks at the text that a pattern did not match. `loss=([0-9.]+) ` passes over `loss=nan`,
/// `loss=1e-05` and `loss=tensor(0.4)`, which would leave an older value standing. Such a line
/// shows itself by matching once a number that the regex does take stands in that place.
class NearMissFinder {
public:
    /// How much text on each side of a place is tried with it.
    static constexpr std::size_t context_size = 1024;

    /// `prepared` must outlive this.
    explicit NearMissFinder(CachedPattern& cached) : compiled_(&cached) {}

    /// The pattern took this text for a reading.
    void note_capture(std::string_view capture);
    /// The first one that starts within `span`, or at its end if the text ends there. The pattern
    /// took nothing from `text` since `from`.
    std::optional<NearMiss> find_first(std::string_view text, std::size_t from, Span span);
    /// The last one, in a text of many lines.
    std::optional<NearMiss> find_last(std::string_view text, std::size_t from, Span span);

private:
    std::optional<NearMiss> find_at(std::string_view text, std::size_t from, std::size_t at);
    std::optional<NearMiss> try_as_number(std::string_view text, std::size_t from, NearMiss miss);
    std::optional<NearMiss> try_as_text(std::string_view text, std::size_t from, NearMiss miss);
    /// Whether the pattern matches with a number, and then `unit`, in place of the text from the
    /// start of `miss` to `end`. If so, `miss` gets its step.
    bool would_match(std::string_view text, std::size_t from, NearMiss& miss, std::size_t end,
                     std::string_view unit = {});

    CachedPattern* compiled_;
    std::string last_capture_ = "1.0e+00";
};

} // namespace ztune
