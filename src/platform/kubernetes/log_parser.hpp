#pragma once

#include "util/time.hpp"

#include <array>
#include <cstdint>
#include <utility>

namespace ztune::kube {

/// A rolling hash of the last bytes of a log. It finds the same position in a later response.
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

    /// The value is never 0, and fits in a signed integer.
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

/// A position in a container's log, as a byte offset from the first line that has the newest
/// timestamp. A timestamp alone is not enough, because lines of stdout and stderr can be out of
/// order or share a timestamp.
struct PodLogPosition {
    /// Identifies one run of the container, since a pod can be replaced and a container restarted.
    std::string instance;
    std::optional<Time> timestamp;
    std::uint64_t offset = 0;
    /// The fingerprint of the preceding text if the position is far into a line, and otherwise 0. A
    /// rotation can split such a line, and the kubelet then gives the second part a new timestamp.
    std::uint64_t fingerprint = 0;

    [[nodiscard]] bool is_start() const { return !timestamp && offset == 0; }
    [[nodiscard]] std::string to_cursor() const;
    /// Returns the start of the log if `cursor` is not valid.
    static PodLogPosition from_cursor(std::string_view cursor);
};

/// Parses one timestamped log response from the kubelet, and returns the text after a given
/// position.
class TimestampedLogParser {
public:
    explicit TimestampedLogParser(PodLogPosition from = {})
        : position_(std::move(from)), seeking_(position_.timestamp.has_value()),
          to_skip_(position_.offset) {}

    /// Returns the new text. A short line is buffered until it is complete, so that no number is
    /// split.
    std::string feed(std::string_view bytes);
    /// Returns the buffered text. Call it after the response has ended normally.
    std::string finish();

    /// Returns the position at the end of the text returned so far.
    [[nodiscard]] const PodLogPosition& position() const { return position_; }
    /// Returns whether the response has not reached the starting position yet.
    [[nodiscard]] bool is_seeking() const { return seeking_ || to_skip_ > 0; }
    /// Returns whether the response skipped past the starting position, as after a rotation, and
    /// resets the flag.
    bool take_jumped() { return std::exchange(jumped_, false); }
    /// Returns whether the search for the fingerprint in a later line failed. The position is then
    /// the start of that line, and only a new response yields more text.
    [[nodiscard]] bool search_failed() const { return search_failed_; }
    /// Returns the longest time between two new lines since the last call.
    Duration take_longest_pause() { return std::exchange(longest_pause_, {}); }
    [[nodiscard]] std::optional<Time> first_timestamp() const { return first_timestamp_; }
    /// Returns whether the kubelet sent an error message in place of all or part of the log.
    [[nodiscard]] bool has_kubelet_error() const { return kubelet_error_; }

private:
    void feed_line(std::string_view line, std::string& text);
    void on_timestamp(Time stamp);
    /// Drops the start of `line`, up to the end of the text that matches the fingerprint.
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
    /// The position that the search for the fingerprint has reached.
    std::optional<PodLogPosition> search_position_;
};

} // namespace ztune::kube
