#pragma once

#include <cstdint>
#include <string_view>

/// What ztune knows about particular training programs. Lists of names are separated by spaces.
namespace ztune {

/// An output folder that a trainer uses even if its job names none.
struct DefaultOutput {
    /// The settings that name the folder. ztune adds the first one if the job has none.
    std::string_view settings;
    /// The default path, where `${key}` stands for the value of another setting. Empty if the path
    /// comes only from a config file of the job or the trainer.
    std::string_view path;
};

struct Trainer {
    /// How a command-line argument overrides a key of the trainer's config file.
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
    /// Settings with misleading names: paths that are written, and paths that need no isolation.
    std::string_view output_settings = {};
    std::string_view input_settings = {};
    /// Settings that make the trainer publish its results whenever they have a value.
    std::string_view publish_settings = {};
    /// An option that lets the trainer start in an empty folder, and the setting that requires it.
    std::string_view fresh_start_option = {};
    std::string_view resume_setting = {};
    /// A regex for a `name=value` that makes the trainer write to the folder that it resumes from.
    std::string_view resumes_in_place = {};
    // NOLINTEND(readability-redundant-member-init)
};

/// A program that listens on a fixed port by default.
struct DefaultPort {
    /// A regex for its name and the words that follow.
    std::string_view command;
    std::string_view option;
    /// A regex for the options that choose a port in some other way.
    std::string_view opt_out_regex;
    /// Whether other programs connect to the port, so that the job must give it to them too.
    bool has_clients = false;
};

/// Returns the trainer that has this command line or source code, or null.
const Trainer* find_trainer(std::string_view command, std::string_view source);

bool is_trainer_executable(std::string_view name);

/// Returns the entry for a launcher or a server that has this command line, or null.
const DefaultPort* find_default_port(std::string_view command);

} // namespace ztune
