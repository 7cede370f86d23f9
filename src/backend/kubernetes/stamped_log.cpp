#include "backend/kubernetes/stamped_log.hpp"

#include "util/numbers.hpp"
#include "util/strings.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

constexpr std::size_t longest_stamp = 40;
constexpr std::size_t longest_held = 4096;

/// The kubelet answers 200 before it knows whether it can read the log.
bool is_excuse(std::string_view line) {
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{
            "unable to retrieve container logs for ", "failed to try resolving symlinks in path ",
            "failed to open log file ", "failed to create fsnotify watcher", "failed to watch ",
            "failed to read log file ", "rpc error: "},
        [&](std::string_view start) { return line.starts_with(start); });
}

} // namespace

std::string LogPlace::to_cursor() const {
    return is_start()
               ? ""
               : fmt::format("{} {} {}", offset,
                             newest ? std::to_string(newest->time_since_epoch().count()) : "-",
                             instance);
}

LogPlace LogPlace::from_cursor(std::string_view cursor) {
    Strings words = split(cursor, " ");
    words.resize(3);
    const auto newest = parse_integer(words[1]);
    return {words[2], newest ? std::optional(Time(Duration(*newest))) : std::nullopt,
            static_cast<std::uint64_t>(parse_integer(words[0]).value_or(0))};
}

std::string StampedLog::take(std::string_view bytes) {
    std::string text;
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
         bytes.remove_prefix(end + 1)) {
        const std::string_view rest = bytes.substr(0, end + 1);
        take_line(held_.empty() ? rest : held_.append(rest), text);
        held_.clear();
    }
    held_.append(bytes);
    // The updates of a progress bar make one long line.
    std::size_t whole = held_.rfind('\r') + 1;
    whole = held_.size() - whole > longest_held ? held_.size() : whole;
    if (whole > 0) {
        take_line(std::string_view(held_).substr(0, whole), text);
        held_ = held_.substr(whole);
    }
    return text;
}

std::string StampedLog::finish() {
    std::string text;
    if (!held_.empty()) {
        take_line(std::exchange(held_, {}), text);
    }
    return text;
}

void StampedLog::take_line(std::string_view line, std::string& text) {
    if (!std::exchange(in_line_, !line.ends_with('\n'))) {
        const std::size_t space = line.substr(0, longest_stamp).find(' ');
        if (const auto stamp = space != std::string_view::npos ? parse_time(line.substr(0, space))
                                                               : std::nullopt) {
            meet(*stamp);
            line.remove_prefix(space + 1);
        } else {
            excused_ = excused_ || is_excuse(line);
        }
    }
    if (seeking_ || excused_) {
        return;
    }
    const std::size_t skipped = std::min<std::uint64_t>(to_skip_, line.size());
    to_skip_ -= skipped;
    text.append(line.substr(skipped));
    place_.offset += line.size() - skipped;
}

void StampedLog::meet(Time stamp) {
    first_stamp_ = first_stamp_.value_or(stamp);
    if (stamp > place_.newest) {
        leapt_ = leapt_ || is_seeking();
        place_.newest = stamp;
        place_.offset = to_skip_ = 0;
    }
    seeking_ = seeking_ && stamp < place_.newest;
}

} // namespace ztune::kube
