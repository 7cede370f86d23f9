#pragma once

#include "core/base_job.hpp"
#include "core/trial.hpp"
#include "platform/platform.hpp"
#include "util/files.hpp"

#include <set>

namespace ztune {

/// The logs in a study's folder. A run's own file holds the stream that was read, unless a file
/// with that stream's name is beside it, as it is for a moment when another stream is chosen.
class SavedLogs {
public:
    explicit SavedLogs(fs::path folder);

    /// Those of the program, in rank order, with the one that was read among them.
    [[nodiscard]] Strings streams(const Platform& platform, const BaseJob& base, int trial,
                                  const Run& run) const;
    [[nodiscard]] fs::path path(int trial, const Run& run, const std::string& stream) const;

    /// Call this before another stream is stored as the one that was read.
    void link_to_stream_name(int trial, const Run& run) const;
    /// And this afterwards.
    void promote(int trial, const Run& run) const;

private:
    fs::path folder_;
    std::set<std::string> names_;
};

} // namespace ztune
