#pragma once

#include "patch/environment.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"

namespace ztune {

/// Passes one variable through the wrappers of one command. Each method is for one kind of wrapper,
/// and may assume that the wrappers before it have let the variable through.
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
    /// Apptainer lets the image's own value win over an inherited one, so inheriting is not enough.
    void apptainer(const shell::Prefix& prefix);

private:
    [[nodiscard]] const shell::Field& field(std::size_t at) const { return command_->fields[at]; }
    [[nodiscard]] std::string word(std::size_t at) const {
        return at < command_->fields.size() ? field(at).text : "";
    }
    [[nodiscard]] std::span<const shell::Field> options(const shell::Prefix& prefix) const;
    [[nodiscard]] bool has_option(const shell::Prefix& prefix, std::string_view names) const;
    /// The field after which `env` takes assignments.
    [[nodiscard]] std::size_t last_option(const shell::Prefix& prefix) const;
    [[nodiscard]] const shell::ContainerCommand& find_container(const shell::Prefix& prefix) const;
    /// Whether the value may stand among a process's arguments, which every user of a machine can
    /// read.
    [[nodiscard]] bool is_non_secret() const;
    [[nodiscard]] bool is_tool_variable() const;
    [[nodiscard]] bool mentions_mpich() const;
    /// Whether the wrapper has `NAME=1`, `--env=NAME=1`, `-x NAME` or `-genv NAME 1`.
    [[nodiscard]] bool assigns_variable(const shell::Prefix& prefix) const;
    /// Whether the container needs no edit, since it assigns the variable or is not meant to have
    /// it.
    [[nodiscard]] bool needs_no_edit(const shell::ContainerCommand& container) const;
    /// A container that gets only some GPUs numbers them from 0, so the host's numbers would be
    /// wrong in it.
    [[nodiscard]] bool renumbers_gpus(const shell::ContainerCommand& container) const;
    /// Adds `NAME=value` after a field, behind the words of `lead`. A script gets `NAME="$NAME"`
    /// for a value that may be secret.
    void insert_assignment(std::size_t after, Strings leading = {});
    /// Adds the name to the value of each of these options, which lists the variables to pass on.
    /// Returns whether the wrapper has one.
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
