#pragma once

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
    [[nodiscard]] std::optional<Time> first_stamp() const { return first_stamp_; }
    /// Whether the kubelet wrote an error of its own in place of the log, or of its rest.
    [[nodiscard]] bool has_excuse() const { return excused_; }

private:
    void take_line(std::string_view line, std::string& text);
    void meet(Time stamp);

    LogPlace place_;
    bool seeking_;
    std::uint64_t to_skip_;
    std::string held_;
    bool in_line_ = false;
    bool leapt_ = false;
    bool excused_ = false;
    std::optional<Time> first_stamp_;
};

} // namespace ztune::kube
