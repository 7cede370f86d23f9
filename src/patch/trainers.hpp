#pragma once

#include <cstdint>
#include <string_view>

/// What ztune knows about particular training programs. Lists of names are separated by spaces.
namespace ztune {

/// An output folder that a trainer uses even if its job names none.
struct DefaultOutput {
    /// The settings that name it. The first is the one that ztune adds.
    std::string_view settings;
    /// `${key}` stands for the value of another setting. It is empty if only a config file that
    /// comes with the job or the trainer says where the folder is.
    std::string_view path;
};

struct Trainer {
    /// How its command line replaces a key of its config file.
    enum class OverrideStyle : std::uint8_t {
        none,
        hydra,          ///< `++key=value`
        keys,           ///< `key=value`
        options,        ///< `--key value`
        attached,       ///< `--key=value`
        trailing_pairs, ///< `KEY value`, at the end
    };

    std::string_view name;
    // NOLINTBEGIN(readability-redundant-member-init)
    /// The program that its package installs, if any.
    std::string_view executable = {};
    /// A regex for its command line from the program's base name on, with spaces between the words.
    std::string_view command = {};
    /// A regex for the program's source code, which also identifies it.
    std::string_view source = {};
    DefaultOutput output = {};
    DefaultOutput second_output = {};
    OverrideStyle override_style = OverrideStyle::none;
    /// Settings that it writes to, and settings that need no path of their own, whatever their
    /// names suggest.
    std::string_view output_settings = {};
    std::string_view input_settings = {};
    /// Settings that make it publish whenever they have a value.
    std::string_view publish_settings = {};
    /// An argument that lets it start in an empty output folder, and the setting that calls for it.
    std::string_view fresh_start_option = {};
    std::string_view resume_setting = {};
    /// A regex for a `name=value` with which it continues in the folder that it loads from.
    std::string_view resumes_in_place = {};
    // NOLINTEND(readability-redundant-member-init)
};

/// A program that listens on a fixed port unless it is told otherwise.
struct DefaultPort {
    /// A regex for its name and the words that follow.
    std::string_view command;
    std::string_view option;
    /// A regex for the words with which it chooses a port by other means.
    std::string_view opt_out_regex;
    /// Other programs connect to the port, so the job must name it for them too.
    bool has_clients = false;
};

/// Returns the trainer that has this command line or source code, or null.
const Trainer* find_trainer(std::string_view command, std::string_view source);

bool is_trainer_executable(std::string_view name);

/// Returns the entry for a launcher or a server that has this command line, or null.
const DefaultPort* find_default_port(std::string_view command);

} // namespace ztune
