#pragma once

#include "patch/shell/containers.hpp"
#include "patch/shell/source_text.hpp"

#include <optional>

namespace ztune::shell {

/// How likely a command is to be the job's training program, from least to most likely.
enum class ProgramKind : std::uint8_t { utility, other, trainer };

/// A launcher, interpreter or wrapper that comes before the program, such as `srun` or `python`.
struct Prefix {
    std::string name;
    /// The prefix's options are the fields `[begin, end)`.
    std::size_t begin = 0;
    std::size_t end = 0;
    bool launcher = false;
    bool python = false;
    bool container = false;
    /// For a launcher or wrapper, the field after its last option and that option's value.
    std::size_t options_end = 0;
};

/// The role of each field in a command such as `srun -N2 torchrun --standalone train.py --lr 1`.
struct CommandLayout {
    enum class Runs : std::uint8_t {
        program,
        script_file,
        shell_text,  ///< `program` is the text after `-c`
        shell_stdin, ///< a shell that reads its commands from stdin
        nothing,     ///< the last prefix is given no program
    };

    std::vector<Prefix> prefixes;
    /// One entry for each prefix that starts a container.
    std::vector<ContainerCommand> containers;
    /// The index of the program's field, which its arguments follow. For a container that runs its
    /// entrypoint, this is the image. If the command runs nothing, this is the last field.
    std::size_t program = 0;
    Runs runs = Runs::program;
    ProgramKind kind = ProgramKind::other;
};
using Runs = CommandLayout::Runs;

/// `fields` must not be empty.
CommandLayout parse_layout(const Fields& fields);

/// Whether the name, without a folder, is that of a POSIX-like shell.
bool is_shell_name(std::string_view name);

/// Whether the text has a `#!` line that names a shell.
bool has_shell_shebang(std::string_view text);

/// Whether the word looks like `--name` or `-n`. A negative number or a lone dash is not an option.
bool is_option(std::string_view word);

/// Returns the name in `NAME=value`, or nothing for any other word.
std::optional<std::string> assigned_name(std::string_view word);

} // namespace ztune::shell
