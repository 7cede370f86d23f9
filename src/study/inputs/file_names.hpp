#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ztune::inputs {

/// How sure ztune is that a job only reads a file. Later values are less sure.
enum class FileRole : std::uint8_t {
    /// The job runs, sources or imports the file.
    program,
    /// The name suggests a config file. It counts as an output if the first job saves it unchanged.
    config,
    /// The file counts as an output if anything writes it while the first job runs.
    possible_output,
};

/// Guesses from the names whether the value of an option, variable or config key is a config file
/// or a script. `option` is empty for a positional argument. Returns nothing for outputs, data,
/// checkpoints and credentials.
std::optional<FileRole> role_by_name(std::string_view option, std::string_view path);

/// Whether the name of the file or of its folder has a word such as "config" or "params".
bool is_named_as_config(std::string_view path);

/// Whether the option names a file that its program writes.
bool is_output_option(std::string_view option);

/// Whether the file belongs to the system, to an installed environment or to the user's login.
bool is_installed(std::string_view path);

/// Whether the path ends in one of these extensions, which are separated by spaces.
bool has_extension(std::string_view path, std::string_view extensions);

} // namespace ztune::inputs
