#pragma once

#include "metrics/aggregator.hpp"
#include "metrics/log_value.hpp"
#include "metrics/unit_converter.hpp"

#include <bit>
#include <utility>

namespace ztune {

/// What one pattern found in one log.
struct PatternResult {
    /// Skipped ones too.
    std::int64_t count = 0;
    /// May be NaN or infinite.
    std::optional<double> value;
    /// Why there is no value.
    std::string problem;
    /// The doubts about the value. Each shows a line.
    Caveats caveats;
    /// Its whole lines have as many readings as `stop_after` asks for. A line without an end may
    /// have been cut short, within its number too, when the job was killed.
    bool has_enough = false;
    /// The readings that `skip` left.
    std::int64_t kept = 0;
    /// Readings in a missing part of the log could have changed the value.
    bool gap_matters = false;
    /// There is no value because a reading's unit cannot be converted.
    bool inconvertible = false;
};

/// Where in a log a value stands.
struct ReadingContext {
    /// The value starts at `at` in this text, which holds at least its line.
    std::string_view text;
    std::size_t at = 0;
    /// What the regex's group `step` says, or 0 if it took no part. It is unset without that group.
    std::optional<double> step;
};

/// The values that one pattern meets in one log. It converts them, counts those that a progress
/// bar repeats once, and decides what the unreadable ones mean for the result.
class ReadingCollector {
public:
    /// Keeps a curve if `early` follows curves.
    ReadingCollector(const MetricPattern& pattern, const CompiledPattern& compiled,
                     const StopEarly& stop_early, StudyUnit study);

    /// `is_redrawn` says whether the value's line was drawn over another. It is rarely called.
    void add(const LogValue& value, const ReadingContext& origin, const auto& is_redrawn) {
        if (value.is_number()) {
            add_quantity(value.quantity, origin,
                         is_repeat(value.quantity.number, origin.step, is_redrawn));
        } else {
            add_unreadable(value.kind, origin);
        }
    }
    /// Adds a number whose suffix and unit `leaves_alone` has approved.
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
    /// The value so far. May be NaN or infinite.
    [[nodiscard]] std::optional<double> value() const;
    /// The result's `problem` is empty if the pattern met nothing at all.
    PatternResult finish();

private:
    /// A line after the last reading that has the label, but gave no reading.
    struct UnreadableLines {
        std::string missing;
        std::string other_text;
        /// The line is a bare number, and the readings have a unit, or the reverse.
        std::string mismatch;
    };

    /// Whether the number merely shows the last reading again. Such a number is no new reading,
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
    /// A reading has come, so the unread lines before it were not the last.
    void clear_unreadable();
    [[nodiscard]] std::string problem() const;
    [[nodiscard]] Caveats caveats() const;

    MetricPattern pattern_;
    UnitConverter converter_;
    Aggregator aggregator_;
    /// The last number as the log has it. Its bits are compared, so that NaN repeats too.
    std::uint64_t last_bits_ = 0;
    double last_step_ = 0;
    bool is_speed_ = false;

    bool has_unreadable_ = false;
    UnreadableLines unreadable_;
    /// A reading has followed a missing value that followed a reading. So the program prints a
    /// value only now and then, and the last one that it printed still holds.
    bool is_intermittent_ = false;
    /// Why the readings cannot be converted, whatever comes later.
    std::string mismatch_;
    bool dropped_bare_numbers_ = false;
    /// Each is a line, or empty.
    std::string ambiguous_line_;
    std::string thousands_line_;
    bool decimal_commas_ = false;
};

} // namespace ztune
