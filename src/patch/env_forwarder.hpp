#pragma once

#include "patch/environment.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"

namespace ztune {

/// Passes one variable through the wrappers of one command. Each public method handles one kind of
/// wrapper, and assumes that the earlier wrappers have passed the variable on.
class EnvForwarder {
public:
    EnvForwarder(const ProcessSpec& process, const shell::Invocation& command,
                 const EnvSetting& variable, shell::Editor& editor, Strings& aliases)
        : process_(&process), command_(&command), variable_(&variable), name_(variable.name),
          editor_(&editor), aliases_(&aliases) {}

    void env(const shell::Prefix& prefix);
    void sudo(const shell::Prefix& prefix);
    void su(const shell::Prefix& prefix);
    void srun(const shell::Prefix& prefix);
    void mpi(const shell::Prefix& prefix);
    void docker(const shell::Prefix& prefix);
    /// Apptainer inherits variables, but a value that the image sets would override them.
    void apptainer(const shell::Prefix& prefix);

private:
    [[nodiscard]] const shell::Field& field(std::size_t at) const { return command_->fields[at]; }
    [[nodiscard]] std::string word(std::size_t at) const {
        return at < command_->fields.size() ? field(at).text : "";
    }
    [[nodiscard]] bool has_option(const shell::Prefix& prefix, std::string_view names) const;
    /// Returns the index of the field after which `env` accepts assignments.
    [[nodiscard]] std::size_t last_option(const shell::Prefix& prefix) const;
    [[nodiscard]] const shell::ContainerCommand& find_container(const shell::Prefix& prefix) const;
    /// Whether the value may appear on a command line, which every user of the machine can read.
    [[nodiscard]] bool is_non_secret() const;
    [[nodiscard]] bool is_tool_variable() const;
    [[nodiscard]] bool mentions_mpich() const;
    /// Whether the wrapper has `NAME=1`, `--env=NAME=1`, `-x NAME` or `-genv NAME 1`.
    [[nodiscard]] bool assigns_variable(const shell::Prefix& prefix) const;
    /// Whether the container already assigns the variable, or should not get it.
    [[nodiscard]] bool needs_no_edit(const shell::ContainerCommand& container) const;
    /// Whether the container gets only some GPUs. It then numbers them from 0, so the host's
    /// CUDA_VISIBLE_DEVICES would be wrong inside it.
    [[nodiscard]] bool renumbers_gpus(const shell::ContainerCommand& container) const;
    /// Inserts the `leading` words and `NAME=value` after a field. If the value may be secret, a
    /// script gets `NAME="$NAME"` instead.
    void insert_assignment(std::size_t after, Strings leading = {});
    /// Adds the variable to each of the named options, whose values list the variables to pass on.
    /// Returns whether the wrapper has such an option.
    bool extend_lists(const shell::Prefix& prefix, std::string_view names);
    void extend_list(const shell::Field& list, std::size_t offset);

    const ProcessSpec* process_;
    const shell::Invocation* command_;
    const EnvSetting* variable_;
    std::string name_;
    shell::Editor* editor_;
    Strings* aliases_;
    /// A `sudo` has dropped the variable, so the container after it must be given the value.
    bool dropped_ = false;
};

} // namespace ztune
