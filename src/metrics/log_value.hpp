#pragma once

#include "metrics/quantity.hpp"

namespace ztune {

/// The text that a log has where a number is expected.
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
    /// Unless the kind is `number`, only `quantity.end` is set.
    Quantity quantity;

    [[nodiscard]] bool is_number() const { return kind == Kind::number; }
};

/// Reads the value that starts at `at`, unwrapping forms such as `np.float64(0.4)` and `"0.4"`.
LogValue read_log_value(std::string_view text, std::size_t at);

/// Returns false if `at` is inside a word or a number.
bool can_start_value(std::string_view text, std::size_t at);

} // namespace ztune
