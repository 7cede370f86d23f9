#pragma once

#include "patch/isolation/scan.hpp"

/// What a program's source code and config files say about its settings.
namespace ztune::isolation {

enum class DefinedIn : std::uint8_t {
    /// The default of an argparse or click option.
    option_default,
    /// The default for a variable, as in `os.getenv("OUT", "out")`.
    variable_default,
    /// A key of a config file that ztune does not render.
    config_file,
    /// A text in the code, which nothing outside can change.
    code,
};

/// A setting that a program has although its job does not give it.
struct ImplicitSetting {
    DefinedIn defined_in = DefinedIn::code;
    /// For a path that the code saves to with no name, the path itself.
    std::string name;
    std::string value;
    SettingRole role = SettingRole::none;
    /// The file, as a key.
    std::string file;
};

/// Returns those of a program's settings that may be paths, ids or switches.
std::vector<ImplicitSetting> implicit_settings(const JobScan& scan, const JobCommand& command,
                                               const JobParts& job, const JobHost& host);

/// Whether a script or a program has this path, or one below it, written into its text.
bool has_path_in_text(std::string_view text, const std::string& path, bool is_file);

} // namespace ztune::isolation
