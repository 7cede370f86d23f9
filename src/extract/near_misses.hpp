#pragma once

#include "extract/prepared.hpp"

namespace ztune {

/// Looks at the text that a pattern did not match. `loss=([0-9.]+) ` passes over `loss=nan` and
/// `loss=1e-05`, which would leave a stale value standing. Such a line shows itself by matching
/// once a number that the pattern does take stands in that place.
class NearMisses {
public:
    /// How much text on each side of a place is tried with it.
    static constexpr std::size_t context = 1024;

    /// `prepared` must outlive this.
    explicit NearMisses(Prepared& prepared) : prepared_(&prepared) {}

    /// The pattern took this text for a reading.
    void matched(std::string_view capture);
    /// It took nothing from `text` since `from`, of which `span` is the part not yet looked at.
    void passed_over(std::string_view text, std::size_t from, Span span);
    /// The same, but the next `matched` takes back what this finds, unless `passed_over` is first.
    void passed_over_so_far(std::string_view text, std::size_t from, Span span);

    /// Each is a line, or empty.
    [[nodiscard]] const std::string& not_finite() const { return not_finite_; }
    [[nodiscard]] const std::string& other_number() const { return other_number_; }
    /// No reading came after a `not_finite` line.
    [[nodiscard]] bool ends_not_finite() const { return ends_not_finite_; }

private:
    void look(std::string_view text, Span span, std::string_view around);
    bool would_match(std::string_view text, Span word);

    Prepared* prepared_;
    std::string last_capture_ = "1.0e+00";
    std::string not_finite_;
    std::string other_number_;
    /// Those two, as they were before `passed_over_so_far`.
    std::optional<std::pair<std::string, std::string>> settled_;
    bool ends_not_finite_ = false;
};

} // namespace ztune
