#pragma once

#include "util/files.hpp"
#include "util/strings.hpp"

#include <sys/types.h>

#include <cstdint>
#include <vector>

namespace ztune {

struct Launch {
    enum class Apart : std::uint8_t { own_group, own_session };

    /// Looked up in this process's PATH unless it has a `/`.
    std::string program;
    Strings arguments; ///< from argv[0] on
    Apart apart = Apart::own_group;
    /// Where stdout and stderr go; nowhere if null. Stdin is always empty.
    const File* output = nullptr;
};

/// Starts a program with this process's environment and default signal handling. Throws `Error`
/// if it cannot be run.
pid_t spawn(const Launch& launch);

/// A path that runs this very program.
fs::path own_executable();

/// Opens /dev/null for a stdin, stdout or stderr that is closed, so that no file takes its place.
void fill_standard_descriptors();

/// Closes what this process inherited beyond stdin, stdout and stderr.
void close_inherited_descriptors();

/// Makes this process the parent of its orphaned descendants, where the system can (Linux).
void adopt_orphans();
/// This process's children, where the system tells (Linux).
std::vector<pid_t> child_processes();

} // namespace ztune
