#pragma once

#include "platform/platform.hpp"

namespace ztune {

/// A command-line option that a back end adds to `ztune init`.
struct InitOption {
    /// The key of the `job` section that the option stands for, such as `resource_group`.
    std::string key;
    /// What the help calls the option's value.
    std::string value_name;
    std::string help;
    /// The option names the job itself, in place of the positional argument.
    bool names_job = false;
    /// A one-letter form such as `-n`, if there is one.
    std::string short_flag = {}; // NOLINT(readability-redundant-member-init)

    [[nodiscard]] std::string flag() const { return "--" + replace_all(key, "_", "-"); }
};

/// What the user gave to `ztune init`, and where it runs.
struct InitRequest {
    /// A job's name or a file. It is empty if a command or an option names the job.
    std::string source;
    /// The words after `--`.
    Strings command;
    /// The value of each `InitOption` that was given, by key.
    Json options = Json::object();
    /// Whether to fetch the logs of a job that has run.
    bool wants_logs = false;
    /// The current folder and the folder that will hold the spec. Both are absolute.
    fs::path folder;
    fs::path spec_folder;
    std::map<std::string, std::string> environment;

    /// Returns a path as the spec must write it. The result is relative if the spec will be in or
    /// below the current folder.
    [[nodiscard]] std::string path_in_spec(const fs::path& path) const;
};

/// The job that `ztune init` writes a spec for.
struct InspectedJob {
    /// The study's name. If it is empty, the study is named after the job's program.
    std::string name;
    /// The YAML text of the spec's `job` section.
    std::string job_section;
    /// A spec that holds only that section.
    Spec spec;
    BaseJob base;
    /// This is empty for a command or a script.
    SourceJob source;
    /// Both become comments in the spec. Warnings are also printed on stderr.
    Strings notes;
    Strings warnings;
};

/// Returns whether a file's name or `#!` line shows that it is a script.
bool looks_like_script(const fs::path& file, std::string_view text);

/// Returns the YAML text of a `job` section with these keys. Empty values are left out.
std::string format_job_section(const std::string& name, const Json& keys);

} // namespace ztune
