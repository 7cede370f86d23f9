#include "study/run/run_logs.hpp"

#include "metrics/objective.hpp"

#include <fcntl.h>

#include <cstdio>

namespace ztune {
namespace {

constexpr std::uint64_t tail_hash_bytes = std::uint64_t{64} << 10U;
constexpr std::uint64_t read_chunk_bytes = std::uint64_t{256} << 10U;
/// An fsync of more than this would stall every other trial.
constexpr std::uint64_t max_fsync_bytes = std::uint64_t{64} << 20U;

std::string hash_tail(const File& file, std::uint64_t length) {
    const std::uint64_t size = std::min(length, tail_hash_bytes);
    file.seek(length - size);
    return std::to_string(stable_hash(file.read(size)));
}

bool matches_position(const fs::path& path, const LogPosition& position) {
    const auto file = position.length > 0 ? File::try_open(path, O_RDONLY) : std::nullopt;
    return file && hash_tail(*file, position.length) == position.tail_hash;
}

void move_file(const fs::path& from, const fs::path& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) {
        fail_on_file("rename", from);
    }
}

/// A write through a symbolic link would change another file, so the log replaces the link.
void remove_if_link(const fs::path& path) {
    if (std::error_code missing; fs::is_symlink(path, missing)) {
        fs::remove(path);
    }
}

/// Replaces a file that has other hard links, as after `cp -l`, with a private copy.
void separate_from_hard_links(const fs::path& path) {
    std::error_code missing;
    if (!fs::is_regular_file(fs::symlink_status(path, missing)) || fs::hard_link_count(path) == 1) {
        return;
    }
    const fs::path part = path.string() + ".part";
    fs::remove(part);
    const File copy(part, O_WRONLY | O_CREAT | O_EXCL, File::owner_only);
    read_in_chunks(path, [&](std::string_view piece) { copy.write(piece); });
    copy.sync();
    move_file(part, path);
}

} // namespace

fs::path RunLogs::path(const std::string& stream) const {
    return *folder_ / log_file_name(trial_->number, run(), stream);
}

File RunLogs::open(const std::string& stream) const {
    constexpr int flags = O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW;
    remove_if_link(path(stream));
    if (auto file = File::try_open(path(stream), flags, File::owner_only)) {
        return std::move(*file);
    }
    make_directories(*folder_);
    return {path(stream), flags, File::owner_only};
}

Json RunLogs::sizes() const {
    Json sizes = Json::object();
    for (const auto& [stream, saved] : streams_) {
        sizes.member(stream) = static_cast<std::int64_t>(saved.length);
    }
    return sizes;
}

Strings RunLogs::streams() const {
    Strings names;
    for (const auto& [stream, position] : run().log_positions) {
        if (!streams_.contains(stream)) {
            names.push_back(stream);
        }
    }
    for (const auto& [stream, saved] : streams_) {
        if (saved.length > 0) {
            names.push_back(stream);
        }
    }
    return names;
}

RunLogs::StreamState& RunLogs::load_stream(const std::string& stream) {
    if (const auto found = streams_.find(stream); found != streams_.end()) {
        return found->second;
    }
    const auto stored = run().log_positions.find(stream);
    const LogPosition position =
        stored != run().log_positions.end() ? stored->second : LogPosition{};
    // A process was killed between `promote` and storing the result.
    if (!fs::exists(path(stream)) && matches_position(path(""), position)) {
        move_file(path(""), path(stream));
    }
    remove_if_link(path(stream));
    separate_from_hard_links(path(stream));
    StreamState& saved = streams_[stream];
    saved.position = matches_position(path(stream), position) ? position : LogPosition{};
    truncate(stream, saved, saved.position.length);
    return saved;
}

void RunLogs::truncate(const std::string& stream, StreamState& saved, std::uint64_t length) {
    if (const File file = open(stream); file.size() != length) {
        file.truncate(length);
        saved.synced = false;
    }
    saved.length = saved.write_offset = length;
    if (!saved.reader || saved.read_offset > saved.length) {
        saved.reader = std::make_unique<LogReader>(*spec_, units_);
        saved.read_offset = 0;
    }
}

Cursors RunLogs::rewind(const Strings& streams) {
    Cursors cursors;
    for (const std::string& stream : streams) {
        StreamState& saved = load_stream(stream);
        if (open(stream).size() != saved.length) {
            saved.position = {};
            truncate(stream, saved, 0);
        }
        saved.write_offset = saved.position.length;
        cursors[stream] = saved.position.cursor;
    }
    return cursors;
}

std::string_view RunLogs::new_bytes(const LogBytes& piece, StreamState& saved) {
    const std::string_view bytes = piece.bytes;
    if (saved.write_offset == saved.length) {
        return bytes;
    }
    const std::size_t size =
        std::min<std::uint64_t>(bytes.size(), saved.length - saved.write_offset);
    const File file = open(piece.stream);
    file.seek(saved.write_offset);
    if (piece.gap == GapKind::none && file.read(size) == bytes.substr(0, size)) {
        saved.write_offset += size;
        return bytes.substr(size);
    }
    truncate(piece.stream, saved, saved.write_offset);
    return bytes;
}

void RunLogs::finish(const std::string& stream) {
    if (const auto found = streams_.find(stream);
        found != streams_.end() && found->second.write_offset < found->second.length) {
        truncate(stream, found->second, found->second.write_offset);
    }
}

void RunLogs::append(const LogBytes& piece) {
    StreamState& saved = load_stream(piece.stream);
    if (piece.restarted) {
        saved.position = {};
        truncate(piece.stream, saved, 0);
    }
    const std::string_view bytes = new_bytes(piece, saved);
    open(piece.stream).write(bytes);
    LogGap& gap = saved.position.gap;
    if (piece.gap == GapKind::middle) {
        gap.first_at = gap.kind == GapKind::middle ? gap.first_at : saved.length;
        gap.last_at = saved.length;
    }
    gap.kind = std::max(gap.kind, piece.gap);
    if (saved.read_offset == saved.length) {
        feed(saved, bytes);
        saved.read_offset += bytes.size();
    }
    saved.length += bytes.size();
    saved.write_offset += bytes.size();
    saved.synced = false;
    saved.not_on_disk += bytes.size();
    unsynced_bytes_ += bytes.size();
    if (!piece.cursor.empty()) {
        saved.position = {piece.cursor, saved.write_offset, "", gap};
    }
}

void RunLogs::feed(StreamState& saved, std::string_view bytes) {
    saved.reader->expect_gap(saved.position.gap);
    saved.reader->feed(bytes);
}

bool RunLogs::is_intact() const {
    return std::ranges::all_of(streams_, [&](const auto& entry) {
        return open(entry.first).size() == entry.second.length;
    });
}

void RunLogs::sync() {
    for (auto& [stream, saved] : streams_) {
        if (!saved.synced) {
            const File file = open(stream);
            if (saved.not_on_disk <= max_fsync_bytes) {
                file.sync();
                saved.not_on_disk = 0;
            }
            saved.position.tail_hash =
                file.size() == saved.length ? hash_tail(file, saved.position.length) : "";
            saved.synced = true;
            run().log_positions[stream] = saved.position;
        }
    }
    run().units = *units_;
    unsynced_bytes_ = 0;
}

bool RunLogs::has_unread() const {
    return std::ranges::any_of(
        streams_, [](const auto& entry) { return entry.second.read_offset < entry.second.length; });
}

void RunLogs::read_more() {
    for (auto& [stream, saved] : streams_) {
        if (saved.read_offset < saved.length) {
            const File file = open(stream);
            file.seek(saved.read_offset);
            const std::uint64_t size = std::min(read_chunk_bytes, saved.length - saved.read_offset);
            feed(saved, file.read(size));
            saved.read_offset += size; // `is_intact` detects a file that is too short.
            return;
        }
    }
}

LogReader* RunLogs::reader(const std::string& stream) const {
    const auto saved = streams_.find(stream);
    return saved != streams_.end() ? saved->second.reader.get() : nullptr;
}

std::string RunLogs::objective_stream(const std::vector<LogStream>& streams) const {
    std::vector<ParsedLog> logs;
    for (const LogStream& stream : streams) {
        if (!stream.superseded) {
            const auto saved = streams_.find(stream.name);
            logs.emplace_back().stream = stream.name;
            logs.back().objective.count =
                saved != streams_.end() ? saved->second.reader->reading_count() : 0;
        }
    }
    order_logs(*spec_, logs);
    return logs.empty() ? "" : logs[0].stream;
}

void RunLogs::discard(const std::string& stream) {
    run().log_positions.erase(stream);
    streams_.erase(stream);
    std::error_code ignored;
    fs::remove(path(stream), ignored);
}

void RunLogs::promote(const std::string& stream) {
    move_file(path(stream), path(""));
    File(*folder_, O_RDONLY).sync();
}

} // namespace ztune
