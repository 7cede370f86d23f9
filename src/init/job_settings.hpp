#pragma once

#include "patch/job_format.hpp"

#include <set>

namespace ztune::init {

/// The part of a patch that reaches a setting.
enum class PatchTarget : std::uint8_t { env, option, launcher, field };

/// An option or a variable, with the one value that a job gives it.
struct Setting {
    PatchTarget target = PatchTarget::option;
    /// As a patch rule names it.
    std::string key;
    /// Empty for a bare flag.
    std::string value;
    // NOLINTBEGIN(readability-redundant-member-init)
    /// The variables that its value came through.
    Strings variables = {};
    /// The long name of a short option, or the option that a variable is tuned for.
    std::string long_name = {};
    /// The job does not give it, and `value` is the default that this file declares.
    std::string declared_in = {};
    // NOLINTEND(readability-redundant-member-init)

    [[nodiscard]] const std::string& name() const { return long_name.empty() ? key : long_name; }
};

/// What a job tells the program that it is about.
struct JobSettings {
    /// The program's options, its launcher's, and the variables, each once.
    std::vector<Setting> settings;
    /// The program as its command names it; empty if the job shows none.
    std::string file;
    /// For `patch.command.program`; empty where no other command could be meant.
    std::string program;
    /// `file` is a shell script, whose own options are out of sight.
    bool runs_script = false;
    /// It is a server, and no other command puts it to work or ends it.
    bool is_server_only = false;
    /// All of the program's words are known, and it runs in the job's own folder.
    bool fully_resolved = false;
};

/// Passes over a slot whose script cannot be followed.
JobSettings find_job_settings(const std::vector<ProcessSpec>& processes);

/// Reads the `add_argument` and `click.option` calls in a Python program. Gives the short options
/// in `settings` their long names, and adds the numeric defaults of the options that the job does
/// not pass. `file` is the program's name in the draft's comments.
void add_python_options(std::string_view source, const std::string& file,
                        std::vector<Setting>& settings);

/// What the programs of a job get, with every number in one spelling.
struct JobFingerprint {
    /// With their slots' labels.
    std::set<std::pair<std::string, Strings>> commands;
    std::set<std::string> variables;
    /// Those of replicas that only wait, as MPI's workers do.
    std::set<std::string> idle_variables;

    bool operator==(const JobFingerprint&) const = default;
};

/// Leaves out the options and variables that are `ignored`.
JobFingerprint fingerprint_job(const std::vector<ProcessSpec>& processes, const Strings& ignored);

} // namespace ztune::init
