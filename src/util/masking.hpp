#pragma once

#include "util/json.hpp"
#include "util/non_copyable.hpp"

#include <memory>

namespace ztune {

/// Knows the values of secrets, and hides them in text. Any thread may use it.
class Masker : NonCopyable {
public:
    Masker();
    ~Masker();

    /// Learns the value if its name makes it a secret, and any secret that the value sets.
    void add_setting(std::string_view name, std::string_view value);
    /// Does that for each member, variable and option of a job, a spec or a config.
    void add_job(const Json& job);
    /// Learns from a program's source, in which `password=password` is no secret.
    void add_source(std::string_view text);
    /// Does not hide a weak password that is also a word of this text, such as a study's name.
    /// Hiding it there would spoil paths, and would tell the reader what the password is.
    void keep_visible(std::string_view text);

    /// Returns short hashes, by which another process can recognise the secrets.
    [[nodiscard]] Json hashes() const;
    void add_hashes(const Json& hashes);

    /// Returns valid UTF-8 with `***` for each known secret, for one that was cut off, and for
    /// what `secrets_in_text` finds.
    [[nodiscard]] std::string mask(std::string_view text) const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// The one that messages, excerpts and reports use. It starts with this process's environment.
Masker& masker();

/// One line that is fit to show: it is masked and `printable`.
std::string safe_for_display(std::string_view text);

} // namespace ztune
