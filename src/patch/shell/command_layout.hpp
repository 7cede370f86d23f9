#pragma once

#include "patch/shell/containers.hpp"
#include "patch/shell/source_text.hpp"

#include <optional>

namespace ztune::shell {

/// How likely a command is to be the one that a job is about.
enum class ProgramKind : std::uint8_t { utility, other, trainer };

/// A launcher, interpreter or wrapper that stands before the program.
struct Prefix {
    std::string name;
    /// Its options are the fields `[begin, end)`.
    std::size_t begin = 0;
    std::size_t end = 0;
    bool launcher = false;
    bool python = false;
    bool container = false;
    /// For a launcher or wrapper, the field after its last option and that option's value.
    std::size_t options_end = 0;
};

/// Which of a command's fields do what, as in `srun -N2 torchrun --standalone train.py --lr 1`.
struct CommandLayout {
    enum class Runs : std::uint8_t {
        program,
        script_file,
        shell_text,  ///< `program` is the text after `-c`
        shell_stdin, ///< a shell that reads its commands from stdin
        nothing,     ///< the last stage is given no program
    };

    std::vector<Prefix> prefixes;
    /// One for each stage that is a container.
    std::vector<ContainerCommand> containers;
    /// The program's own arguments follow it. An image stands for its entrypoint. The last field,
    /// where it runs nothing.
    std::size_t program = 0;
    Runs runs = Runs::program;
    ProgramKind kind = ProgramKind::other;
};
using Runs = CommandLayout::Runs;

/// `fields` is not empty.
CommandLayout parse_layout(const Fields& fields);

/// Whether the name, without a folder, is that of a POSIX-like shell.
bool is_shell_name(std::string_view name);

/// Whether the text has a `#!` line that names a shell.
bool has_shell_shebang(std::string_view text);

/// `--name` or `-n`, but not a negative number or a lone dash.
bool is_option(std::string_view word);

/// The name in `NAME=value`.
std::optional<std::string> assigned_name(std::string_view word);

} // namespace ztune::shell
