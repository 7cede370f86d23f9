#pragma once

#include "util/json.hpp"
#include "util/non_copyable.hpp"

#include <optional>
#include <string>
#include <vector>

namespace ztune {

/// The command and environment of one process that a job starts, such as a container's.
struct ProcessSpec {
    struct EnvVar {
        std::string name;
        /// Unset if the value comes from elsewhere, such as a Secret.
        std::optional<std::string> text;
        bool removed = false;

        bool operator==(const EnvVar&) const = default;
    };

    /// The replica type in lower case, or empty.
    std::string role;
    /// Names the process in messages.
    std::string label;
    /// Patch rules apply only to main processes. Templates are filled in every process.
    bool is_main = true;
    /// Empty if the image's entrypoint runs.
    Strings command;
    Strings args;
    /// Whether `command` is a single shell script.
    bool is_script = false;
    std::vector<EnvVar> env;
    /// Whether the platform expands `$(NAME)` and `$$` in the command, arguments and variables.
    bool expands_dollars = false;
    /// Variables that the platform overwrites.
    Strings reserved_env;

    /// Returns the command and its arguments, joined by spaces.
    [[nodiscard]] std::string command_text() const {
        return join(command, " ") + " " + join(args, " ");
    }
    /// Returns the command and the values of the variables, as one text to search.
    [[nodiscard]] std::string searchable_text() const {
        std::string text = command_text();
        for (const EnvVar& variable : env) {
            text += " " + variable.text.value_or("");
        }
        return text;
    }
    bool operator==(const ProcessSpec&) const = default;
};

/// Reads and writes the processes of a platform's jobs, so that patch/ knows no manifest format.
class JobFormat : NonCopyable {
public:
    virtual ~JobFormat() = default;

    /// Throws `Error` if the job lacks something that the spec names, such as a container.
    [[nodiscard]] virtual std::vector<ProcessSpec> processes(const Json& job) const = 0;
    /// Writes edited `processes` back into the job. Variables may have been changed or added, but
    /// never erased from `env`.
    virtual void set_processes(const std::vector<ProcessSpec>& processes, Json& job) const = 0;
};

} // namespace ztune
