#pragma once

#include "util/json.hpp"
#include "util/non_copyable.hpp"

#include <memory>

namespace ztune {

/// Collects the values of secrets and hides them in text. It is thread-safe.
class Masker : NonCopyable {
public:
    Masker();
    ~Masker();

    /// Adds the value if its name marks it as a secret, and any secrets inside the value.
    void add_setting(std::string_view name, std::string_view value);
    /// Calls `add_setting` for each member, variable and option of a job, a spec or a config.
    void add_job(const Json& job);
    /// Adds the secrets in a program's source code, where `password=password` is not a secret.
    void add_source(std::string_view text);
    /// Leaves a weak password visible if it is also a word of `text`, such as a study's name.
    /// Hiding that word would spoil paths, and would reveal what the password is.
    void keep_visible(std::string_view text);

    /// Returns short hashes, by which another process can recognise the secrets.
    [[nodiscard]] Json hashes() const;
    void add_hashes(const Json& hashes);

    /// Returns valid UTF-8 with `***` in place of each known secret, even a truncated one, and of
    /// each match of `secrets_in_text`.
    [[nodiscard]] std::string mask(std::string_view text) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Returns the masker for messages, excerpts and reports. It starts with the environment's secrets.
Masker& masker();

/// Returns `text` as one masked and `printable` line.
std::string safe_for_display(std::string_view text);

} // namespace ztune
