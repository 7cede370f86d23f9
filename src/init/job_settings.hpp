#pragma once

#include "patch/job_format.hpp"

#include <set>

namespace ztune::init {

/// The part of `patch` that can change a setting.
enum class PatchTarget : std::uint8_t { env, option, launcher, field };

/// An option or a variable, and the value that the job gives it.
struct Setting {
    PatchTarget target = PatchTarget::option;
    /// The name that a patch rule uses for the setting.
    std::string key;
    /// The value is empty for a flag that has no argument.
    std::string value;
    // NOLINTBEGIN(readability-redundant-member-init)
    /// The shell variables that the value was expanded from.
    Strings variables = {};
    /// The long name of a short option. For a variable, the option that the variable supplies.
    std::string long_name = {};
    /// If the job does not pass the option, this is the file that declares `value` as its default.
    std::string declared_in = {};
    // NOLINTEND(readability-redundant-member-init)

    [[nodiscard]] const std::string& name() const { return long_name.empty() ? key : long_name; }
};

/// A job's main program, and the settings that the job passes to it.
struct JobSettings {
    /// The options of the program and of its launcher, and the variables, without duplicates.
    std::vector<Setting> settings;
    /// The program as it appears in the command, or empty if no program was found.
    std::string file;
    /// The value for `patch.command.program`. It is empty if the main program is unambiguous.
    std::string program;
    /// Whether `file` is a shell script. The options inside the script are not visible.
    bool runs_script = false;
    /// Whether the program is a server that no other command sends work to or stops.
    bool is_server_only = false;
    /// Whether all the program's arguments are known, and it runs in the job's working directory.
    bool fully_resolved = false;
};

/// Finds the main program and its settings. Skips a process whose script cannot be traced.
JobSettings find_job_settings(const std::vector<ProcessSpec>& processes);

/// Reads the `add_argument` and `click.option` calls in a Python program. Gives the short options
/// in `settings` their long names, and adds the numeric defaults of the options that the job does
/// not pass. `file` is the program's name in the draft's comments.
void add_python_options(std::string_view source, const std::string& file,
                        std::vector<Setting>& settings);

/// The arguments and variables that a job's programs receive, with numbers normalized. It shows
/// whether a patch changes the job.
struct JobFingerprint {
    /// Each entry has the label of a process and the words of one of its commands.
    std::set<std::pair<std::string, Strings>> commands;
    std::set<std::string> variables;
    /// The variables of replicas that only wait, such as MPI workers.
    std::set<std::string> idle_variables;

    bool operator==(const JobFingerprint&) const = default;
};

/// Returns the job's fingerprint, without the options and variables in `ignored`.
JobFingerprint fingerprint_job(const std::vector<ProcessSpec>& processes, const Strings& ignored);

} // namespace ztune::init
