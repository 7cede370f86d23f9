#include "study/run/saved_logs.hpp"

#include "platform/platform.hpp"

#include <fcntl.h>

namespace ztune {

SavedLogs::SavedLogs(fs::path folder) : folder_(std::move(folder)) {
    std::error_code missing;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_, missing)) {
        names_.insert(entry.path().filename());
    }
}

Strings SavedLogs::streams(const Platform& platform, const BaseJob& base, int trial,
                           const Run& run) const {
    const std::string stem = fs::path(log_file_name(trial, run)).stem().string() + ".";
    Strings streams{run.stream};
    // Each pod's name starts with its job's.
    for (auto name = names_.lower_bound(stem + run.job);
         !run.stream.empty() && name != names_.end() && name->starts_with(stem + run.job); ++name) {
        const fs::path file = name->substr(stem.size());
        if (file.extension() == ".txt" && file.stem() != run.stream) {
            streams.push_back(file.stem());
        }
    }
    streams = platform.rank_streams(base, run.job, streams);
    if (!has(streams, run.stream)) {
        streams.push_back(run.stream);
    }
    return streams;
}

fs::path SavedLogs::path(int trial, const Run& run, const std::string& stream) const {
    const std::string name = log_file_name(trial, run, stream);
    return folder_ / (names_.contains(name) ? name : log_file_name(trial, run));
}

void SavedLogs::link_to_stream_name(int trial, const Run& run) const {
    const fs::path from = path(trial, run, run.stream);
    const fs::path to = folder_ / log_file_name(trial, run, run.stream);
    if (from == to) {
        return;
    }
    std::error_code no_links;
    fs::create_hard_link(from, to, no_links);
    if (no_links) {
        const fs::path part = to.string() + ".part";
        fs::remove(part); // It may be a link to another file.
        fs::copy_file(from, part);
        File(part, O_RDONLY).sync();
        fs::rename(part, to);
    }
    File(folder_, O_RDONLY).sync();
}

void SavedLogs::promote(int trial, const Run& run) const {
    const fs::path from = path(trial, run, run.stream);
    const fs::path to = folder_ / log_file_name(trial, run);
    if (from != to) {
        fs::rename(from, to);
        // The rename does nothing if both paths are links to the same file.
        fs::remove(from);
    }
}

} // namespace ztune
