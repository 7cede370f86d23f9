#pragma once

#include "patch/isolation/request.hpp"

namespace ztune::isolation {

/// A folder or a file that the job writes, and that does not lie in another one.
struct Output {
    std::string key;
    /// The index of the first mention that writes it.
    std::size_t mention = 0;
    /// What makes it the run's own: `-ztune-JOB`, or `/ztune-JOB` where the new folder must lie
    /// inside the old one.
    std::string suffix;
    /// The length of a file's extension, before which the suffix goes.
    std::size_t extension = 0;
    /// The job's working folder lies in it, so a relative path says nothing about belonging to it.
    bool is_working_folder = false;

    [[nodiscard]] bool holds(const std::string& path) const {
        return is_working_folder ? path == key : lies_in(path, key);
    }

    /// Returns the run's own key for one that lies in this output.
    [[nodiscard]] std::string moved(std::string path) const {
        return path.insert(key.size() - extension, suffix);
    }
};

/// What a command does with a path.
enum class Access : std::uint8_t {
    /// Nothing tells.
    unknown,
    reads,
    writes,
    /// It makes or removes the path, but puts nothing there.
    prepares,
    /// It prints, lists or tests the path.
    inspects,
};

struct Write {
    std::size_t mention = 0;
    std::string key;
};

/// What a job writes, and which of that must become the run's own.
struct Writes {
    /// One for each mention.
    std::vector<Access> access;
    std::vector<Write> all;
    std::vector<Output> outputs;
};

Writes find_writes(const Job& job, const Scan& scan, const Request& request);

/// Whether a setting with this role and value is a path that the command writes. `has_output` says
/// that another of its settings is known to be an output.
bool is_written(Role role, std::string_view name, std::string_view value, const Command* command,
                bool has_output);

/// Whether the first command has ended, or runs in the background, when the second one starts.
bool runs_before(const Command* first, const Command* second);

} // namespace ztune::isolation
