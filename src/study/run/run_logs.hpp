#pragma once

#include "metrics/log_reader.hpp"
#include "platform/backend.hpp"
#include "util/files.hpp"

namespace ztune {

/// Saves the logs of one run as they arrive, and parses them.
class RunLogs {
public:
    /// The arguments must outlive this object. `index` is the run's position in `trial.runs`.
    RunLogs(const Spec& spec, ReadingUnits& units, const fs::path& folder, Trial& trial,
            std::size_t index)
        : spec_(&spec), units_(&units), folder_(&folder), trial_(&trial), index_(index) {}

    /// Returns the streams of which some bytes are saved.
    [[nodiscard]] Strings streams() const;
    /// Returns the cursors from which to continue these streams. The back end will resend the bytes
    /// after each cursor. The request may fail, so the saved bytes stay until different ones
    /// replace them.
    Cursors rewind(const Strings& streams);
    void append(const LogBytes& piece);
    /// Drops the bytes that were not resent after `rewind`. Call this at the end of the stream.
    void finish(const std::string& stream);
    /// Returns a map from each stream to its saved size.
    [[nodiscard]] Json sizes() const;
    /// Returns how many bytes have arrived since the last `sync`.
    [[nodiscard]] std::uint64_t unsynced_bytes() const { return unsynced_bytes_; }
    /// Flushes the files to disk, unless they have grown too fast, and then sets the run's
    /// `log_positions`.
    void sync();
    /// Returns false if another program, such as the job, removed or changed a file. `rewind` then
    /// restarts that stream.
    [[nodiscard]] bool is_intact() const;

    /// Returns whether a file has bytes, saved by an earlier process, that are not parsed yet.
    [[nodiscard]] bool has_unread() const;
    /// Parses a bounded part of the unread bytes.
    void read_more();
    /// Returns the stream's parser, or null if neither `rewind` nor `append` has seen the stream.
    [[nodiscard]] LogReader* reader(const std::string& stream) const;
    /// Returns the stream that gives the objective so far. `streams` are in rank order.
    [[nodiscard]] std::string objective_stream(const std::vector<LogStream>& streams) const;

    [[nodiscard]] fs::path path(const std::string& stream) const;
    void discard(const std::string& stream);
    /// Renames the stream's file to the run's main log.
    void promote(const std::string& stream);

private:
    struct StreamState {
        /// The position of the last cursor.
        LogPosition position;
        std::uint64_t length = 0;
        /// Where the next bytes belong. It is less than `length` only after `rewind`.
        std::uint64_t write_offset = 0;
        std::uint64_t read_offset = 0;
        std::uint64_t not_on_disk = 0;
        bool synced = false;
        std::unique_ptr<LogReader> reader;
    };

    [[nodiscard]] Run& run() const { return trial_->runs.at(index_); }
    [[nodiscard]] File open(const std::string& stream) const;
    /// Returns the stream's state. At first use, it starts from the run's stored position if the
    /// file matches that position, and otherwise from an empty file.
    StreamState& load_stream(const std::string& stream);
    void truncate(const std::string& stream, StreamState& saved, std::uint64_t length);
    /// Returns the piece's bytes without the ones that are already saved.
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
