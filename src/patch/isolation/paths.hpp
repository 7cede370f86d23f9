#pragma once

#include "patch/isolation/job_host.hpp"
#include "patch/shell/containers.hpp"
#include "util/regex.hpp"

#include <span>

/// Paths are compared after they are resolved. A resolved path is absolute if possible, and has no
/// `.` or `..` in it. A dynamic part, which only the running job knows, is kept as the script
/// writes it, between two control characters.
namespace ztune::isolation {

/// The working folder and the container mounts that give a command's paths their meaning.
struct PathContext {
    struct Mount {
        std::string container_path;
        std::string host_path;
    };

    /// The resolved working folder. In a container, this is the path inside the container.
    std::string cwd;
    std::vector<Mount> mounts;
    /// Whether the command runs in a container that shares nothing but its mounts.
    bool is_sandboxed = false;

    /// The folder of the script that runs, if that is known.
    std::string script_dir;

    static PathContext initial(const JobHost& host);

    /// Resolves a path as the command sees it.
    [[nodiscard]] std::string resolve_inside(std::span<const shell::SourceChar> path,
                                             const JobHost& host) const;
    /// Resolves a path as it is seen outside any container.
    [[nodiscard]] std::string resolve(std::span<const shell::SourceChar> path,
                                      const JobHost& host) const;
    /// Returns the context of the commands in a container that is started from this context.
    [[nodiscard]] PathContext enter_container(const shell::ContainerCommand& container,
                                              const shell::Fields& fields,
                                              const JobHost& host) const;
};

/// Converts plain text to characters that have no position in any script.
shell::SourceChars literal_chars(std::string_view text);

/// Whether the path is the folder or lies below it.
bool is_under(std::string_view resolved, std::string_view folder);

bool is_url(std::string_view resolved);
/// Whether the path has no dynamic part.
bool is_static_path(std::string_view resolved);
/// Whether the path is just one dynamic part.
bool is_fully_dynamic(std::string_view resolved);

bool is_on_shared_storage(const std::string& resolved, const JobHost& host);

/// Whether a run's folder must go inside this folder, because it cannot go beside it. Examples are
/// a mount point, a bucket and the home folder.
bool cannot_add_sibling(const std::string& resolved, const PathContext& context,
                        const JobHost& host);

/// Formats a path for messages. With `relative`, a path inside the job's starting folder is shown
/// relative to that folder.
std::string readable_path(const std::string& resolved, const JobHost& host, bool relative);

/// Returns the path as a shell word, or nothing if a dynamic part is not a simple variable.
std::optional<std::string> as_shell_word(const std::string& resolved);

bool has_outer_quotes(std::string_view text);

/// Returns the parts of a text that may be paths. The first is the entire text without its quotes.
/// The rest are its words, as in `pretrained=out,dtype=half` or in a program's code.
std::vector<Span> path_candidates(std::string_view text);

} // namespace ztune::isolation
