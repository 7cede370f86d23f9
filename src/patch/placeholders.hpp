#pragma once

#include "core/expression.hpp"
#include "patch/job_format.hpp"
#include "patch/shell/editor.hpp"
#include "patch/shell/trace.hpp"

namespace ztune {

/// Fills a job's templates in two steps. First, each template is replaced by a placeholder that the
/// shell parser reads as part of a word. Parsing then shows how each value must be quoted.
class Placeholders {
public:
    /// `workdir` is passed to `detect_parsers`.
    explicit Placeholders(std::string workdir = "") : workdir_(std::move(workdir)) {}

    /// Returns the document with a placeholder for each template in its strings.
    Json insert(const Json& document, const Scope& scope);

    /// Returns the name and value of each variable that has a template, in the process's
    /// environment or in an `export` of its script.
    [[nodiscard]] std::vector<std::pair<std::string, std::string>>
    templated_env(const ProcessSpec& process) const;

    /// Fills the placeholders in a process, quoting each value as needed. Throws `Error` if a value
    /// cannot reach the program as one word.
    void fill(ProcessSpec& process);
    /// Fills the remaining placeholders. A string that is just one placeholder takes the value's
    /// type, and a string that contains a null is removed.
    void fill(Json& document) const;

    /// Whether `text` is a string with a placeholder for null, which makes the entire string null.
    [[nodiscard]] bool is_null(const Json& text) const;

private:
    struct Match {
        std::size_t begin = 0;
        std::size_t end = 0;
        std::size_t index = 0;
    };

    /// Returns the first placeholder at or after `from`.
    [[nodiscard]] std::optional<Match> find(std::string_view text, std::size_t from = 0) const;
    [[nodiscard]] bool has_null(std::string_view text) const;
    void drop_nulls(ProcessSpec& process) const;
    [[nodiscard]] std::string substitute(std::string_view text) const;

    /// Reformats the values that the program's argument parser would misread.
    void format_args(ProcessSpec& process);
    void format_arg(const shell::Invocation& command, std::size_t at, shell::Editor& editor);
    void format_override(const shell::Field& field, std::size_t offset, shell::Editor& editor);

    std::string workdir_;
    std::vector<Value> values_;
    /// The indices of values that are literals in their expression, as in `'-v' if x else null`.
    std::set<std::size_t> literals_;
};

} // namespace ztune
