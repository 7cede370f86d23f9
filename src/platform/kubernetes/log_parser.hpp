#pragma once

#include "util/time.hpp"

#include <array>
#include <cstdint>
#include <utility>

namespace ztune::kube {

/// A rolling hash of the last bytes of a text, by which their place can be found in another.
class LogFingerprint {
public:
    static constexpr std::size_t window_size = 512;

    void add(char byte) {
        const auto code = static_cast<unsigned char>(byte);
        hash_ = (hash_ * base) + code - (std::exchange(window_.at(next_), code) * oldest_weight);
        next_ = (next_ + 1) % window_size;
    }

    void add(std::string_view bytes) {
        for (const char byte : bytes.substr(bytes.size() - std::min(bytes.size(), window_size))) {
            add(byte);
        }
    }

    /// It is never 0, and fits a signed number.
    [[nodiscard]] std::uint64_t value() const { return (hash_ >> 1U) | 1U; }

private:
    static constexpr std::uint64_t base = 0x9e37'79b9'7f4a'7c15;
    static constexpr std::uint64_t oldest_weight = [] {
        std::uint64_t weight = 1;
        for (std::size_t k = 0; k < window_size; ++k) {
            weight *= base;
        }
        return weight;
    }();

    std::array<unsigned char, window_size> window_{};
    std::size_t next_ = 0;
    std::uint64_t hash_ = 0;
};

/// A place in a container's log: so many bytes of text after the start of the first line with the
/// newest timestamp. Lines of stdout and stderr can be out of order, and can share a timestamp.
struct PodLogPosition {
    /// Which container of that name: a pod can be replaced, and a container restarted.
    std::string instance;
    std::optional<Time> timestamp;
    std::uint64_t offset = 0;
    /// That of the text before it, or 0 unless it is far into a line. A rotation can cut such a
    /// line in two, and the kubelet then gives the second part a timestamp of its own.
    std::uint64_t fingerprint = 0;

    [[nodiscard]] bool is_start() const { return !timestamp && offset == 0; }
    [[nodiscard]] std::string to_cursor() const;
    /// The start, for a text that is no cursor.
    static PodLogPosition from_cursor(std::string_view cursor);
};

/// Turns one answer of the kubelet, whose lines have timestamps, into the text after a place.
class TimestampedLogParser {
public:
    explicit TimestampedLogParser(PodLogPosition from = {})
        : position_(std::move(from)), seeking_(position_.timestamp.has_value()),
          to_skip_(position_.offset) {}

    /// The new text. A short line is held back until it is whole, so that no number is cut.
    std::string feed(std::string_view bytes);
    /// What was held back, once the answer has ended as it should.
    std::string finish();

    /// Where the text that was given ends.
    [[nodiscard]] const PodLogPosition& position() const { return position_; }
    /// Whether the answer has not come to the place yet.
    [[nodiscard]] bool is_seeking() const { return seeking_ || to_skip_ > 0; }
    /// Whether it went on beyond the place without showing it, as after a rotation. Said once.
    bool take_jumped() { return std::exchange(jumped_, false); }
    /// Whether it looked for the place in a later line, in vain. It has then leapt to that line's
    /// start, and only a new answer gives more.
    [[nodiscard]] bool search_failed() const { return search_failed_; }
    /// The longest time between two new lines, since this was last asked.
    Duration take_longest_pause() { return std::exchange(longest_pause_, {}); }
    [[nodiscard]] std::optional<Time> first_timestamp() const { return first_timestamp_; }
    /// Whether the kubelet wrote an error of its own in place of the log, or of its rest.
    [[nodiscard]] bool has_kubelet_error() const { return kubelet_error_; }

private:
    void feed_line(std::string_view line, std::string& text);
    void on_timestamp(Time stamp);
    /// Drops from `line` what comes before the place's fingerprint.
    void search_fingerprint(std::string_view& line);
    void fail_search();

    PodLogPosition position_;
    bool seeking_;
    std::uint64_t to_skip_;
    std::string buffer_;
    bool in_line_ = false;
    bool jumped_ = false;
    bool kubelet_error_ = false;
    bool search_failed_ = false;
    std::optional<Time> first_timestamp_;
    Duration longest_pause_{};
    LogFingerprint fingerprint_;
    /// How far the search for the fingerprint has come.
    std::optional<PodLogPosition> search_position_;
};

} // namespace ztune::kube
