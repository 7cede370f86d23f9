#pragma once

#include "backend/backend.hpp"
#include "extract/log_reader.hpp"
#include "util/files.hpp"

namespace ztune {

/// The saved logs of one run, kept in step with its `positions`.
class RunLogs {
public:
    /// Both must outlive this. `index` is that of the run in the trial's.
    RunLogs(const fs::path& folder, Trial& trial, std::size_t index)
        : folder_(&folder), trial_(&trial), index_(index) {}

    /// Cuts each stream's file back to its position, and says where to read on from.
    Cursors rewind(const Strings& streams);
    void append(const LogBytes& piece);
    /// Makes the files as durable as their positions are about to be.
    void sync();
    /// False if something else, such as the job, removed or changed a file. `rewind` then starts it
    /// again.
    [[nodiscard]] bool intact() const;

    [[nodiscard]] LogFindings read(const Spec& spec, const std::string& stream) const;
    void discard(const std::string& stream);
    /// Makes this stream's file the trial's own log.
    void promote(const std::string& stream);

private:
    [[nodiscard]] Run& run() const { return trial_->runs.at(index_); }
    [[nodiscard]] fs::path path(const std::string& stream) const;
    [[nodiscard]] File open(const std::string& stream) const;

    const fs::path* folder_;
    Trial* trial_;
    std::size_t index_;
    /// How long this process has made each file.
    std::map<std::string, std::uint64_t> lengths_;
};

} // namespace ztune
