#pragma once

#include "core/expression.hpp"
#include "patch/job_format.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"

namespace ztune {

/// Fills a job's templates in two steps. Each is first replaced by a placeholder that reads as
/// part of a word, so that scripts can be parsed to learn how it must be quoted where it stands.
class Placeholders {
public:
    /// `workdir` is as for `readers_of`.
    explicit Placeholders(std::string workdir = "") : workdir_(std::move(workdir)) {}

    /// The document with a placeholder for each template in its texts.
    Json insert(const Json& document, const Scope& scope);

    /// The variables to which the slot's environment, or an export in its script, gives a value
    /// with a template in it, each with that value.
    [[nodiscard]] std::vector<std::pair<std::string, std::string>>
    templated_env(const ProcessSpec& process) const;

    /// Fills those in a slot, each quoted for its place. Throws `Error` where a value cannot
    /// reach the program as one word.
    void fill(ProcessSpec& process);
    /// Fills the rest. One that is a whole text keeps its type, and null removes the text.
    void fill(Json& document) const;

    /// Whether it is a text with a placeholder for null, which makes all of it null.
    [[nodiscard]] bool is_null(const Json& text) const;

private:
    struct Match {
        std::size_t begin = 0;
        std::size_t end = 0;
        std::size_t index = 0;
    };

    /// The first placeholder at or after `from`.
    [[nodiscard]] std::optional<Match> find(std::string_view text, std::size_t from = 0) const;
    [[nodiscard]] bool has_null(std::string_view text) const;
    void drop_nulls(ProcessSpec& process) const;
    [[nodiscard]] std::string substitute(std::string_view text) const;

    /// Writes the values that a program would not accept as they are in a way that it does.
    void format_args(ProcessSpec& process);
    void format_arg(const shell::Invocation& command, std::size_t at, shell::Editor& editor);
    void format_override(const shell::Field& field, std::size_t offset, shell::Editor& editor);

    std::string workdir_;
    std::vector<Value> values_;
    /// The indices of the values that their own expression writes out, as in `'-v' if x else null`.
    std::set<std::size_t> literals_;
};

} // namespace ztune
