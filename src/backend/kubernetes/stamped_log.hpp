#pragma once

#include "backend/kubernetes/fingerprint.hpp"
#include "util/time.hpp"

#include <cstdint>
#include <utility>

namespace ztune::kube {

/// A place in a container's log: so many bytes of text after the start of the first line with the
/// newest timestamp. Lines of stdout and stderr can be out of order, and can share a timestamp.
struct LogPlace {
    /// Which container of that name: a pod can be replaced, and a container restarted.
    std::string instance;
    std::optional<Time> newest;
    std::uint64_t offset = 0;
    /// That of the text before it, or 0 unless it is far into a line. A rotation can cut such a
    /// line in two, and the kubelet then gives the second part a timestamp of its own.
    std::uint64_t fingerprint = 0;

    [[nodiscard]] bool is_start() const { return !newest && offset == 0; }
    [[nodiscard]] std::string to_cursor() const;
    /// The start, for a text that is no cursor.
    static LogPlace from_cursor(std::string_view cursor);
};

/// Turns one answer of the kubelet, whose lines have timestamps, into the text after a place.
class StampedLog {
public:
    explicit StampedLog(LogPlace from = {})
        : place_(std::move(from)), seeking_(place_.newest.has_value()), to_skip_(place_.offset) {}

    /// The new text. A short line is held back until it is whole, so that no number is cut.
    std::string take(std::string_view bytes);
    /// What was held back, once the answer has ended as it should.
    std::string finish();

    /// Where the text that was given ends.
    [[nodiscard]] const LogPlace& place() const { return place_; }
    /// Whether the answer has not come to the place yet.
    [[nodiscard]] bool is_seeking() const { return seeking_ || to_skip_ > 0; }
    /// Whether it went on beyond the place without showing it, as after a rotation. Said once.
    bool take_leap() { return std::exchange(leapt_, false); }
    /// Whether it looked for the place in a later line, in vain. It has then leapt to that line's
    /// start, and only a new answer gives more.
    [[nodiscard]] bool has_missed() const { return missed_; }
    /// The longest time between two new lines, since this was last asked.
    Duration take_longest_pause() { return std::exchange(longest_pause_, {}); }
    [[nodiscard]] std::optional<Time> first_stamp() const { return first_stamp_; }
    /// Whether the kubelet wrote an error of its own in place of the log, or of its rest.
    [[nodiscard]] bool has_excuse() const { return excused_; }

private:
    void take_line(std::string_view line, std::string& text);
    void meet(Time stamp);
    /// Drops from `line` what comes before the place's fingerprint.
    void search(std::string_view& line);
    void miss();

    LogPlace place_;
    bool seeking_;
    std::uint64_t to_skip_;
    std::string held_;
    bool in_line_ = false;
    bool leapt_ = false;
    bool excused_ = false;
    bool missed_ = false;
    std::optional<Time> first_stamp_;
    Duration longest_pause_{};
    Fingerprint fingerprint_;
    /// How far the search for the fingerprint has come.
    std::optional<LogPlace> searched_;
};

} // namespace ztune::kube
