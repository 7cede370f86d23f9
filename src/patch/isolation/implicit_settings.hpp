#pragma once

#include "patch/isolation/scan.hpp"

/// Finds the settings that a program gets from its source code and config files.
namespace ztune::isolation {

enum class DefinedIn : std::uint8_t {
    /// The default of an argparse or click option.
    option_default,
    /// The default for a variable, as in `os.getenv("OUT", "out")`.
    variable_default,
    /// A key of a config file that ztune does not render.
    config_file,
    /// A string literal in the code, which cannot be overridden.
    code,
};

/// A setting that a program uses although its job does not set it.
struct ImplicitSetting {
    DefinedIn defined_in = DefinedIn::code;
    /// The setting's name, or the path itself if the code saves to a literal path.
    std::string name;
    std::string value;
    SettingRole role = SettingRole::none;
    /// The resolved path of the file that defines the setting.
    std::string file;
};

/// Returns the program's implicit settings that may be paths, ids or switches.
std::vector<ImplicitSetting> implicit_settings(const JobScan& scan, const JobCommand& command,
                                               const JobParts& job, const JobHost& host);

/// Whether the source text contains this path, or a path below it.
bool has_path_in_text(std::string_view text, const std::string& path, bool is_file);

} // namespace ztune::isolation
