#include "patch/status/script_inlining.hpp"

#include "patch/shell/editor.hpp"
#include "util/files.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

#include <fmt/core.h>

namespace ztune {
namespace {

using shell::Invocation;

/// The text and the inserted code must fit into one argument, which Linux limits to 128 KiB.
constexpr std::size_t max_inlined_bytes = std::size_t{32} << 10U;

/// Commands that change neither the working directory nor a script.
constexpr std::string_view harmless_commands =
    "echo printf set unset export mkdir date true : ulimit umask hostname nvidia-smi trap sleep";

constexpr std::string_view inlinable_wrappers =
    "exec time timeout nohup nice taskset numactl stdbuf env setsid";

/// The end of the command that runs the script file, instead of its copy, if the file has changed.
constexpr std::string_view rerun_suffix = R"( "$0" "$@")";

/// Matches scripts that must not be inlined. A script that inspects its file or the process list
/// would notice. A credential in an argument would be visible to other users of the machine.
constexpr const char* uninlinable_regex =
    R"(BASH_SOURCE|\bcaller\b|\bpgrep\b|\bpkill\b|\bps(?: +[-a-z]| *[|>;)]|$)|[\x00-\x02]|://[^/\s]*@|)"
    R"((?i:token(?![=: ]+\d+\b)|secret|password|passwd|key|login|bearer))"
    R"(["']?[=: ]+["']?[\w/+-]{8})";

/// Returns the shell and its option from the script's `#!` line, or empty if that names no shell.
Strings parse_shebang(std::string_view text) {
    if (!text.starts_with("#!")) {
        return {};
    }
    Strings words = split(text.substr(2, text.find('\n') - 2), " \t");
    if (!words.empty() && base_name(words[0]) == "env") {
        words.erase(words.begin());
    }
    const bool is_shell = !words.empty() && in_word_list(base_name(words[0]), "sh bash dash");
    return is_shell && (words.size() == 1 || (words.size() == 2 && shell::is_option(words[1])))
               ? words
               : Strings();
}

/// Returns what POSIX `cksum` prints for the text: its CRC and its size.
std::string cksum(std::string_view text) {
    std::uint32_t crc = 0;
    const auto add = [&](std::uint8_t byte) {
        crc ^= std::uint32_t{byte} << 24U;
        for (int bit = 0; bit < 8; ++bit) {
            crc = (crc << 1U) ^ ((crc >> 31U) * 0x04C11DB7U);
        }
    };
    for (const char c : text) {
        add(static_cast<std::uint8_t>(c));
    }
    for (std::size_t size = text.size(); size > 0; size >>= 8U) {
        add(static_cast<std::uint8_t>(size));
    }
    return fmt::format("{} {}", ~crc, text.size());
}

/// Returns code for the start of a copy, which runs the file instead if the file has changed.
std::string checksum_guard(std::string_view text, const Strings& interpreter) {
    return fmt::format(R"({{ cksum <"$0" | grep -qx '{}'; }} 2>/dev/null || exec {}{}; )",
                       cksum(text), shell::quoted_words(interpreter), rerun_suffix);
}

/// Whether the file that the command will run is certainly the one that is there now.
bool is_file_unchanged(const shell::Trace& trace, const Invocation& command) {
    const shell::Field& name = command.program();
    return std::ranges::none_of(name.chars, &shell::SourceChar::use) &&
           !has(name.text, shell::unknown_text) &&
           std::ranges::none_of(command.layout.prefixes,
                                [](const auto& prefix) { return prefix.name == "env"; }) &&
           std::all_of(trace.invocations.data(), &command, [&](const auto& earlier) {
               const bool names_file = !earlier.path.empty() &&
                                       contains(earlier.path.back().node->source_text(), name.text);
               return (earlier.starts_shell && earlier.layout.prefixes.empty() &&
                       inlined_file_name(earlier).empty()) ||
                      (in_word_list(earlier.first_word(), harmless_commands) && !names_file);
           });
}

/// Returns what follows a path's last unknown expansion, such as `./run.sh` for `$HERE/run.sh`.
std::string known_suffix(const std::string& path) {
    const std::size_t unknown = path.rfind(shell::unknown_text);
    return unknown == std::string::npos ? path : "." + path.substr(unknown + 1);
}

/// Guesses where the file is. A wrong guess does no harm, as the copy is checked against the file.
std::optional<fs::path> find_script_file(const shell::Trace& trace, const Invocation& command,
                                         const Strings& folders) {
    std::vector<fs::path> candidates(folders.begin(), folders.end());
    std::error_code error;
    for (const Invocation& earlier : std::span(trace.invocations.data(), &command)) {
        if (!in_word_list(earlier.first_word(), "cd pushd") || earlier.fields.size() < 2) {
            continue;
        }
        const std::string target = known_suffix(earlier.fields.back().text);
        const auto from = std::ranges::find_if(candidates, [&](const fs::path& folder) {
            return fs::is_directory(folder / target, error);
        });
        if (from != candidates.end()) {
            fs::path folder = *from / target;
            candidates.insert(candidates.begin(), std::move(folder));
        }
    }
    for (const fs::path& folder : candidates) {
        fs::path path = folder / known_suffix(command.program().text);
        if (fs::is_regular_file(path, error)) {
            return fs::file_size(path, error) <= max_inlined_bytes ? std::optional(path)
                                                                   : std::nullopt;
        }
    }
    return std::nullopt;
}

/// Replaces `BASH_SOURCE` with `$0`. They are equal in a script that is run and not sourced, but
/// only `$0` is set in an inlined copy.
std::string without_bash_source(std::string text) {
    if (contains(text, "<<")) {
        return text; // a here-document may be the text of another script
    }
    for (const char* const name : {"${BASH_SOURCE[0]", "${BASH_SOURCE"}) {
        for (const char* const end : {"}", "%", ":-"}) {
            text = replace_all(text, std::string(name) + end, std::string("${0") + end);
        }
    }
    return replace_all(text, "\"$BASH_SOURCE\"", "\"$0\"");
}

bool can_inline(const Invocation& command, bool through_launchers) {
    const shell::Field& name = command.program();
    const bool is_file = command.layout.runs == shell::Runs::script_file ||
                         (command.layout.runs == shell::Runs::program && contains(name.text, "/"));
    // Words are inserted where the name is written, so the name must not be a function's argument.
    return is_file && name.kind != shell::Field::Kind::split_part && !name.positional &&
           !name.word_split &&
           std::ranges::all_of(command.layout.prefixes, [&](const auto& prefix) {
               return in_word_list(prefix.name, inlinable_wrappers) ||
                      (through_launchers && in_word_list(prefix.name, "srun mpirun mpiexec"));
           });
}

/// Inserts words before a field, and leaves the field as it is written.
bool insert_before(const shell::Field& field, Strings words, shell::Editor& editor) {
    if (field.kind == shell::Field::Kind::argument) {
        words.push_back(field.text);
        editor.replace(field, words[0]);
        editor.insert_after(field, {words.begin() + 1, words.end()});
        return true;
    }
    return editor.surround(field.range, shell::quoted_words(words) + " ", "");
}

bool inline_file(const Invocation& command, const fs::path& path, bool may_change,
                 shell::Editor& editor) {
    const shell::Field& name = command.program();
    const std::string text = read_file(path, max_inlined_bytes);
    std::string copy = without_bash_source(text);
    if (text != valid_utf8(text) || matches(uninlinable_regex, copy)) {
        return false;
    }
    // The shell that the command names, with its options.
    Strings shell_words;
    for (const shell::Field& field : std::span(command.fields).first(command.layout.program)) {
        if (!shell_words.empty() || shell::is_shell_name(base_name(field.text))) {
            shell_words.push_back(field.text);
        }
    }
    Strings words = shell_words.empty() ? parse_shebang(text) : Strings();
    std::error_code error;
    const bool executable = contains(name.text, "/") && (fs::status(path, error).permissions() &
                                                         fs::perms::owner_exec) != fs::perms::none;
    if (shell_words.empty()
            ? words.empty() || !executable
            : shell_words.back() == "--" || has(join(shell_words, " "), shell::unknown_text)) {
        return false;
    }
    if (may_change) {
        copy.insert(0, checksum_guard(text, shell_words));
    }
    words.insert(words.end(), {"-c", copy});
    return insert_before(name, std::move(words), editor);
}

} // namespace

bool inline_script_files(InlinedScripts& scripts, const shell::Trace& trace,
                         const std::vector<WatchedProgram>& watched, const Strings* only) {
    shell::Editor editor;
    const Strings folders = scripts.folders;
    std::set<std::string> edited;
    for (const WatchedProgram& program : watched) {
        const Invocation& command = *program.invocation;
        const std::string& name = command.program().text;
        if (!can_inline(command, scripts.through_launchers) ||
            (only != nullptr && !has(*only, name))) {
            continue;
        }
        // One place in a script, such as the body of a loop, may run several files.
        const bool has_variants = std::ranges::any_of(trace.invocations, [&](const auto& other) {
            return other.id == command.id && other.program().text != name;
        });
        const bool may_change = !is_file_unchanged(trace, command);
        const auto path =
            find_script_file(trace, command, may_change ? folders : Strings{folders[0]});
        if (path && !has_variants && edited.insert(command.id).second &&
            inline_file(command, *path, may_change, editor)) {
            scripts.names.push_back(name);
            scripts.folders.push_back(path->parent_path());
            scripts.may_change = scripts.may_change || may_change;
        }
    }
    if (scripts.folders.size() == folders.size()) {
        return false;
    }
    editor.apply(scripts.process);
    return true;
}

std::optional<ProcessSpec> inline_sourced_files(const ProcessSpec& process,
                                                const shell::Trace& trace,
                                                const std::string& workdir) {
    shell::Editor editor;
    std::set<const shell::Node*> edited;
    for (const Invocation& command : trace.invocations) {
        if (command.fields.size() != 2 || command.path.empty()) {
            continue;
        }
        const std::string& builtin = command.first_word();
        const std::string& name = command.fields[1].text;
        const shell::Node& node = *command.path.back().node;
        // Without a slash, `.` does not look in the working directory in every shell.
        const bool is_plain = node.source_text() == fmt::format("{} {}", builtin, name) &&
                              (builtin == "source" || (builtin == "." && contains(name, "/")));
        const auto path = is_plain ? find_script_file(trace, command, {workdir}) : std::nullopt;
        const std::string text = path ? read_file(*path, max_inlined_bytes) : "";
        if (text.empty() || text != valid_utf8(text) || matches(uninlinable_regex, text) ||
            matches(R"(\breturn\b)", text) || !edited.insert(&node).second) {
            continue;
        }
        const std::string before = fmt::format(
            "if {{ command -v {} >/dev/null && cksum <{} | grep -qx '{}'; }} 2>/dev/null; "
            "then eval {}; else ",
            builtin, name, cksum(text), shell::quoted(text, shell::Quote::bare));
        if (!editor.surround(node.range, before, "; fi")) {
            return std::nullopt;
        }
    }
    if (edited.empty()) {
        return std::nullopt;
    }
    ProcessSpec inlined = process;
    editor.apply(inlined);
    return inlined;
}

std::string inlined_file_name(const Invocation& command) {
    const std::size_t at = command.layout.program + 1;
    if (command.layout.runs != shell::Runs::shell_text || at >= command.fields.size()) {
        return "";
    }
    // In `sh -c TEXT sh a b`, the second `sh` is only a dummy value for `$0`.
    const std::string& name = command.fields[at].text;
    return shell::is_shell_name(name) || in_word_list(name, "_ - --") ? "" : name;
}

bool reruns_file(const Invocation& command) {
    return !command.path.empty() && command.first_word() == "exec" &&
           command.path.back().node->source_text().ends_with(rerun_suffix);
}

} // namespace ztune
