#include "platform/kubernetes/log_parser.hpp"

#include "util/numbers.hpp"
#include "util/strings.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

constexpr std::size_t max_timestamp_size = 40;
constexpr std::size_t max_buffered_size = 4096;
constexpr std::uint64_t min_fingerprint_offset = 2048;

/// The kubelet answers 200 before it knows whether it can read the log.
bool is_kubelet_error(std::string_view line) {
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{
            "unable to retrieve container logs for ", "failed to try resolving symlinks in path ",
            "failed to open log file ", "failed to create fsnotify watcher", "failed to watch ",
            "failed to read log file ", "rpc error: "},
        [&](std::string_view start) { return line.starts_with(start); });
}

} // namespace

std::string PodLogPosition::to_cursor() const {
    return is_start() ? ""
                      : fmt::format(
                            "{} {} {} {}", offset,
                            timestamp ? std::to_string(timestamp->time_since_epoch().count()) : "-",
                            fingerprint, instance);
}

PodLogPosition PodLogPosition::from_cursor(std::string_view cursor) {
    Strings words = split(cursor, " ");
    words.resize(4);
    const auto newest = parse_integer(words[1]);
    return {words[3], newest ? std::optional(Time(Duration(*newest))) : std::nullopt,
            static_cast<std::uint64_t>(parse_integer(words[0]).value_or(0)),
            static_cast<std::uint64_t>(parse_integer(words[2]).value_or(0))};
}

std::string TimestampedLogParser::feed(std::string_view bytes) {
    std::string text;
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;
         bytes.remove_prefix(end + 1)) {
        const std::string_view rest = bytes.substr(0, end + 1);
        feed_line(buffer_.empty() ? rest : buffer_.append(rest), text);
        buffer_.clear();
    }
    buffer_.append(bytes);
    // A progress bar's updates form one long line, so the text up to the last `\r` is passed on.
    std::size_t ready = buffer_.rfind('\r') + 1;
    ready = buffer_.size() - ready > max_buffered_size ? buffer_.size() : ready;
    if (ready > 0) {
        feed_line(std::string_view(buffer_).substr(0, ready), text);
        buffer_ = buffer_.substr(ready);
    }
    return text;
}

std::string TimestampedLogParser::finish() {
    std::string text;
    if (!buffer_.empty()) {
        feed_line(std::exchange(buffer_, {}), text);
    }
    if (search_position_) {
        fail_search();
    }
    return text;
}

void TimestampedLogParser::feed_line(std::string_view line, std::string& text) {
    if (!std::exchange(in_line_, !line.ends_with('\n'))) {
        const std::size_t space = line.substr(0, max_timestamp_size).find(' ');
        if (const auto stamp = space != std::string_view::npos ? parse_time(line.substr(0, space))
                                                               : std::nullopt) {
            on_timestamp(*stamp);
            line.remove_prefix(space + 1);
        } else {
            kubelet_error_ = kubelet_error_ || is_kubelet_error(line);
        }
    }
    if (search_position_ && !kubelet_error_) {
        search_fingerprint(line);
    }
    if (seeking_ || kubelet_error_ || search_failed_) {
        return;
    }
    const std::size_t skipped = std::min<std::uint64_t>(to_skip_, line.size());
    to_skip_ -= skipped;
    text.append(line.substr(skipped));
    position_.offset += line.size() - skipped;
    if (position_.offset >= min_fingerprint_offset - LogFingerprint::window_size) {
        fingerprint_.add(line);
        position_.fingerprint = to_skip_ == 0 && position_.offset >= min_fingerprint_offset
                                    ? fingerprint_.value()
                                    : position_.fingerprint;
    }
}

void TimestampedLogParser::on_timestamp(Time stamp) {
    first_timestamp_ = first_timestamp_.value_or(stamp);
    if (search_position_ && stamp > search_position_->timestamp) {
        fail_search();
    }
    if (search_position_ || search_failed_) {
        return;
    }
    if (stamp > position_.timestamp && is_seeking() && position_.fingerprint != 0) {
        search_position_ = {position_.instance, stamp, 0, 0};
        seeking_ = true;
        return;
    }
    if (stamp > position_.timestamp) {
        jumped_ = jumped_ || is_seeking();
        longest_pause_ = std::max(longest_pause_, stamp - position_.timestamp.value_or(stamp));
        position_.timestamp = stamp;
        position_.offset = position_.fingerprint = to_skip_ = 0;
    }
    seeking_ = seeking_ && stamp < position_.timestamp;
}

void TimestampedLogParser::search_fingerprint(std::string_view& line) {
    while (search_position_ && !line.empty()) {
        fingerprint_.add(line.front());
        line.remove_prefix(1);
        if (++search_position_->offset > position_.offset) {
            fail_search();
        } else if (fingerprint_.value() == position_.fingerprint) {
            position_.timestamp = search_position_->timestamp;
            position_.offset = search_position_->offset;
            search_position_.reset();
            seeking_ = false;
            to_skip_ = 0;
        }
    }
}

void TimestampedLogParser::fail_search() {
    position_ = {position_.instance, search_position_.value_or(position_).timestamp, 0, 0};
    search_position_.reset();
    search_failed_ = jumped_ = true;
}

} // namespace ztune::kube
