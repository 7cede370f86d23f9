#pragma once

#include "util/json.hpp"

#include <map>

namespace ztune {

/// Whether an option or a variable holds a credential, going by its name or by its value's shape.
bool is_secret(std::string_view name, std::string_view value);

/// With `***` for each credential, to be shown.
std::string mask_script(std::string_view text);
Json mask_job(Json job);

/// Takes the credentials out of a local command, and has the shell read them from variables.
class SecretExtractor {
public:
    using Environment = std::map<std::string, std::string>;

    /// A variable that already holds a credential is used for it.
    explicit SecretExtractor(Environment environment) : environment_(std::move(environment)) {}

    /// `${NAME:?}`, which ends a trial at once where the variable is not set.
    std::string expansion_for(std::string_view name, const std::string& value);
    /// Each word in shell syntax.
    Strings quote_words(const Strings& words);
    /// Throws `Error` where a credential stands in a place that expands no variable.
    std::string replace_secrets(const std::string& script);

    /// What the user must know of the variables that now stand for them.
    [[nodiscard]] Strings warnings() const;

private:
    Environment environment_;
    Environment used_;
};

} // namespace ztune
