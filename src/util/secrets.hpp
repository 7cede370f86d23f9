#pragma once

#include "util/regex.hpp"

#include <vector>

// These thread-safe functions recognise secrets by their names and by their shapes.

namespace ztune {

/// The text that is shown in place of a secret.
constexpr std::string_view secret_mask = "***";

/// Returns whether an option, variable or key with this name and value may be a secret. It returns
/// true when unsure, so use it where a false positive costs little.
bool may_be_secret(std::string_view name, std::string_view value);

/// A stricter `may_be_secret`, for a caller that will hide the value wherever it appears. It
/// returns false for settings such as `SORT_KEY=loss`.
bool is_likely_secret(std::string_view name, std::string_view value);

/// Returns whether `text` has a run of characters that is unlikely to be a word or a number.
bool looks_random(std::string_view text);

/// Returns whether `text` contains a well-known kind of token, a URL with a password, or similar.
bool has_secret_shape(std::string_view text);

struct SecretMatch {
    Span span;
    /// The option or variable that is set to the secret, or empty if the secret was found by shape.
    std::string name;
};

// The next two functions take valid UTF-8, and return sorted matches that do not overlap.

/// Finds secrets by shape, and the values of options and assignments that pass `may_be_secret`.
std::vector<SecretMatch> secrets_in_script(std::string_view script);

/// Finds secrets in a log, a message or a config file, where `--token is missing` is only prose.
std::vector<SecretMatch> secrets_in_text(std::string_view text);

} // namespace ztune
