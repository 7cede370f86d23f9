#include "patch/isolation/paths.hpp"

#include "patch/isolation/setting_names.hpp"
#include "util/files.hpp"
#include "util/regex.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ztune::isolation {
namespace {

constexpr char dynamic_start = shell::unknown_text;
constexpr char dynamic_end = '\x03';
/// Stands for the folder in which a container's image starts.
constexpr std::string_view image_workdir = "\x01$PWD\x03";
/// Starts a resolved path that exists only inside a container.
constexpr std::string_view private_root = "\x01(container)\x03";

/// Matches the usual ways in which a script finds its own folder.
constexpr const char* script_dir_regex =
    R"(^(?!.*\.\.)(?!.*dirname.*dirname)(\$\{0%/\*\}|.*dirname.*\$\{?(0|BASH_SOURCE)))";

std::string dynamic_part(std::string_view written) {
    return fmt::format("{}{}{}", dynamic_start, written, dynamic_end);
}

std::string home_dir(const JobHost& host) {
    const auto home = host.environment.find("HOME");
    return home != host.environment.end() ? home->second : dynamic_part("$HOME");
}

/// Returns `$NAME` for any spelling of a variable. Returns other expansions as they are written.
std::string expansion_text(const shell::SourceChar& character) {
    shell::Field field;
    field.chars = {character};
    field.text = std::string(1, character.c);
    const std::string written = shell::unknown_expansion(field);
    if (matches(R"(^(\$\(pwd( -P)?\)|`pwd`)$)", written)) {
        return "$PWD";
    }
    const std::string name =
        first_capture(R"(^\$(?|\{(\w+)(?::?\?.*|%/)?\}|\(([A-Z_\d]+)\))$)", written);
    return name.empty() ? written : "$" + name;
}

std::string normalize_path(const std::string& path) {
    std::string resolved = is_url(path) ? path : fs::path(path).lexically_normal().string();
    while (resolved.size() > 1 && resolved.ends_with('/')) {
        resolved.pop_back();
    }
    return resolved;
}

bool matches_mount(const std::string& resolved, const std::string& mount, int flags) {
    return ::fnmatch(normalize_path(mount).c_str(), resolved.c_str(), FNM_PATHNAME | flags) == 0;
}

/// Whether the folder is a mount point of this machine, or its parent is not writable.
bool is_parent_unusable(const fs::path& path) {
    struct stat info{};
    struct stat parent{};
    return ::lstat(path.c_str(), &info) == 0 && ::stat(path.parent_path().c_str(), &parent) == 0 &&
           (info.st_dev != parent.st_dev || ::access(path.parent_path().c_str(), W_OK) != 0);
}

} // namespace

PathContext PathContext::initial(const JobHost& host) {
    const std::string folder = host.start_dir == "~" ? home_dir(host) : host.start_dir;
    return {folder.empty() ? "." : normalize_path(folder), {}, false, ""};
}

std::string PathContext::resolve_inside(std::span<const shell::SourceChar> path,
                                        const JobHost& host) const {
    std::string text;
    bool is_absolute = false;
    for (const shell::SourceChar& character : path) {
        if (character.c != shell::unknown_text) {
            text += character.c;
            continue;
        }
        const std::string written = expansion_text(character);
        // An expansion at the start of a path is assumed to be an absolute path.
        is_absolute = is_absolute || text.empty();
        if (written == "$PWD") {
            text += cwd;
        } else if (in_word_list(written, "$SLURM_SUBMIT_DIR $PBS_O_WORKDIR") &&
                   !host.submit_dir.empty()) {
            text += host.submit_dir;
        } else if (!script_dir.empty() && matches(script_dir_regex, written)) {
            text += script_dir;
        } else {
            text += dynamic_part(written);
        }
    }
    if (text == "~" || text.starts_with("~/")) {
        return normalize_path(home_dir(host) + text.substr(1));
    }
    return normalize_path(is_absolute || is_url(text) || text.starts_with('/') ? text
                                                                               : cwd + "/" + text);
}

std::string PathContext::resolve(std::span<const shell::SourceChar> path,
                                 const JobHost& host) const {
    const std::string seen = resolve_inside(path, host);
    for (const Mount& mount : mounts) {
        if (is_under(seen, mount.container_path)) {
            return mount.host_path + seen.substr(mount.container_path.size());
        }
    }
    const bool may_be_mounted = !mounts.empty() && !seen.starts_with('/');
    return is_sandboxed && !is_url(seen) && !may_be_mounted ? std::string(private_root) + seen
                                                            : seen;
}

PathContext PathContext::enter_container(const shell::ContainerCommand& container,
                                         const shell::Fields& fields, const JobHost& host) const {
    PathContext inner = *this;
    // The mounts of a container that is already running are not known.
    inner.is_sandboxed = container.family == shell::ContainerCommand::Family::docker &&
                         container.is_run && !container.unknown_options &&
                         container.option_value("--mount --volumes-from").empty();
    if (container.family == shell::ContainerCommand::Family::docker) {
        inner.cwd = image_workdir;
    }
    for (std::size_t at = container.begin; at < container.end; ++at) {
        const std::string& word = fields[at].text;
        const bool is_attached = word.starts_with('-') && contains(word, "=");
        const std::string option =
            is_attached ? word.substr(0, word.find('=')) : fields[at - 1].text;
        const std::size_t begin = is_attached ? option.size() + 1 : 0;
        const auto value = std::span(fields[at].chars).subspan(begin);
        const Strings parts = split(word.substr(begin), ":,");
        if (in_word_list(option, "-w --workdir --pwd --cwd")) {
            inner.cwd = resolve_inside(value, host);
        } else if (in_word_list(option, "-v --volume -B --bind") && parts.size() > 1) {
            inner.mounts.push_back(
                {resolve_inside(value.subspan(parts[0].size() + 1, parts[1].size()), host),
                 resolve(value.first(parts[0].size()), host)});
        }
    }
    std::ranges::stable_sort(inner.mounts, std::greater(),
                             [](const Mount& mount) { return mount.container_path.size(); });
    return inner;
}

shell::SourceChars literal_chars(std::string_view text) {
    shell::SourceChars chars;
    for (const char c : text) {
        chars.push_back({c, {}, nullptr});
    }
    return chars;
}

bool is_under(std::string_view resolved, std::string_view folder) {
    if (folder == ".") {
        return !is_url(resolved) && !resolved.starts_with('/') &&
               !resolved.starts_with(dynamic_start);
    }
    return resolved.starts_with(folder) &&
           (resolved.size() == folder.size() || resolved[folder.size()] == '/' || folder == "/");
}

bool is_url(std::string_view resolved) {
    return contains(resolved, "://");
}

bool is_static_path(std::string_view resolved) {
    return !has(resolved, dynamic_start);
}

bool is_fully_dynamic(std::string_view resolved) {
    return resolved.starts_with(dynamic_start) && resolved.find(dynamic_end) == resolved.size() - 1;
}

bool is_on_shared_storage(const std::string& resolved, const JobHost& host) {
    const SharedStorage& storage = host.storage;
    if (resolved.starts_with(private_root)) {
        return false;
    }
    return is_url(resolved) || storage.all_shared ||
           std::ranges::any_of(storage.mounts, [&](const std::string& mount) {
               return resolved.starts_with('/') ? matches_mount(resolved, mount, FNM_LEADING_DIR)
                                                : storage.may_start_in_mount;
           });
}

bool cannot_add_sibling(const std::string& resolved, const PathContext& context,
                        const JobHost& host) {
    if (is_url(resolved)) {
        return !contains(resolved.substr(resolved.find("://") + 3), "/");
    }
    if (is_fully_dynamic(resolved)) {
        const std::string name = first_capture(R"(^\x01\$([A-Za-z_]\w*)\x03$)", resolved);
        return !name.empty() && classify_setting(name, true) == SettingRole::none;
    }
    const auto user = host.environment.find("USER");
    const std::string_view name = base_name(resolved);
    return resolved == "." || name == ".." || resolved.rfind('/') == 0 ||
           resolved == home_dir(host) || name == dynamic_part("$USER") ||
           (user != host.environment.end() && name == user->second) ||
           is_under(PathContext::initial(host).cwd, resolved) ||
           std::ranges::count(context.mounts, resolved, &PathContext::Mount::host_path) > 0 ||
           std::ranges::any_of(
               host.storage.mounts,
               [&](const auto& mount) { return matches_mount(resolved, mount, 0); }) ||
           (host.has_local_files && resolved.starts_with('/') && is_parent_unusable(resolved));
}

std::string readable_path(const std::string& resolved, const JobHost& host, bool relative) {
    const std::string start = PathContext::initial(host).cwd;
    std::string path = resolved;
    if (relative && start != "." && is_under(resolved, start)) {
        path = resolved == start ? "." : resolved.substr(start.size() + (start == "/" ? 0 : 1));
    }
    path = replace_all(path, std::string(image_workdir) + "/", "");
    std::erase_if(path, [](char c) { return c == dynamic_start || c == dynamic_end; });
    return path;
}

std::optional<std::string> as_shell_word(const std::string& resolved) {
    std::string word;
    for (std::size_t at = 0; at < resolved.size();) {
        if (resolved[at] != dynamic_start) {
            const std::size_t end = std::min(resolved.find(dynamic_start, at), resolved.size());
            word += shell::quoted(resolved.substr(at, end - at), shell::Quote::bare);
            at = end;
            continue;
        }
        const std::string name = first_capture(R"(^\x01\$([A-Za-z_]\w*)\x03)", resolved.substr(at));
        if (name.empty() || name == "PWD") {
            return std::nullopt;
        }
        word += fmt::format("\"${{{}-}}\"", name);
        at += name.size() + 3;
    }
    return resolved.starts_with('-') ? "./" + word : word;
}

bool has_outer_quotes(std::string_view text) {
    return text.size() > 1 && is_any(text[0], "'\"") && text.back() == text[0];
}

std::vector<Span> path_candidates(std::string_view text) {
    constexpr std::string_view separators = " \t\r\n'\"=,;:()[]<>|&`";
    std::vector<Span> spans{has_outer_quotes(text) ? Span{1, text.size() - 1}
                                                   : Span{0, text.size()}};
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
