#pragma once

#include "patch/isolation/paths.hpp"
#include "patch/isolation/setting_names.hpp"
#include "patch/shell/trace.hpp"
#include "patch/trainers.hpp"

namespace ztune::isolation {

/// One of a job's commands, with what ztune infers from its words and its source code.
struct JobCommand {
    const shell::Invocation* invocation = nullptr;
    std::size_t process = 0;
    /// The command's index among the invocations of its process.
    std::size_t step = 0;
    PathContext paths;
    /// The text of the program's file. Empty if the program is not a script or cannot be read.
    std::string source;
    std::string source_path;
    const Trainer* trainer = nullptr;
    bool trains = false;
    /// Whether the program's name says that it evaluates, serves or converts a model.
    bool only_uses_model = false;
    /// Whether it trains outside the main container, which then presumably uses the result.
    bool precedes_main = false;

    [[nodiscard]] const std::string& program() const { return invocation->program().text; }
    [[nodiscard]] bool is_utility() const {
        return invocation->layout.kind == shell::ProgramKind::utility;
    }
    /// Whether it runs a program or a script file of the user's.
    [[nodiscard]] bool is_program() const { return !is_utility() && !invocation->starts_shell; }
    /// Returns the command line, starting with the program's base name.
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

/// One value in a job's commands, variables or config files that may be a path, an id or a port.
struct JobValue {
    ValueKind kind = ValueKind::other;
    /// The option, variable or key. It is empty for a positional argument.
    std::string name;
    SettingRole role = SettingRole::none;
    shell::SourceChars chars;
    std::string text;
    std::size_t process = 0;
    /// The command that gets the value, or the nearest one. Null if the process has no commands.
    const JobCommand* command = nullptr;
    /// For an argument or an option, the index of the field that holds the value.
    std::size_t field = 0;
    /// Whether this is an option without a value.
    bool is_switch = false;
    /// Whether this is a variable that programs can see.
    bool exported = false;
    std::string_view redirection;
    /// For a config key: whether the script writes the file from a here-document, the file's name,
    /// and the value's offset in it. A here-document is edited through `chars`.
    bool is_in_script = false;
    std::string file;
    std::optional<std::size_t> offset;

    /// Returns the value without the quotes that Hydra allows around it.
    [[nodiscard]] std::span<const shell::SourceChar> path() const;
    [[nodiscard]] bool is_in_file() const { return kind == ValueKind::config && !is_in_script; }
    /// Whether the value is that of a shell variable that programs cannot see.
    [[nodiscard]] bool is_unexported() const { return kind == ValueKind::variable && !exported; }
    /// Whether this is a variable or an argument of `sh -c`, which other values may expand.
    [[nodiscard]] bool is_indirect() const {
        return kind == ValueKind::variable ||
               (kind == ValueKind::argument && command->invocation->starts_shell);
    }
    /// Returns the names of the variables that were expanded to make the value.
    [[nodiscard]] Strings variables() const;
    /// Returns a name for messages.
    [[nodiscard]] std::string label() const;
};

/// Replaces a part of the value in the scanned job, or inserts text if the part is empty. Throws
/// `Error` if that cannot be done.
void edit_value(const JobValue& value, Span part, std::string_view text, JobParts& job);

/// Whether one of the space-separated `names` refers to this setting.
bool is_listed_setting(std::string_view name, std::string_view names);

/// Returns a setting's role for a trainer, which may be null.
SettingRole classify_for_trainer(const Trainer* trainer, std::string_view name, bool is_variable);

} // namespace ztune::isolation
