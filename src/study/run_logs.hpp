#pragma once

#include "metrics/log_reader.hpp"
#include "platform/backend.hpp"
#include "util/files.hpp"

namespace ztune {

/// The saved logs of one run, and what has been read in them.
class RunLogs {
public:
    /// All must outlive this. `index` is that of the run in the trial's.
    RunLogs(const Spec& spec, ReadingUnits& units, const fs::path& folder, Trial& trial,
            std::size_t index)
        : spec_(&spec), units_(&units), folder_(&folder), trial_(&trial), index_(index) {}

    /// Those of which something is saved.
    [[nodiscard]] Strings streams() const;
    /// Says where to read on from. The bytes after a stream's last cursor will come again, and are
    /// kept until something else comes in their place, since the request may fail.
    Cursors rewind(const Strings& streams);
    void append(const LogBytes& piece);
    /// Drops what has not come again since `rewind`, now that the stream was read to its end.
    void finish(const std::string& stream);
    /// How many bytes have come since `sync`.
    [[nodiscard]] std::uint64_t unsynced_bytes() const { return unsynced_bytes_; }
    /// Makes the files durable, unless they have grown too fast for that, and then sets the run's
    /// `positions`.
    void sync();
    /// False if something else, such as the job, removed or changed a file. `rewind` then starts it
    /// again.
    [[nodiscard]] bool is_intact() const;

    /// Whether a file holds what an earlier process saved, and this one has not read yet.
    [[nodiscard]] bool has_unread() const;
    /// Reads a bounded part of that.
    void read_more();
    /// What has been read of a stream; null unless `rewind` or `append` has named it.
    [[nodiscard]] LogReader* reader(const std::string& stream) const;
    /// Of these streams, given in rank order, the one that gives the objective so far.
    [[nodiscard]] std::string objective_stream(const std::vector<LogStream>& streams) const;

    [[nodiscard]] fs::path path(const std::string& stream) const;
    void discard(const std::string& stream);
    /// Makes this stream's file the trial's own log.
    void promote(const std::string& stream);

private:
    struct StreamState {
        /// That of the last cursor.
        LogPosition position;
        std::uint64_t length = 0;
        /// Where the next bytes that come belong. It is below `length` only after `rewind`.
        std::uint64_t write_offset = 0;
        std::uint64_t read_offset = 0;
        std::uint64_t not_on_disk = 0;
        bool synced = false;
        std::unique_ptr<LogReader> reader;
    };

    [[nodiscard]] Run& run() const { return trial_->runs.at(index_); }
    [[nodiscard]] File open(const std::string& stream) const;
    /// As the run's `positions` have it, unless its file does not bear that out.
    StreamState& load_stream(const std::string& stream);
    void truncate(const std::string& stream, StreamState& saved, std::uint64_t length);
    /// Returns the piece's bytes without those that are saved already.
    std::string_view new_bytes(const LogBytes& piece, StreamState& saved);
    static void feed(StreamState& saved, std::string_view bytes);

    const Spec* spec_;
    ReadingUnits* units_;
    const fs::path* folder_;
    Trial* trial_;
    std::size_t index_;
    std::map<std::string, StreamState> streams_;
    std::uint64_t unsynced_bytes_ = 0;
};

} // namespace ztune
