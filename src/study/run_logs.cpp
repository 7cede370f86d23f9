#include "study/run_logs.hpp"

#include <fcntl.h>

#include <cstdio>

namespace ztune {

fs::path RunLogs::path(const std::string& stream) const {
    return *folder_ / log_file_name(trial_->number, trial_->run(), stream);
}

Cursors RunLogs::rewind(const Strings& streams) {
    make_folders(*folder_);
    Cursors cursors;
    for (const std::string& stream : streams) {
        LogPosition& position = trial_->run().positions[stream];
        const File file(path(stream), O_WRONLY | O_CREAT);
        if (file.size() < position.length) {
            position = {};
        }
        file.truncate(position.length);
        cursors[stream] = position.cursor;
    }
    return cursors;
}

void RunLogs::append(const LogBytes& piece) {
    if (!trial_->run().positions.contains(piece.stream)) {
        rewind({piece.stream});
    }
    const File file(path(piece.stream), O_WRONLY | O_APPEND);
    file.write(piece.bytes);
    if (!piece.cursor.empty()) {
        trial_->run().positions[piece.stream] = {piece.cursor, file.size()};
    }
}

void RunLogs::sync() const {
    for (const auto& [stream, position] : trial_->run().positions) {
        File(path(stream), O_WRONLY).sync();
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
    trial_->run().positions.erase(stream);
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
