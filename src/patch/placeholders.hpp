#pragma once

#include "core/expression.hpp"
#include "patch/slot.hpp"

namespace ztune {

/// Fills a job's templates in two steps. Each is first replaced by a placeholder that reads as
/// part of a word, so that scripts can be parsed to learn how it must be quoted where it stands.
class Placeholders {
public:
    /// The document with a placeholder for each template in its texts.
    Json insert(const Json& document, const Scope& scope);

    /// Fills those in a slot, each quoted for its place. Throws `Error` where a value cannot
    /// reach the program as one word.
    void fill(Slot& slot) const;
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
    void drop_nulls(Slot& slot) const;

    std::vector<Value> values_;
};

} // namespace ztune
