#pragma once

#include "core/base_job.hpp"
#include "core/trial.hpp"
#include "platform/platform.hpp"

#include <set>

namespace ztune {

/// Finds the saved logs in a study's folder. A run's main log holds the stream that gave its
/// result. While rescoring switches to another stream, a file with the stream's name may exist too,
/// and that file takes precedence.
class SavedLogs {
public:
    explicit SavedLogs(fs::path folder);

    /// Returns the training program's streams in rank order. They always include `run.stream`.
    [[nodiscard]] Strings streams(const Platform& platform, const BaseJob& base, int trial,
                                  const Run& run) const;
    [[nodiscard]] fs::path path(int trial, const Run& run, const std::string& stream) const;

    /// Gives the main log its stream's name too. Call this before storing a different `run.stream`.
    void link_to_stream_name(int trial, const Run& run) const;
    /// Makes the file of `run.stream` the main log. Call this after storing the run.
    void promote(int trial, const Run& run) const;

private:
    fs::path folder_;
    std::set<std::string> names_;
};

} // namespace ztune
