#pragma once

#include "patch/shell/source_text.hpp"

#include <optional>

namespace ztune::shell {

/// The words of a command that start a container, as in `docker run --rm -v a:b IMAGE`.
struct ContainerCommand {
    /// Podman belongs to Docker's family, and Singularity to Apptainer's.
    enum class Family : std::uint8_t { docker, apptainer };

    struct Option {
        /// For example `-e`, even if the option was written in a bundle such as `-eC`.
        std::string name;
        /// `true` for an option that takes no value.
        std::string value;
    };

    /// One `NAME` or `NAME=value` in an `--env` option.
    struct EnvOption {
        std::string name;
        bool assigned = false;
        /// The fields of the option and of its value, which may be the same.
        std::size_t at = 0;
        std::size_t value_at = 0;
        /// The variable is the bytes `[begin, end)` of the value's field.
        std::size_t begin = 0;
        std::size_t end = 0;
        /// The value lists other variables too, as in `A=1,B=2`.
        bool in_list = false;
        /// The option shares its word with others, as in `-ite`.
        bool bundled = false;
    };

    Family family = Family::docker;
    std::string tool;
    /// True for `run`, which passes the words after the image to the entrypoint. False for `exec`.
    bool is_run = false;
    /// The index of the tool's field.
    std::size_t start = 0;
    /// The subcommand's options are the fields `[begin, end)`.
    std::size_t begin = 0;
    std::size_t end = 0;
    /// The index of the field after the image.
    std::size_t command = 0;
    std::vector<Option> options;
    std::vector<EnvOption> variables;
    /// A variable whose value is unknown holds more options.
    bool unknown_options = false;

    /// Returns the value of the last option that has one of the space-separated names.
    [[nodiscard]] std::string_view option_value(std::string_view names) const;
    [[nodiscard]] bool has_flag(std::string_view names) const;
};

bool is_container_tool(std::string_view word);

/// Parses the fields from `at` on. Returns nothing if they do not start a container.
std::optional<ContainerCommand> parse_container(const Fields& fields, std::size_t at);

} // namespace ztune::shell
