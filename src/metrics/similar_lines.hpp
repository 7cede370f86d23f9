#pragma once

#include "metrics/literal_finder.hpp"

namespace ztune {

/// Keeps the few lines that are most like a pattern, and of equal ones the last. Past a log's first
/// MiB it tries only lines with the longest word that the best so far lacks, and not all of those.
class SimilarLines {
public:
    /// `words` are the pattern's, in lower case, and must outlive this.
    explicit SimilarLines(const Strings& words) : words_(&words) {}

    /// Takes the log's next whole lines.
    void feed(std::string_view lines);
    /// The nearest first. No two differ only in their numbers.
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
