#pragma once

#include "study/inputs/finder.hpp"

namespace ztune::inputs {

/// One job, or one call of a hook, whose files are to be found.
struct ScanTarget {
    Json job;
    std::vector<ProcessSpec> processes;
};

/// The content hashes of the files that a job or a hook reads.
class Fingerprints {
public:
    /// `stored` is an earlier result of `to_json`, or null. The workdir may have moved since then.
    Fingerprints(InputLocation location, Json stored)
        : location_(std::move(location)), stored_(std::move(stored)) {}

    /// Starts over with the files that every one of the commands reads. Throws `Unavailable`.
    void record(const std::vector<ScanTarget>& commands);
    /// Reads the files whose version has changed, or all with `read_all`. Throws `Unavailable`.
    void refresh(bool read_all);
    /// Forgets the files that were written since `record` and that a job may have written.
    void drop_outputs();
    /// Lets a remote reader look for changes in the background.
    void poll();

    /// Returns the files that differed from their fingerprints at the last `refresh`.
    [[nodiscard]] Strings changed() const;
    /// Whether any file was written since `record`, even one that was dropped.
    [[nodiscard]] bool was_written() const;
    /// Returns one hash of all the files that `record` found, except the possible outputs.
    [[nodiscard]] std::string combined_hash() const;
    [[nodiscard]] Json to_json() const;

private:
    struct Entry {
        FileRole role = FileRole::program;
        /// The hash and version that `record` found.
        std::string hash;
        std::string version;
        /// The hash and version that `refresh` last found. Both are empty for a missing file.
        std::string hash_now;
        std::string version_now;
    };

    [[nodiscard]] std::map<std::string, FileRole> find_files(const ScanTarget& command,
                                                             FileCache& cache) const;
    void load_stored();

    InputLocation location_;
    /// Null once the stored fingerprints have been loaded or replaced.
    Json stored_;
    std::map<std::string, Entry> files_;
    bool has_dropped_ = false;
};

} // namespace ztune::inputs
