#pragma once

#include "metrics/aggregator.hpp"
#include "metrics/log_value.hpp"
#include "metrics/unit_converter.hpp"

#include <bit>
#include <utility>

namespace ztune {

/// What one pattern found in one log.
struct PatternResult {
    /// The number of readings, including those that `skip` drops.
    std::int64_t count = 0;
    /// May be NaN or infinite.
    std::optional<double> value;
    /// Why there is no value.
    std::string problem;
    /// Warnings about the value. Each quotes a line of the log.
    Caveats caveats;
    /// The log's complete lines have `stop_after` readings. An unterminated line does not count,
    /// because killing the job may have cut it off in the middle of a number.
    bool has_enough = false;
    /// The number of readings that remain after `skip`.
    std::int64_t kept = 0;
    /// Readings in a missing part of the log could have changed the value.
    bool gap_matters = false;
    /// There is no value because a reading's unit cannot be converted.
    bool inconvertible = false;
};

/// The position of a value in a log.
struct ReadingContext {
    /// The value starts at `at` in this text, which holds at least its line.
    std::string_view text;
    std::size_t at = 0;
    /// The number in the regex's `step` group: 0 if it did not match, and unset if there is no such
    /// group.
    std::optional<double> step;
};

/// Collects the values that one pattern finds in one log. It converts their units, ignores the
/// repeats from a progress bar, and decides how unreadable values affect the result.
class ReadingCollector {
public:
    ReadingCollector(const MetricPattern& pattern, const CompiledPattern& compiled,
                     const StopEarly& stop_early, StudyUnit study);

    /// `is_redrawn()` says whether the value's line was drawn over another, and is seldom needed.
    void add(const LogValue& value, const ReadingContext& origin, const auto& is_redrawn) {
        if (value.is_number()) {
            add_quantity(value.quantity, origin,
                         is_repeat(value.quantity.number, origin.step, is_redrawn));
        } else {
            add_unreadable(value.kind, origin);
        }
    }
    /// Adds a number for whose suffix and unit `is_identity` is true.
    void add_unconverted(double number, const std::optional<double>& step, const auto& is_redrawn) {
        if (has_unreadable_) {
            clear_unreadable();
        }
        const bool repeated = is_repeat(number, step, [&] {
            return (!is_speed_ || aggregator_.keeps_curve()) && is_redrawn();
        });
        if (!repeated || (!step && is_speed_)) {
            aggregator_.add(number, step, repeated);
        }
    }
    [[nodiscard]] bool is_identity(const Quantity& quantity) const {
        return converter_.is_identity(quantity);
    }

    [[nodiscard]] const Aggregator& aggregator() const { return aggregator_; }
    /// Returns the value so far, which may be NaN or infinite.
    [[nodiscard]] std::optional<double> value() const;
    /// The result's `problem` is empty if the pattern found nothing at all.
    PatternResult finish();

private:
    /// The lines after the last reading that have the label but gave no reading.
    struct UnreadableLines {
        std::string missing;
        std::string other_text;
        /// Describes a line whose number has no unit while the readings have one, or the reverse.
        std::string mismatch;
    };

    /// Returns whether the number only shows the last reading again. A repeat is not a new reading
    /// unless it is a speed, which a progress bar measures again for each redraw.
    bool is_repeat(double number, const std::optional<double>& step, const auto& is_redrawn) {
        const auto bits = std::bit_cast<std::uint64_t>(number);
        const bool same_step = step && std::exchange(last_step_, *step) == *step;
        return std::exchange(last_bits_, bits) == bits && aggregator_.count() > 0 &&
               (step ? same_step : is_redrawn());
    }
    void add_quantity(const Quantity& quantity, const ReadingContext& origin, bool repeated);
    void add_unreadable(LogValue::Kind kind, const ReadingContext& origin);
    std::optional<double> convert(const Quantity& quantity, const ReadingContext& origin);
    void note_style(const Quantity& quantity, const ReadingContext& origin);
    void note_mismatch(const std::string& message, bool of_bare_number);
    /// Forgets the unreadable lines, because a reading has followed them.
    void clear_unreadable();
    [[nodiscard]] std::string problem() const;
    [[nodiscard]] Caveats caveats() const;

    MetricPattern pattern_;
    UnitConverter converter_;
    Aggregator aggregator_;
    /// The last number before conversion. It is compared by its bits, so that NaN can repeat too.
    std::uint64_t last_bits_ = 0;
    double last_step_ = 0;
    bool is_speed_ = false;

    bool has_unreadable_ = false;
    UnreadableLines unreadable_;
    /// A value was missing between two readings. The program therefore prints a value only now and
    /// then, and the last printed value remains valid.
    bool is_intermittent_ = false;
    /// The reason why the readings cannot be converted. Later readings do not clear it.
    std::string mismatch_;
    bool dropped_bare_numbers_ = false;
    /// The first lines with an ambiguous number and with a thousands comma, or empty strings.
    std::string ambiguous_line_;
    std::string thousands_line_;
    bool decimal_commas_ = false;
};

} // namespace ztune
