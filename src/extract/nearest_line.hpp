#pragma once

#include "extract/finder.hpp"

namespace ztune {

/// Keeps the line that is most like a pattern, and of equal ones the last. Past a log's first MiB
/// it tries only lines with the longest word that the best so far lacks, and not all of those.
class NearestLine {
public:
    /// `words` are the pattern's, in lower case, and must outlive this.
    explicit NearestLine(const Strings& words) : words_(&words) {}

    /// Takes the log's next whole lines.
    void consider(std::string_view lines);
    /// May be empty.
    [[nodiscard]] const std::string& line() const { return line_; }

private:
    void consider_one(std::string_view line);
    [[nodiscard]] Finder missing_word() const;

    const Strings* words_;
    std::string line_;
    std::size_t score_ = 0;
    std::size_t first_bytes_ = 0;
    std::size_t later_lines_ = 0;
};

} // namespace ztune
