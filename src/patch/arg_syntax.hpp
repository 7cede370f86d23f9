#pragma once

#include "core/value.hpp"
#include "patch/shell/trace.hpp"

/// How a value must be written for the argument parser that reads it.
namespace ztune {

/// The parsers that may read a command's arguments.
struct ArgParsers {
    bool argparse = false;
    /// Whether its `key=value` words follow Hydra's override grammar.
    bool hydra = false;
};

/// `workdir` is where the program's file may be found on this machine, or empty.
ArgParsers detect_parsers(const shell::Invocation& command, const std::string& workdir);

/// `-1e-05` as `-0.00001`, since argparse takes the former for an option. Any other text is kept.
std::string without_negative_exponent(const std::string& text);

/// Whether argparse takes this word for an option, as it does with `-O3` and `-inf`.
bool looks_like_option(std::string_view word);

/// Whether the word is an option without `=value`, so that the next word may be its value.
bool is_bare_option(std::string_view word);

/// Whether a word such as `-O3` is the value of the option `before` it, and so must be attached to
/// it with `=`. A word with two dashes counts as an option of its own.
bool is_dashed_value(const std::string& word, std::string_view before);

/// The words for a value: one for a scalar, and one for each item of a list.
Strings option_words(const Value& value);

/// Where the value starts in a word of the form `key=value`, unless the word is itself the value of
/// the option `before` it.
std::optional<std::size_t> override_value_offset(std::string_view word, std::string_view before);

/// Whether Hydra reads the text as one value: a word, quoted text, a list or a map.
bool is_hydra_value(std::string_view text);

/// The text itself if it is written in Hydra's syntax, and otherwise in quotes.
std::string format_hydra_value(std::string_view text);

/// The same for an item of a list.
std::string format_hydra_item(const Value& item);

} // namespace ztune
