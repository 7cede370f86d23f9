#pragma once

#include "patch/isolation/job_host.hpp"
#include "patch/shell/containers.hpp"
#include "util/regex.hpp"

#include <span>

/// Paths are compared by their keys. A key is a path made absolute as far as that is possible, with
/// no `.` or `..` in it. What only the running job knows stands in it as the script writes it,
/// between two control characters.
namespace ztune::isolation {

/// Where a command runs.
struct PathContext {
    struct Mount {
        std::string container_path;
        /// A key.
        std::string host_path;
    };

    /// The key of the current folder, which in a container is the path inside it.
    std::string cwd;
    std::vector<Mount> mounts;
    /// The command runs in a container that shares nothing but its mounts.
    bool is_sandboxed = false;

    /// The folder of the script that runs, if that is known.
    std::string script_dir;

    static PathContext initial(const JobHost& host);

    /// Returns the key of a path as the command sees it.
    [[nodiscard]] std::string resolve_inside(std::span<const shell::SourceChar> path,
                                             const JobHost& host) const;
    /// Returns the key of a path as it is outside any container.
    [[nodiscard]] std::string resolve(std::span<const shell::SourceChar> path,
                                      const JobHost& host) const;
    /// Returns the location of the commands in a container that is started from here.
    [[nodiscard]] PathContext enter_container(const shell::ContainerCommand& container,
                                              const shell::Fields& fields,
                                              const JobHost& host) const;
};

/// Gives each character of a text a cell that was written nowhere.
shell::SourceChars literal_chars(std::string_view text);

/// Whether the key is the folder's or lies below it.
bool is_under(std::string_view resolved, std::string_view folder);

bool is_url(std::string_view resolved);
/// Whether the key has no part that only the running job knows.
bool is_static_path(std::string_view resolved);
/// Whether the key is nothing but one such part.
bool is_fully_dynamic(std::string_view resolved);

bool is_on_shared_storage(const std::string& resolved, const JobHost& host);

/// Whether a new folder must be made inside this one, since there is no room for it beside it. That
/// is so for a mount point, a bucket, and the home folder, among others.
bool cannot_add_sibling(const std::string& resolved, const PathContext& context,
                        const JobHost& host);

/// Returns a key as people would write it, relative to the folder in which the job starts if it
/// lies there and `relative` is set.
std::string readable_path(const std::string& resolved, const JobHost& host, bool relative);

/// Returns a shell word for the key, or nothing if it has a part that is more than a variable.
std::optional<std::string> as_shell_word(const std::string& resolved);

bool has_outer_quotes(std::string_view text);

/// Returns the parts of a text that may be paths: the whole text without its quotes, and then the
/// words in it, as in `pretrained=out,dtype=half` or in a program's code.
std::vector<Span> path_candidates(std::string_view text);

} // namespace ztune::isolation
