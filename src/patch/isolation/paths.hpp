#pragma once

#include "patch/isolation/site.hpp"
#include "patch/shell/containers.hpp"
#include "util/regex.hpp"

#include <span>

/// Paths are compared by their keys. A key is a path made absolute as far as that is possible, with
/// no `.` or `..` in it. What only the running job knows stands in it as the script writes it,
/// between two control characters.
namespace ztune::isolation {

/// Where a command runs.
struct Location {
    struct Mount {
        std::string inside;
        /// A key.
        std::string outside;
    };

    /// The key of the current folder, which in a container is the path inside it.
    std::string folder;
    std::vector<Mount> mounts;
    /// The command runs in a container that shares nothing but its mounts.
    bool confined = false;

    /// The folder of the script that runs, if that is known.
    std::string script_folder;

    static Location start_of(const Site& site);

    /// Returns the key of a path as the command sees it.
    [[nodiscard]] std::string inside(std::span<const shell::Cell> path, const Site& site) const;
    /// Returns the key of a path as it is outside any container.
    [[nodiscard]] std::string key(std::span<const shell::Cell> path, const Site& site) const;
    /// Returns the location of the commands in a container that is started from here.
    [[nodiscard]] Location entering(const shell::Container& container, const shell::Fields& fields,
                                    const Site& site) const;
};

/// Gives each character of a text a cell that was written nowhere.
shell::Cells cells_of(std::string_view text);

/// Whether the key is the folder's or lies below it.
bool lies_in(std::string_view key, std::string_view folder);

bool is_url(std::string_view key);
/// Whether the key has no part that only the running job knows.
bool is_known(std::string_view key);
/// Whether the key is nothing but one such part.
bool is_wholly_unknown(std::string_view key);

bool is_seen_by_others(const std::string& key, const Site& site);

/// Whether a new folder must be made inside this one, since there is no room for it beside it. That
/// is so for a mount point, a bucket, and the home folder, among others.
bool has_no_room_beside(const std::string& key, const Location& location, const Site& site);

/// Returns a key as people would write it, relative to the folder in which the job starts if it
/// lies there and `relative` is set.
std::string shown_path(const std::string& key, const Site& site, bool relative);

/// Returns a shell word for the key, or nothing if it has a part that is more than a variable.
std::optional<std::string> as_shell_word(const std::string& key);

/// Returns the parts of a text that may be paths: the whole text without its quotes, and then the
/// words in it, as in `pretrained=out,dtype=half` or in a program's code.
std::vector<Span> path_candidates(std::string_view text);

} // namespace ztune::isolation
