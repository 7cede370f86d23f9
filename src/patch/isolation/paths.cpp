#include "patch/isolation/paths.hpp"

#include "patch/isolation/setting_names.hpp"
#include "util/files.hpp"
#include "util/matching.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ztune::isolation {
namespace {

constexpr char unknown_start = shell::unknown_text;
constexpr char unknown_end = '\x03';
/// Stands for the folder in which a container's image starts.
constexpr std::string_view image_folder = "\x01$PWD\x03";
/// Starts the key of a path that exists only in a container.
constexpr std::string_view private_root = "\x01(container)\x03";

/// The usual ways in which a script finds its own folder.
constexpr const char* own_folder_expansion =
    R"(^(?!.*\.\.)(?!.*dirname.*dirname)(\$\{0%/\*\}|.*dirname.*\$\{?(0|BASH_SOURCE)))";

std::string unknown(std::string_view written) {
    return fmt::format("{}{}{}", unknown_start, written, unknown_end);
}

std::string home_of(const Site& site) {
    const auto home = site.environment.find("HOME");
    return home != site.environment.end() ? home->second : unknown("$HOME");
}

/// Returns `$NAME` for each way to write a variable, and any other expansion as it is.
std::string written_expansion(const shell::Cell& cell) {
    shell::Field field;
    field.cells = {cell};
    field.text = std::string(1, cell.c);
    const std::string written = shell::unknown_expansion(field);
    if (matches(R"(^(\$\(pwd( -P)?\)|`pwd`)$)", written)) {
        return "$PWD";
    }
    const std::string name =
        captured(R"(^\$(?|\{(\w+)(?::?\?.*|%/)?\}|\(([A-Z_\d]+)\))$)", written);
    return name.empty() ? written : "$" + name;
}

std::string normalised(const std::string& path) {
    std::string key = is_url(path) ? path : fs::path(path).lexically_normal().string();
    while (key.size() > 1 && key.ends_with('/')) {
        key.pop_back();
    }
    return key;
}

bool lies_in_mount(const std::string& key, const std::string& mount, int flags) {
    return ::fnmatch(normalised(mount).c_str(), key.c_str(), FNM_PATHNAME | flags) == 0;
}

/// Whether the folder is a mount point of this machine, or lies in one that cannot be written.
bool has_no_room_here(const fs::path& path) {
    struct stat own{};
    struct stat parent{};
    return ::lstat(path.c_str(), &own) == 0 && ::stat(path.parent_path().c_str(), &parent) == 0 &&
           (own.st_dev != parent.st_dev || ::access(path.parent_path().c_str(), W_OK) != 0);
}

} // namespace

Location Location::start_of(const Site& site) {
    const std::string folder = site.start == "~" ? home_of(site) : site.start;
    return {folder.empty() ? "." : normalised(folder), {}, false, ""};
}

std::string Location::inside(std::span<const shell::Cell> path, const Site& site) const {
    std::string text;
    bool is_absolute = false;
    for (const shell::Cell& cell : path) {
        if (cell.c != shell::unknown_text) {
            text += cell.c;
            continue;
        }
        const std::string written = written_expansion(cell);
        // An expansion that starts a path is taken for an absolute path of its own.
        is_absolute = is_absolute || text.empty();
        if (written == "$PWD") {
            text += folder;
        } else if (listed(written, "$SLURM_SUBMIT_DIR $PBS_O_WORKDIR") &&
                   !site.submit_folder.empty()) {
            text += site.submit_folder;
        } else if (!script_folder.empty() && matches(own_folder_expansion, written)) {
            text += script_folder;
        } else {
            text += unknown(written);
        }
    }
    if (text == "~" || text.starts_with("~/")) {
        return normalised(home_of(site) + text.substr(1));
    }
    return normalised(is_absolute || is_url(text) || text.starts_with('/') ? text
                                                                           : folder + "/" + text);
}

std::string Location::key(std::span<const shell::Cell> path, const Site& site) const {
    const std::string seen = inside(path, site);
    for (const Mount& mount : mounts) {
        if (lies_in(seen, mount.inside)) {
            return mount.outside + seen.substr(mount.inside.size());
        }
    }
    const bool may_be_mounted = !mounts.empty() && !seen.starts_with('/');
    return confined && !is_url(seen) && !may_be_mounted ? std::string(private_root) + seen : seen;
}

Location Location::entering(const shell::Container& container, const shell::Fields& fields,
                            const Site& site) const {
    Location inner = *this;
    // The mounts of a container that is already running are not known.
    inner.confined = container.family == shell::Container::Family::docker && container.run &&
                     !container.unknown_options &&
                     container.value_of("--mount --volumes-from").empty();
    if (container.family == shell::Container::Family::docker) {
        inner.folder = image_folder;
    }
    for (std::size_t at = container.begin; at < container.end; ++at) {
        const std::string& word = fields[at].text;
        const bool is_attached = word.starts_with('-') && contains(word, "=");
        const std::string option =
            is_attached ? word.substr(0, word.find('=')) : fields[at - 1].text;
        const std::size_t begin = is_attached ? option.size() + 1 : 0;
        const auto value = std::span(fields[at].cells).subspan(begin);
        const Strings parts = split(word.substr(begin), ":,");
        if (listed(option, "-w --workdir --pwd --cwd")) {
            inner.folder = inside(value, site);
        } else if (listed(option, "-v --volume -B --bind") && parts.size() > 1) {
            inner.mounts.push_back(
                {inside(value.subspan(parts[0].size() + 1, parts[1].size()), site),
                 key(value.first(parts[0].size()), site)});
        }
    }
    std::ranges::stable_sort(inner.mounts, std::greater(),
                             [](const Mount& mount) { return mount.inside.size(); });
    return inner;
}

shell::Cells cells_of(std::string_view text) {
    shell::Cells cells;
    for (const char c : text) {
        cells.push_back({c, {}, nullptr});
    }
    return cells;
}

bool lies_in(std::string_view key, std::string_view folder) {
    if (folder == ".") {
        return !is_url(key) && !key.starts_with('/') && !key.starts_with(unknown_start);
    }
    return key.starts_with(folder) &&
           (key.size() == folder.size() || key[folder.size()] == '/' || folder == "/");
}

bool is_url(std::string_view key) {
    return contains(key, "://");
}

bool is_known(std::string_view key) {
    return !has(key, unknown_start);
}

bool is_wholly_unknown(std::string_view key) {
    return key.starts_with(unknown_start) && key.find(unknown_end) == key.size() - 1;
}

bool is_seen_by_others(const std::string& key, const Site& site) {
    const Storage& storage = site.storage;
    if (key.starts_with(private_root)) {
        return false;
    }
    return is_url(key) || storage.everywhere ||
           std::ranges::any_of(storage.mounts, [&](const std::string& mount) {
               return key.starts_with('/') ? lies_in_mount(key, mount, FNM_LEADING_DIR)
                                           : storage.may_start_in_mount;
           });
}

bool has_no_room_beside(const std::string& key, const Location& location, const Site& site) {
    if (is_url(key)) {
        return !contains(key.substr(key.find("://") + 3), "/");
    }
    if (is_wholly_unknown(key)) {
        const std::string name = captured(R"(^\x01\$([A-Za-z_]\w*)\x03$)", key);
        return !name.empty() && role_of(name, true) == Role::none;
    }
    const auto user = site.environment.find("USER");
    const std::string_view name = base_name(key);
    return key == "." || name == ".." || key.rfind('/') == 0 || key == home_of(site) ||
           name == unknown("$USER") || (user != site.environment.end() && name == user->second) ||
           lies_in(Location::start_of(site).folder, key) ||
           std::ranges::count(location.mounts, key, &Location::Mount::outside) > 0 ||
           std::ranges::any_of(site.storage.mounts,
                               [&](const auto& mount) { return lies_in_mount(key, mount, 0); }) ||
           (site.is_here && key.starts_with('/') && has_no_room_here(key));
}

std::string shown_path(const std::string& key, const Site& site, bool relative) {
    const std::string start = Location::start_of(site).folder;
    std::string path = key;
    if (relative && start != "." && lies_in(key, start)) {
        path = key == start ? "." : key.substr(start.size() + (start == "/" ? 0 : 1));
    }
    path = replace_all(path, std::string(image_folder) + "/", "");
    std::erase_if(path, [](char c) { return c == unknown_start || c == unknown_end; });
    return path;
}

std::optional<std::string> as_shell_word(const std::string& key) {
    std::string word;
    for (std::size_t at = 0; at < key.size();) {
        if (key[at] != unknown_start) {
            const std::size_t end = std::min(key.find(unknown_start, at), key.size());
            word += shell::quoted(key.substr(at, end - at), shell::Quote::bare);
            at = end;
            continue;
        }
        const std::string name = captured(R"(^\x01\$([A-Za-z_]\w*)\x03)", key.substr(at));
        if (name.empty() || name == "PWD") {
            return std::nullopt;
        }
        word += fmt::format("\"${{{}-}}\"", name);
        at += name.size() + 3;
    }
    return key.starts_with('-') ? "./" + word : word;
}

std::vector<Span> path_candidates(std::string_view text) {
    constexpr std::string_view separators = " \t\r\n'\"=,;:()[]<>|&`";
    const bool is_quoted = text.size() > 1 && is_any(text[0], "'\"") && text.back() == text[0];
    std::vector<Span> spans{is_quoted ? Span{1, text.size() - 1} : Span{0, text.size()}};
    for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string::npos;) {
        std::size_t end = std::min(text.find_first_of(separators, at), text.size());
        if (text.substr(end).starts_with("://")) {
            end = std::min(text.find_first_of(separators, end + 3), text.size());
        }
        if (Span{at, end} != spans[0]) {
            spans.push_back({at, end});
        }
        at = end;
    }
    return spans;
}

} // namespace ztune::isolation
