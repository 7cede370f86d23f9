#pragma once

#include "study/inputs/finder.hpp"

namespace ztune::inputs {

/// One job, or one call of a hook, whose files are to be found.
struct Command {
    Json job;
    std::vector<Slot> slots;
};

/// The content hashes of the files that a job or a hook reads.
class Fingerprints {
public:
    /// `stored` is what `to_json` gave, or null. The workdir may have moved since then.
    Fingerprints(InputSite site, Json stored)
        : site_(std::move(site)), stored_(std::move(stored)) {}

    /// Replaces the fingerprints with those of the files that all these commands read. Throws
    /// `Unavailable`.
    void record(const std::vector<Command>& commands);
    /// Reads each file again whose stamp is new. With `thorough` it reads them all. Throws
    /// `Unavailable`.
    void refresh(bool thorough);
    /// Forgets the files that were written since `record` and that a job may have written.
    void drop_outputs();
    /// Lets a remote reader look for changes in the background.
    void poll();

    /// Names the files that differed from their fingerprints at the last `refresh`.
    [[nodiscard]] Strings changed() const;
    /// Whether any file was written since `record`, even one that was dropped.
    [[nodiscard]] bool was_written() const;
    [[nodiscard]] Json to_json() const;

private:
    struct File {
        Role role = Role::program;
        /// As `record` found them.
        std::string hash;
        std::string stamp;
        /// As `refresh` last found them. They are empty for a file that is gone.
        std::string hash_now;
        std::string stamp_now;
    };

    [[nodiscard]] std::map<std::string, Role> files_of(const Command& command,
                                                       FileCache& cache) const;
    void load_stored();

    InputSite site_;
    /// Null once it has been loaded or replaced.
    Json stored_;
    std::map<std::string, File> files_;
    bool has_dropped_ = false;
};

} // namespace ztune::inputs
