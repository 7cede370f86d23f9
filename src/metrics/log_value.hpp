#pragma once

#include "metrics/quantity.hpp"

namespace ztune {

/// What a log has in a place where a number is expected.
struct LogValue {
    enum class Kind : std::uint8_t {
        number,
        /// The program had no number to print, or it cannot be read: `N/A`, `None`, `1.5e-`,
        /// `tensor([0.4, 0.5])`.
        missing,
        /// Any other text. The line may be about something else.
        text,
    };

    Kind kind = Kind::text;
    /// Only its `end` is set unless the kind is `number`.
    Quantity quantity;

    [[nodiscard]] bool is_number() const { return kind == Kind::number; }
};

/// Reads the value that starts at `at`, through wrappers such as `np.float64(0.4)` and `"0.4"`.
LogValue read_log_value(std::string_view text, std::size_t at);

/// Whether a value can start at `at`, which it cannot within a word or a number.
bool can_start_value(std::string_view text, std::size_t at);

} // namespace ztune
