#pragma once

#include "metrics/log_value.hpp"
#include "metrics/pattern_cache.hpp"

namespace ztune {

/// A value that is where a pattern expects its number, but that the regex does not match.
struct NearMiss {
    LogValue value;
    std::size_t at = 0;
    std::optional<double> step;
};

/// Returns the number in the `step` group of the pattern's last match in `text`, or 0 if the group
/// holds no number. Returns nothing if the pattern has no such group.
std::optional<double> captured_step(const CompiledPattern& pattern, std::string_view text);

/// Finds near misses in the text that a pattern did not match. For example, `loss=([0-9.]+) ` skips
/// `loss=nan`, `loss=1e-05` and `loss=tensor(0.4)`, which would leave an older reading as the
/// result. A value is a near miss if the regex matches once a plain number replaces that value.
class NearMissFinder {
public:
    /// The regex is tried on this many bytes on each side of a candidate.
    static constexpr std::size_t context_size = 1024;

    /// `cached` must outlive the finder.
    explicit NearMissFinder(CachedPattern& cached) : compiled_(&cached) {}

    /// Remembers a number that the regex accepted, for use as the replacement.
    void note_capture(std::string_view capture);
    /// Returns the first near miss that starts within `span`, or at its end if the text ends there.
    /// The pattern must not have matched anything in `text` after `from`.
    std::optional<NearMiss> find_first(std::string_view text, std::size_t from, Span span);
    /// Returns the last near miss in `span`, which may cover many lines.
    std::optional<NearMiss> find_last(std::string_view text, std::size_t from, Span span);

private:
    std::optional<NearMiss> find_at(std::string_view text, std::size_t from, std::size_t at);
    std::optional<NearMiss> try_as_number(std::string_view text, std::size_t from, NearMiss miss);
    std::optional<NearMiss> try_as_text(std::string_view text, std::size_t from, NearMiss miss);
    /// Returns whether the pattern matches when a number and `unit` replace the text from `miss.at`
    /// to `end`. If it does, `miss.step` is set.
    bool would_match(std::string_view text, std::size_t from, NearMiss& miss, std::size_t end,
                     std::string_view unit = {});

    CachedPattern* compiled_;
    std::string last_capture_ = "1.0e+00";
};

} // namespace ztune
