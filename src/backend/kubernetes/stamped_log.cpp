#include "backend/kubernetes/stamped_log.hpp"

#include "util/numbers.hpp"
#include "util/strings.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

constexpr std::size_t longest_stamp = 40;
constexpr std::size_t longest_held = 4096;
constexpr std::uint64_t far_into_line = 2048;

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
               : fmt::format("{} {} {} {}", offset,
                             newest ? std::to_string(newest->time_since_epoch().count()) : "-",
                             fingerprint, instance);
}

LogPlace LogPlace::from_cursor(std::string_view cursor) {
    Strings words = split(cursor, " ");
    words.resize(4);
    const auto newest = parse_integer(words[1]);
    return {words[3], newest ? std::optional(Time(Duration(*newest))) : std::nullopt,
            static_cast<std::uint64_t>(parse_integer(words[0]).value_or(0)),
            static_cast<std::uint64_t>(parse_integer(words[2]).value_or(0))};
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
    if (searched_) {
        miss();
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
    if (searched_ && !excused_) {
        search(line);
    }
    if (seeking_ || excused_ || missed_) {
        return;
    }
    const std::size_t skipped = std::min<std::uint64_t>(to_skip_, line.size());
    to_skip_ -= skipped;
    text.append(line.substr(skipped));
    place_.offset += line.size() - skipped;
    if (place_.offset >= far_into_line - Fingerprint::size) {
        fingerprint_.add(line);
        place_.fingerprint = to_skip_ == 0 && place_.offset >= far_into_line ? fingerprint_.value()
                                                                             : place_.fingerprint;
    }
}

void StampedLog::meet(Time stamp) {
    first_stamp_ = first_stamp_.value_or(stamp);
    if (searched_ && stamp > searched_->newest) {
        miss();
    }
    if (searched_ || missed_) {
        return;
    }
    if (stamp > place_.newest && is_seeking() && place_.fingerprint != 0) {
        searched_ = {place_.instance, stamp, 0, 0};
        seeking_ = true;
        return;
    }
    if (stamp > place_.newest) {
        leapt_ = leapt_ || is_seeking();
        longest_pause_ = std::max(longest_pause_, stamp - place_.newest.value_or(stamp));
        place_.newest = stamp;
        place_.offset = place_.fingerprint = to_skip_ = 0;
    }
    seeking_ = seeking_ && stamp < place_.newest;
}

void StampedLog::search(std::string_view& line) {
    while (searched_ && !line.empty()) {
        fingerprint_.add(line.front());
        line.remove_prefix(1);
        if (++searched_->offset > place_.offset) {
            miss();
        } else if (fingerprint_.value() == place_.fingerprint) {
            place_.newest = searched_->newest;
            place_.offset = searched_->offset;
            searched_.reset();
            seeking_ = false;
            to_skip_ = 0;
        }
    }
}

void StampedLog::miss() {
    place_ = {place_.instance, searched_.value_or(place_).newest, 0, 0};
    searched_.reset();
    missed_ = leapt_ = true;
}

} // namespace ztune::kube
