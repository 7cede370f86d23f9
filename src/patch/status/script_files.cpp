#include "patch/status/script_files.hpp"

#include "patch/shell/editor.hpp"
#include "util/files.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

using shell::Invocation;

/// With its additions, the text must fit into one argument, which Linux limits to 128 KiB.
constexpr std::size_t longest_script = std::size_t{32} << 10U;

/// Commands that change neither the working directory nor a script.
constexpr std::string_view harmless_commands =
    "echo printf set unset export mkdir date true : ulimit umask hostname nvidia-smi trap sleep";

constexpr std::string_view plain_wrappers = "exec time timeout nohup nice taskset numactl stdbuf";

/// A script that looks at its own file or at command lines would notice, and other users of the
/// machine could see a credential in an argument.
constexpr std::string_view unfit_text =
    R"(BASH_SOURCE|\bcaller\b|\bpgrep\b|\bpkill\b|\bps\b|[\x00-\x02]|://[^/\s]*@|)"
    R"((?i:token|secret|password|passwd|key|login|bearer)["']?[=: ]+["']?[\w/+-]{8})";

/// The words that start a shell as the script's first line asks. Empty if it names no shell.
Strings interpreter_of(std::string_view text) {
    if (!text.starts_with("#!")) {
        return {};
    }
    Strings words = split(text.substr(2, text.find('\n') - 2), " \t");
    if (!words.empty() && base_name(words[0]) == "env") {
        words.erase(words.begin());
    }
    const bool is_shell = !words.empty() && listed(base_name(words[0]), "sh bash dash");
    return is_shell && (words.size() == 1 || (words.size() == 2 && shell::is_option(words[1])))
               ? words
               : Strings();
}

/// Whether the file that the command will run is the one that is there now.
bool runs_file_as_it_is(const shell::Trace& trace, const Invocation& command) {
    const auto before = static_cast<std::size_t>(&command - trace.invocations.data());
    return command.layout.runs == shell::Layout::Runs::script_file &&
           command.fields[command.layout.program].kind != shell::Field::Kind::piece &&
           std::ranges::all_of(
               command.layout.stages,
               [](const auto& stage) { return listed(stage.name, plain_wrappers); }) &&
           std::ranges::all_of(std::span(trace.invocations).first(before), [&](const auto& one) {
               const bool names_file =
                   !one.path.empty() && contains(one.path.back().node->written(),
                                                 command.fields[command.layout.program].text);
               return (one.followed && one.layout.stages.empty()) ||
                      (listed(one.fields[0].text, harmless_commands) && !names_file);
           });
}

bool inline_file(const Invocation& command, const fs::path& workdir, shell::Editor& editor) {
    const std::size_t at = command.layout.program;
    const shell::Field& name = command.fields[at];
    const fs::path path = workdir / name.text;
    std::error_code error;
    if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > longest_script) {
        return false;
    }
    const std::string text = read_file(path, longest_script);
    static Regex unfit{std::string(unfit_text)};
    if (text != valid_utf8(text) || unfit.search(text)) {
        return false;
    }
    const auto before = std::span(command.fields).first(at);
    const bool given_to_shell = std::ranges::any_of(before, [](const shell::Field& field) {
        return listed(base_name(field.text), "sh bash dash ash zsh ksh");
    });
    Strings words = given_to_shell ? Strings() : interpreter_of(text);
    const bool executable = contains(name.text, "/") && (fs::status(path, error).permissions() &
                                                         fs::perms::owner_exec) != fs::perms::none;
    if (given_to_shell ? before.back().text == "--" : words.empty() || !executable) {
        return false;
    }
    words.insert(words.end(), {"-c", text, name.text});
    editor.replace(name, words[0]);
    editor.insert_after(name, {words.begin() + 1, words.end()});
    return true;
}

} // namespace

std::optional<InlinedScripts> inline_script_files(const Slot& slot, const shell::Trace& trace,
                                                  const std::vector<WatchedProgram>& watched,
                                                  const std::string& workdir) {
    shell::Editor editor;
    Strings names;
    for (const WatchedProgram& program : watched) {
        const Invocation& command = *program.invocation;
        // A name that comes from a variable may be used elsewhere too.
        const auto is_literal = [&] {
            const shell::Field& name = command.fields[command.layout.program];
            return !name.positional && std::ranges::none_of(name.cells, &shell::Cell::use);
        };
        if (runs_file_as_it_is(trace, command) && is_literal() &&
            inline_file(command, workdir, editor)) {
            names.push_back(command.fields[command.layout.program].text);
        }
    }
    if (names.empty()) {
        return std::nullopt;
    }
    InlinedScripts inlined{slot, std::move(names)};
    editor.apply(inlined.slot);
    return inlined;
}

} // namespace ztune
