#pragma once

#include "patch/isolation/paths.hpp"
#include "patch/isolation/setting_names.hpp"
#include "patch/shell/trace.hpp"
#include "patch/trainers.hpp"

#include <deque>

namespace ztune::isolation {

/// One of a job's commands, with what its words and its source code tell about it.
struct Command {
    const shell::Invocation* invocation = nullptr;
    std::size_t slot = 0;
    /// Its index among the slot's invocations.
    std::size_t step = 0;
    Location location;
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
        return invocation->layout.rank == shell::Rank::utility;
    }
    /// Whether it runs a program or a script file of the user's.
    [[nodiscard]] bool is_program() const { return !is_utility() && !invocation->followed; }
    [[nodiscard]] bool is_in_background() const;
    /// Its words from the program's base name on.
    [[nodiscard]] std::string line() const;
};

/// A place where a job has a value that may be a path, an id or a port.
struct Mention {
    enum class Kind : std::uint8_t {
        argument,
        /// An option of a launcher or a wrapper.
        launcher_option,
        variable,
        config,
        /// The target of a redirection, a word of a loop or a test, a here-document, or the name
        /// of a program.
        other,
    };

    Kind kind = Kind::other;
    /// The option, variable or key. It is empty for a positional argument.
    std::string name;
    Role role = Role::none;
    shell::Cells cells;
    std::string text;
    std::size_t slot = 0;
    /// The command that gets the value, or the nearest one. It is null in a slot that has none.
    const Command* command = nullptr;
    // NOLINTBEGIN(readability-redundant-member-init)
    /// For an argument or an option, the index of the field that holds the value.
    std::size_t field = 0;
    /// It is an option with no value.
    bool is_switch = false;
    /// It is a variable that programs can see.
    bool exported = false;
    std::string_view redirection = {};
    /// For a config key, the file and the value's place in it. A file that the script writes from a
    /// here-document is edited through `cells`.
    bool is_in_script = false;
    std::string file = {};
    std::optional<std::size_t> offset = {};
    // NOLINTEND(readability-redundant-member-init)

    /// The value without the quotes that Hydra allows around it.
    [[nodiscard]] std::span<const shell::Cell> path() const;
    [[nodiscard]] bool is_in_file() const { return kind == Kind::config && !is_in_script; }
    /// Whether it is a variable or an argument of a shell's text, which other mentions may use.
    [[nodiscard]] bool is_passed_on() const {
        return kind == Kind::variable || (kind == Kind::argument && command->invocation->followed);
    }
    /// The variables that the value came through.
    [[nodiscard]] Strings variables() const;
    /// Names it in a message.
    [[nodiscard]] std::string label() const;
};

/// All the commands and mentions of a job. An edit of values keeps their number and their order.
class Scan {
public:
    Scan(const Job& job, const Site& site);
    Scan(const Scan&) = delete;
    Scan& operator=(const Scan&) = delete;
    Scan(Scan&&) = default;
    Scan& operator=(Scan&&) = default;
    ~Scan() = default;

    [[nodiscard]] const std::deque<Command>& commands() const { return commands_; }
    [[nodiscard]] const std::vector<Mention>& mentions() const { return mentions_; }
    [[nodiscard]] const shell::Trace& trace(std::size_t slot) const { return traces_[slot]; }
    /// Whether the slot is a main one, or trains although it is not.
    [[nodiscard]] bool is_isolated(std::size_t slot) const { return has(isolated_, slot); }
    /// Whether the slot's script could be parsed.
    [[nodiscard]] bool was_parsed(std::size_t slot) const { return !has(unparsed_, slot); }

    [[nodiscard]] const Location& location_of(const Mention& mention) const {
        return mention.command != nullptr ? mention.command->location : start_;
    }
    /// Returns the key of all of the mention's value, or of a part of it.
    [[nodiscard]] std::string key_of(const Mention& mention) const;
    [[nodiscard]] std::string key_of(const Mention& mention, Span part) const;

private:
    void add_commands(std::size_t slot);
    void add_arguments(const Command& command);
    void add_launcher_options(const Command& command);
    void add_options(const Command& command, std::size_t begin, std::size_t end,
                     Mention::Kind kind);
    bool add_here_document(const Command& command);
    void add_operands(std::size_t slot);
    void add_config(const Job& job, const std::string& name, const std::string& text);
    Mention& add(Mention::Kind kind, std::string name, std::span<const shell::Cell> cells,
                 const Command* command);
    [[nodiscard]] const Command* receiver(std::size_t slot, std::size_t from) const;

    const Site* site_;
    Location start_;
    std::deque<shell::Trace> traces_;
    std::vector<std::size_t> unparsed_;
    std::vector<std::size_t> isolated_;
    std::deque<Command> commands_;
    /// For each slot, the index of its first command.
    std::vector<std::size_t> first_command_;
    std::vector<Mention> mentions_;
};

/// Replaces a part of a mention's value in the job that was scanned, or adds text where the part is
/// empty. Throws `Error` if that cannot be done.
void edit_mention(const Mention& mention, Span part, std::string_view text, Job& job);

/// Whether one of the names, which are separated by spaces, means this setting.
bool is_listed_setting(std::string_view name, std::string_view names);

/// Returns a setting's role for a trainer, which may be null.
Role role_for(const Trainer* trainer, std::string_view name, bool is_variable);

} // namespace ztune::isolation
