#pragma once

#include "util/regex.hpp"

#include <vector>

// Recognises secrets by their names and by their shapes. Any thread may call these functions.

namespace ztune {

/// What is shown in place of a secret.
constexpr std::string_view secret_mask = "***";

/// Whether an option, a variable or a key of this name may hold a secret with this value. It says
/// yes in doubt, which suits a caller that loses little by being wrong.
bool may_be_secret(std::string_view name, std::string_view value);

/// The same for a caller that will hide the value wherever it appears. It says no to values such as
/// that of `SORT_KEY=loss`.
bool is_likely_secret(std::string_view name, std::string_view value);

/// Whether a text has a stretch that people would hardly write as a word or a number.
bool looks_random(std::string_view text);

/// Whether a text holds a token of a well-known issuer, a URL with a password, or the like.
bool has_secret_shape(std::string_view text);

struct SecretMatch {
    Span span;
    /// The option or variable that is set to it, or empty if its shape gave it away.
    std::string name;
};

// Both take valid UTF-8, and return places in order, with none inside another.

/// Finds the values of options and assignments for which `may_be_secret` holds, and the shapes.
std::vector<SecretMatch> secrets_in_script(std::string_view script);

/// Finds secrets in a log, a message or a config file, where `--token is missing` is only prose.
std::vector<SecretMatch> secrets_in_text(std::string_view text);

} // namespace ztune
