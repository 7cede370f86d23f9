#pragma once

#include "patch/isolation/paths.hpp"
#include "patch/isolation/setting_names.hpp"
#include "patch/shell/trace.hpp"
#include "patch/trainers.hpp"

namespace ztune::isolation {

/// One of a job's commands, with what its words and its source code tell about it.
struct JobCommand {
    const shell::Invocation* invocation = nullptr;
    std::size_t process = 0;
    /// Its index among the slot's invocations.
    std::size_t step = 0;
    PathContext paths;
    /// Its program's file. It is empty if that is no script, or cannot be read.
    std::string source;
    std::string source_path;
    const Trainer* trainer = nullptr;
    bool trains = false;
    /// Its name says that it evaluates, serves or converts a model.
    bool only_uses_model = false;
    /// It trains in a container other than the main one, which then presumably uses the result.
    bool precedes_main = false;

    [[nodiscard]] const std::string& program() const {
        return invocation->fields[invocation->layout.program].text;
    }
    [[nodiscard]] bool is_utility() const {
        return invocation->layout.kind == shell::ProgramKind::utility;
    }
    /// Whether it runs a program or a script file of the user's.
    [[nodiscard]] bool is_program() const { return !is_utility() && !invocation->starts_shell; }
    [[nodiscard]] bool is_in_background() const;
    /// Its words from the program's base name on.
    [[nodiscard]] std::string line() const;
};

enum class ValueKind : std::uint8_t {
    argument,
    /// An option of a launcher or a wrapper.
    launcher_option,
    variable,
    config,
    /// The target of a redirection, a word of a loop or a test, a here-document, or the name
    /// of a program.
    other,
};

/// A place where a job has a value that may be a path, an id or a port.
struct JobValue {
    ValueKind kind = ValueKind::other;
    /// The option, variable or key. It is empty for a positional argument.
    std::string name;
    SettingRole role = SettingRole::none;
    shell::SourceChars chars;
    std::string text;
    std::size_t process = 0;
    /// The command that gets the value, or the nearest one. It is null in a slot that has none.
    const JobCommand* command = nullptr;
    /// For an argument or an option, the index of the field that holds the value.
    std::size_t field = 0;
    /// It is an option with no value.
    bool is_switch = false;
    /// It is a variable that programs can see.
    bool exported = false;
    std::string_view redirection;
    /// For a config key, the file and the value's place in it. A file that the script writes from a
    /// here-document is edited through `cells`.
    bool is_in_script = false;
    std::string file;
    std::optional<std::size_t> offset;

    /// The value without the quotes that Hydra allows around it.
    [[nodiscard]] std::span<const shell::SourceChar> path() const;
    [[nodiscard]] bool is_in_file() const { return kind == ValueKind::config && !is_in_script; }
    /// Whether the value is that of a shell variable that programs cannot see.
    [[nodiscard]] bool is_unexported() const { return kind == ValueKind::variable && !exported; }
    /// Whether it is a variable or an argument of a shell's text, which other mentions may use.
    [[nodiscard]] bool is_indirect() const {
        return kind == ValueKind::variable ||
               (kind == ValueKind::argument && command->invocation->starts_shell);
    }
    /// The variables that the value came through.
    [[nodiscard]] Strings variables() const;
    /// Names it in a message.
    [[nodiscard]] std::string label() const;
};

/// Replaces a part of a mention's value in the job that was scanned, or adds text where the part is
/// empty. Throws `Error` if that cannot be done.
void edit_value(const JobValue& value, Span part, std::string_view text, JobParts& job);

/// Whether one of the names, which are separated by spaces, means this setting.
bool is_listed_setting(std::string_view name, std::string_view names);

/// Returns a setting's role for a trainer, which may be null.
SettingRole classify_for_trainer(const Trainer* trainer, std::string_view name, bool is_variable);

} // namespace ztune::isolation
