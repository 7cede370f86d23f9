#pragma once

#include "util/files.hpp"
#include "util/strings.hpp"

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <vector>

namespace ztune {

struct SpawnOptions {
    /// A detached process cannot read from the terminal.
    enum class Detach : std::uint8_t { no, new_group, new_session };

    /// The program is looked up in this process's PATH unless it contains a `/`.
    std::string program;
    Strings arguments; ///< These include argv[0].
    Detach detach = Detach::new_group;
    /// The file that receives stdout and stderr. If it is null, they are discarded.
    const File* output = nullptr;
    /// Whether the child's stderr goes to this process's stderr instead of `output`.
    bool inherit_stderr = false;
    /// Whether the child reads this process's stdin instead of an empty one.
    bool inherit_stdin = false;
    /// Variables that are set on top of this process's environment.
    std::map<std::string, std::string> env = {}; // NOLINT(readability-redundant-member-init)
    /// The child's working folder, or empty for the current folder.
    fs::path workdir = {};
    /// If set, these are the child's stdin and stderr, overriding the options above.
    const File* input = nullptr;
    const File* errors = nullptr;
};

/// Starts a program with default signal handling. Throws `Error` if it cannot be run.
pid_t spawn(const SpawnOptions& options);

/// Looks for a program in `folder` and then in PATH. Throws `Error` if no executable file is found.
fs::path find_program(const std::string& name, const fs::path& folder);

/// Raises the limit on open files towards `wanted`, and returns how many of them are allowed.
std::size_t raise_open_file_limit(std::size_t wanted);

/// Returns `exit code 3` or `ended by signal 9 (Killed)`, or an empty string for success.
std::string describe_exit(int wait_status);

/// Returns a path that runs this executable.
fs::path current_executable();

/// Returns this machine's name.
std::string host_name();

/// Opens /dev/null for a closed stdin, stdout or stderr, so that no other file gets its descriptor.
void fill_standard_descriptors();

/// Closes all descriptors except stdin, stdout and stderr.
void close_inherited_descriptors();

/// Makes this process the parent of its orphaned descendants (Linux only).
void become_subreaper();
/// Returns the processes that were started with `NAME=value` in their environment (Linux only). A
/// value that ends in a colon matches as a prefix.
std::vector<pid_t> processes_with_env(const std::string& variable);
/// Returns this process's children (Linux only).
std::vector<pid_t> child_processes();

} // namespace ztune
