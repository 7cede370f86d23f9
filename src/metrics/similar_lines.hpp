#pragma once

#include "metrics/literal_finder.hpp"

namespace ztune {

/// Keeps the few lines that most resemble a pattern, to quote when nothing matched. Later lines win
/// ties. After the first MiB of a log, it only tries a limited number of lines that contain the
/// longest word missing from the best line so far.
class SimilarLines {
public:
    /// `words` are the pattern's words in lower case. They must outlive this object.
    explicit SimilarLines(const Strings& words) : words_(&words) {}

    /// `lines` must consist of complete lines.
    void feed(std::string_view lines);
    /// Returns the most similar lines first. No two of them differ only in their numbers.
    [[nodiscard]] Strings lines() const;

private:
    struct Candidate {
        std::string line;
        std::string shape;
        std::size_t score = 0;
    };

    void score_line(std::string_view line);
    [[nodiscard]] LiteralFinder missing_word() const;

    const Strings* words_;
    std::vector<Candidate> best_;
    std::size_t head_bytes_ = 0;
    std::size_t later_lines_ = 0;
};

} // namespace ztune
