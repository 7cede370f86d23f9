#pragma once

#include "patch/shell/source_text.hpp"

#include <optional>

namespace ztune::shell {

/// The words of a command that start a container, as in `docker run --rm -v a:b IMAGE`.
struct ContainerCommand {
    /// Podman is of Docker's family, and Singularity of Apptainer's.
    enum class Family : std::uint8_t { docker, apptainer };

    struct Option {
        /// As in `-e`, also where it was written in a bundle such as `-eC`.
        std::string name;
        /// `true` for a bare switch.
        std::string value;
    };

    /// One `NAME` or `NAME=value` that an `--env` gives.
    struct EnvOption {
        std::string name;
        bool assigned = false;
        /// The fields of the option and of its value, which may be the same.
        std::size_t at = 0;
        std::size_t value_at = 0;
        /// It is the bytes `[begin, end)` of the latter.
        std::size_t begin = 0;
        std::size_t end = 0;
        /// It shares the value with others, as in `A=1,B=2`.
        bool in_list = false;
        /// The option shares its word with others, as in `-ite`.
        bool bundled = false;
    };

    Family family = Family::docker;
    std::string tool;
    /// `run`, which hands the words after the image to its entrypoint, and not `exec`.
    bool is_run = false;
    /// The tool's field.
    std::size_t start = 0;
    /// Its options are the fields `[begin, end)`.
    std::size_t begin = 0;
    std::size_t end = 0;
    /// The field after the image.
    std::size_t command = 0;
    std::vector<Option> options;
    std::vector<EnvOption> variables;
    /// It has more options in a variable whose value is not known.
    bool unknown_options = false;

    /// The value of the last option with one of these names, which are separated by spaces.
    [[nodiscard]] std::string_view option_value(std::string_view names) const;
    [[nodiscard]] bool has_flag(std::string_view names) const;
};

bool is_container_tool(std::string_view word);

/// The container that the fields from `at` on start, if they do.
std::optional<ContainerCommand> parse_container(const Fields& fields, std::size_t at);

} // namespace ztune::shell
