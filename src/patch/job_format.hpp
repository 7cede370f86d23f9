#pragma once

#include "util/json.hpp"
#include "util/non_copyable.hpp"

#include <optional>
#include <string>
#include <vector>

namespace ztune {

/// A place in a job where a program is started: its command and its environment.
struct ProcessSpec {
    struct EnvVar {
        std::string name;
        /// Nothing where the value comes from elsewhere, such as a Secret.
        std::optional<std::string> text;
        bool removed = false;

        bool operator==(const EnvVar&) const = default;
    };

    /// The replica type in lower case, or empty.
    std::string role;
    /// Names the slot in messages.
    std::string label;
    /// Patch rules reach only main slots. Templates are filled in all.
    bool is_main = true;
    /// Empty where an image's entrypoint runs.
    Strings command;
    Strings args;
    /// `command` is one text for a shell.
    bool is_script = false;
    std::vector<EnvVar> env;
    /// `$(NAME)` and `$$` are expanded in all these texts before anything runs.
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

/// How a back end's jobs show their slots, so that patching knows no manifest's shape.
class JobFormat : NonCopyable {
public:
    virtual ~JobFormat() = default;

    /// Throws `Error` if the job lacks what the spec names.
    [[nodiscard]] virtual std::vector<ProcessSpec> processes(const Json& job) const = 0;
    /// Writes back what `slots` gave for this job. Variables were only changed or added.
    virtual void set_processes(const std::vector<ProcessSpec>& processes, Json& job) const = 0;
};

} // namespace ztune
