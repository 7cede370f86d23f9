#pragma once

#include "core/value.hpp"
#include "patch/shell/trace.hpp"

/// Formats values for the argument parser that will read them.
namespace ztune {

/// The parsers that may read a command's arguments.
struct ArgParsers {
    bool argparse = false;
    /// Whether `key=value` arguments follow Hydra's override grammar.
    bool hydra = false;
};

/// `workdir` is the local folder in which to look for the program's file, or empty.
ArgParsers detect_parsers(const shell::Invocation& command, const std::string& workdir);

/// Rewrites `-1e-05`, which argparse mistakes for an option, as `-0.00001`. Keeps any other text.
std::string without_negative_exponent(const std::string& text);

/// Whether argparse reads this word as an option, as it does with `-O3` and `-inf`.
bool looks_like_option(std::string_view word);

/// Whether the word is an option without `=value`, so that the next word may be its value.
bool is_bare_option(std::string_view word);

/// Whether a word such as `-O3` is the value of the option `before` it, and so must be attached to
/// it with `=`. A word with two dashes counts as an option of its own.
bool is_dashed_value(const std::string& word, std::string_view before);

/// Returns one word for a scalar, or one word for each item of a list.
Strings option_words(const Value& value);

/// Returns where the value starts in a `key=value` word. Returns nothing if the word is itself the
/// value of the option `before` it.
std::optional<std::size_t> override_value_offset(std::string_view word, std::string_view before);

/// Whether Hydra reads the text as one value: a word, quoted text, a list or a map.
bool is_hydra_value(std::string_view text);

/// Returns the text unchanged if Hydra accepts it as it is, and otherwise quotes it.
std::string format_hydra_value(std::string_view text);

/// Formats an item of a Hydra list. The item may be a list too.
std::string format_hydra_item(const Value& item);

} // namespace ztune
