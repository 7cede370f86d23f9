#pragma once

#include "util/files.hpp"
#include "util/strings.hpp"

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <vector>

namespace ztune {

struct SpawnOptions {
    /// Only a process that is not apart can read the terminal.
    enum class Detach : std::uint8_t { no, new_group, new_session };

    /// Looked up in this process's PATH unless it has a `/`.
    std::string program;
    Strings arguments; ///< from argv[0] on
    Detach detach = Detach::new_group;
    /// Where stdout and stderr go; nowhere if null.
    const File* output = nullptr;
    /// It writes to this process's stderr instead.
    bool inherit_stderr = false;
    /// It reads this process's stdin, and not an empty one.
    bool inherit_stdin = false;
    // NOLINTBEGIN(readability-redundant-member-init)
    /// On top of this process's environment.
    std::map<std::string, std::string> env = {};
    /// Where it runs; empty for the current folder.
    fs::path workdir = {};
    // NOLINTEND(readability-redundant-member-init)
    /// These, if set, are its stdin and its stderr, whatever the rest says.
    const File* input = nullptr;
    const File* errors = nullptr;
};

/// Starts a program with default signal handling. Throws `Error` if it cannot be run.
pid_t spawn(const SpawnOptions& launch);

/// The file that a program's name stands for, seen from `folder` and then in PATH. Throws `Error`
/// if there is none that can be run.
fs::path find_program(const std::string& name, const fs::path& folder);

/// Raises the limit on open files as far as is allowed, up to `wanted`, and returns it.
std::size_t raise_open_file_limit(std::size_t wanted);

/// `exit code 3`, or `ended by signal 9 (Killed)`; empty for success.
std::string describe_exit(int wait_status);

/// A path that runs this very program.
fs::path current_executable();

/// Opens /dev/null for a stdin, stdout or stderr that is closed, so that no file takes its place.
void fill_standard_descriptors();

/// Closes what this process inherited beyond stdin, stdout and stderr.
void close_inherited_descriptors();

/// Makes this process the parent of its orphaned descendants, where the system can (Linux).
void become_subreaper();
/// The processes that were started with `NAME=value`, where the system tells (Linux). A value
/// that ends in a colon stands for all that start so.
std::vector<pid_t> processes_with_env(const std::string& variable);
/// This process's children, where the system tells (Linux).
std::vector<pid_t> child_processes();

} // namespace ztune
