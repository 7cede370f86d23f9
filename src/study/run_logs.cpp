#include "study/run_logs.hpp"

#include <fcntl.h>

#include <cstdio>

namespace ztune {
namespace {

constexpr std::uint64_t hashed_size = std::uint64_t{64} << 10U;

std::string ending_of(const File& file, std::uint64_t length) {
    const std::uint64_t size = std::min(length, hashed_size);
    file.seek(length - size);
    return std::to_string(stable_hash(file.read(size)));
}

} // namespace

fs::path RunLogs::path(const std::string& stream) const {
    return *folder_ / log_file_name(trial_->number, run(), stream);
}

File RunLogs::open(const std::string& stream) const {
    make_folders(*folder_);
    return {path(stream), O_RDWR | O_CREAT | O_APPEND};
}

Cursors RunLogs::rewind(const Strings& streams) {
    Cursors cursors;
    for (const std::string& stream : streams) {
        LogPosition& position = run().positions[stream];
        const File file = open(stream);
        const bool from_before = !lengths_.contains(stream);
        if (from_before ? ending_of(file, position.length) != position.ending
                        : file.size() != lengths_[stream]) {
            position = {};
        }
        file.truncate(position.length);
        lengths_[stream] = position.length;
        cursors[stream] = position.cursor;
    }
    return cursors;
}

void RunLogs::append(const LogBytes& piece) {
    if (!lengths_.contains(piece.stream)) {
        rewind({piece.stream});
    }
    open(piece.stream).write(piece.bytes);
    lengths_[piece.stream] += piece.bytes.size();
    if (!piece.cursor.empty()) {
        run().positions[piece.stream] = {piece.cursor, lengths_[piece.stream], ""};
    }
}

bool RunLogs::intact() const {
    return std::ranges::all_of(
        lengths_, [&](const auto& entry) { return open(entry.first).size() == entry.second; });
}

void RunLogs::sync() {
    for (auto& [stream, position] : run().positions) {
        const File file = open(stream);
        file.sync();
        position.ending = file.size() == lengths_[stream] ? ending_of(file, position.length) : "";
    }
}

LogFindings RunLogs::read(const Spec& spec, const std::string& stream) const {
    LogReader reader(spec);
    read_in_pieces(path(stream), [&](std::string_view piece) { reader.feed(piece); });
    LogFindings findings = reader.finish();
    findings.stream = stream;
    return findings;
}

void RunLogs::discard(const std::string& stream) {
    run().positions.erase(stream);
    lengths_.erase(stream);
    std::error_code ignored;
    fs::remove(path(stream), ignored);
}

void RunLogs::promote(const std::string& stream) {
    if (std::rename(path(stream).c_str(), path("").c_str()) != 0) {
        fail_on_file("rename", path(stream));
    }
    File(*folder_, O_RDONLY).sync();
}

} // namespace ztune
