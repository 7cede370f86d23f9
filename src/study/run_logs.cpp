#include "study/run_logs.hpp"

#include "extract/score.hpp"

#include <fcntl.h>

#include <cstdio>

namespace ztune {
namespace {

constexpr std::uint64_t hashed_size = std::uint64_t{64} << 10U;
constexpr std::uint64_t piece_size = std::uint64_t{256} << 10U;
/// To wait for the disk to take more than this would hold up every other trial.
constexpr std::uint64_t most_to_sync = std::uint64_t{64} << 20U;

std::string ending_of(const File& file, std::uint64_t length) {
    const std::uint64_t size = std::min(length, hashed_size);
    file.seek(length - size);
    return std::to_string(stable_hash(file.read(size)));
}

bool bears_out(const fs::path& path, const LogPosition& position) {
    const auto file = position.length > 0 ? File::try_open(path, O_RDONLY) : std::nullopt;
    return file && ending_of(*file, position.length) == position.ending;
}

void move_file(const fs::path& from, const fs::path& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) {
        fail_on_file("rename", from);
    }
}

/// A write through a symbolic link would change some other file, so the log takes the link's place.
void remove_if_link(const fs::path& path) {
    if (std::error_code missing; fs::is_symlink(path, missing)) {
        fs::remove(path);
    }
}

/// Puts a file of its own in place of one that has another name too, as `cp -l` leaves it.
void separate_from_hard_links(const fs::path& path) {
    std::error_code missing;
    if (!fs::is_regular_file(fs::symlink_status(path, missing)) || fs::hard_link_count(path) == 1) {
        return;
    }
    const fs::path part = path.string() + ".part";
    fs::remove(part);
    const File copy(part, O_WRONLY | O_CREAT | O_EXCL, File::owner_only);
    read_in_pieces(path, [&](std::string_view piece) { copy.write(piece); });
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
    make_folders(*folder_);
    return {path(stream), flags, File::owner_only};
}

Strings RunLogs::streams() const {
    Strings names;
    for (const auto& [stream, position] : run().positions) {
        if (!saved_.contains(stream)) {
            names.push_back(stream);
        }
    }
    for (const auto& [stream, saved] : saved_) {
        if (saved.length > 0) {
            names.push_back(stream);
        }
    }
    return names;
}

RunLogs::Saved& RunLogs::take_over(const std::string& stream) {
    if (const auto found = saved_.find(stream); found != saved_.end()) {
        return found->second;
    }
    const auto stored = run().positions.find(stream);
    const LogPosition position = stored != run().positions.end() ? stored->second : LogPosition{};
    // A process was killed between `promote` and storing the result.
    if (!fs::exists(path(stream)) && bears_out(path(""), position)) {
        move_file(path(""), path(stream));
    }
    remove_if_link(path(stream));
    separate_from_hard_links(path(stream));
    Saved& saved = saved_[stream];
    saved.position = bears_out(path(stream), position) ? position : LogPosition{};
    cut(stream, saved, saved.position.length);
    return saved;
}

void RunLogs::cut(const std::string& stream, Saved& saved, std::uint64_t length) {
    if (const File file = open(stream); file.size() != length) {
        file.truncate(length);
        saved.synced = false;
    }
    saved.length = saved.next = length;
    if (!saved.reader || saved.read > saved.length) {
        saved.reader = std::make_unique<LogReader>(*spec_, units_);
        saved.read = 0;
    }
}

Cursors RunLogs::rewind(const Strings& streams) {
    Cursors cursors;
    for (const std::string& stream : streams) {
        Saved& saved = take_over(stream);
        if (open(stream).size() != saved.length) {
            saved.position = {};
            cut(stream, saved, 0);
        }
        saved.next = saved.position.length;
        cursors[stream] = saved.position.cursor;
    }
    return cursors;
}

std::string_view RunLogs::new_bytes(const LogBytes& piece, Saved& saved) {
    const std::string_view bytes = piece.bytes;
    if (saved.next == saved.length) {
        return bytes;
    }
    const std::size_t size = std::min<std::uint64_t>(bytes.size(), saved.length - saved.next);
    const File file = open(piece.stream);
    file.seek(saved.next);
    if (piece.gap == Gap::none && file.read(size) == bytes.substr(0, size)) {
        saved.next += size;
        return bytes.substr(size);
    }
    cut(piece.stream, saved, saved.next);
    return bytes;
}

void RunLogs::finish(const std::string& stream) {
    if (const auto found = saved_.find(stream);
        found != saved_.end() && found->second.next < found->second.length) {
        cut(stream, found->second, found->second.next);
    }
}

void RunLogs::append(const LogBytes& piece) {
    Saved& saved = take_over(piece.stream);
    if (piece.anew) {
        saved.position = {};
        cut(piece.stream, saved, 0);
    }
    const std::string_view bytes = new_bytes(piece, saved);
    open(piece.stream).write(bytes);
    LogGap& gap = saved.position.gap;
    if (piece.gap == Gap::middle) {
        gap.first_at = gap.kind == Gap::middle ? gap.first_at : saved.length;
        gap.last_at = saved.length;
    }
    gap.kind = std::max(gap.kind, piece.gap);
    if (saved.read == saved.length) {
        feed(saved, bytes);
        saved.read += bytes.size();
    }
    saved.length += bytes.size();
    saved.next += bytes.size();
    saved.synced = false;
    saved.not_on_disk += bytes.size();
    unsynced_ += bytes.size();
    if (!piece.cursor.empty()) {
        saved.position = {piece.cursor, saved.next, "", gap};
    }
}

void RunLogs::feed(Saved& saved, std::string_view bytes) {
    saved.reader->expect(saved.position.gap);
    saved.reader->feed(bytes);
}

bool RunLogs::intact() const {
    return std::ranges::all_of(
        saved_, [&](const auto& entry) { return open(entry.first).size() == entry.second.length; });
}

void RunLogs::sync() {
    for (auto& [stream, saved] : saved_) {
        if (!saved.synced) {
            const File file = open(stream);
            if (saved.not_on_disk <= most_to_sync) {
                file.sync();
                saved.not_on_disk = 0;
            }
            saved.position.ending =
                file.size() == saved.length ? ending_of(file, saved.position.length) : "";
            saved.synced = true;
            run().positions[stream] = saved.position;
        }
    }
    run().units = *units_;
    unsynced_ = 0;
}

bool RunLogs::is_behind() const {
    return std::ranges::any_of(
        saved_, [](const auto& entry) { return entry.second.read < entry.second.length; });
}

void RunLogs::read_on() {
    for (auto& [stream, saved] : saved_) {
        if (saved.read < saved.length) {
            const File file = open(stream);
            file.seek(saved.read);
            const std::uint64_t size = std::min(piece_size, saved.length - saved.read);
            feed(saved, file.read(size));
            saved.read += size; // a file that is shorter is not `intact`
            return;
        }
    }
}

LogReader* RunLogs::reader(const std::string& stream) const {
    const auto saved = saved_.find(stream);
    return saved != saved_.end() ? saved->second.reader.get() : nullptr;
}

std::string RunLogs::leader(const std::vector<Stream>& streams) const {
    std::vector<LogFindings> logs;
    for (const Stream& stream : streams) {
        if (!stream.superseded) {
            const auto saved = saved_.find(stream.name);
            logs.emplace_back().stream = stream.name;
            logs.back().objective.readings =
                saved != saved_.end() ? saved->second.reader->readings() : 0;
        }
    }
    order_logs(*spec_, logs);
    return logs.empty() ? "" : logs[0].stream;
}

void RunLogs::discard(const std::string& stream) {
    run().positions.erase(stream);
    saved_.erase(stream);
    std::error_code ignored;
    fs::remove(path(stream), ignored);
}

void RunLogs::promote(const std::string& stream) {
    move_file(path(stream), path(""));
    File(*folder_, O_RDONLY).sync();
}

} // namespace ztune
