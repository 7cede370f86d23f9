#pragma once

#include "util/json.hpp"

#include <map>

namespace ztune {

/// Returns whether an option or a variable holds a credential, judging by its name and value.
bool is_secret(std::string_view name, std::string_view value);

/// These functions replace each credential with `***`, so that the result is safe to show.
std::string mask_script(std::string_view text);
Json mask_job(Json job);

/// Replaces the credentials in a local command with references to environment variables.
class SecretExtractor {
public:
    using Environment = std::map<std::string, std::string>;

    /// If a variable in `environment` already holds a credential, that variable is reused.
    explicit SecretExtractor(Environment environment) : environment_(std::move(environment)) {}

    /// Returns `${NAME:?}`, which makes a trial fail at once if the variable is not set.
    std::string expansion_for(std::string_view name, const std::string& value);
    /// Quotes each word for the shell, and replaces the credentials.
    Strings quote_words(const Strings& words);
    /// Throws `Error` if a credential is at a position where the shell does not expand variables.
    std::string replace_secrets(const std::string& script);

    /// Returns a warning that lists the variables that replaced credentials, if there are any.
    [[nodiscard]] Strings warnings() const;

private:
    Environment environment_;
    Environment used_;
};

} // namespace ztune
