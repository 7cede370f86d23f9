#pragma once

#include "extract/near_misses.hpp"
#include "extract/tally.hpp"
#include "spec/pattern.hpp"

#include <string>
#include <string_view>

namespace ztune {

/// What one pattern found in one log.
struct Found {
    /// Skipped ones too.
    std::int64_t readings = 0;
    /// May be NaN or infinite.
    std::optional<double> value;
    /// Why there is no value.
    std::string problem;
    /// At most one of each kind, each showing a line.
    Strings warnings;
};

/// Applies one pattern to cleaned text as it comes, holding only a bounded part of it.
class Matcher {
public:
    explicit Matcher(const Reading& reading);

    void feed(std::string_view text);
    Found finish();

private:
    void end_line(std::string_view line);
    void make_room();
    /// Takes the matches that start before `stop`, and returns where the next search starts.
    std::size_t scan(std::string_view text, std::size_t stop);
    void take(std::string_view text, Span match);
    [[nodiscard]] std::string problem() const;

    Reading reading_;
    Pattern pattern_;
    Tally tally_;
    NearMisses misses_;

    /// The unfinished line, or with `multiline` the text not yet searched.
    std::string pending_;
    /// Where in `pending_` searching goes on; what lies before it is context.
    std::size_t resume_ = 0;

    std::string gave_up_;
    std::string partial_line_;
    std::string not_number_line_;
    std::string thousands_line_;
    bool decimal_commas_ = false;
};

} // namespace ztune
