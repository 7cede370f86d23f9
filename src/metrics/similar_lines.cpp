#include "metrics/similar_lines.hpp"

#include "metrics/lines.hpp"

namespace ztune {
namespace {

constexpr std::size_t max_similar_lines = 3;
constexpr std::size_t max_compared_length = 256;
constexpr std::size_t max_head_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_later_lines = 10'000;

} // namespace

void SimilarLines::feed(std::string_view lines) {
    std::size_t at = 0;
    while (at < lines.size() && head_bytes_ < max_head_bytes) {
        const std::size_t end = line_end(lines, at);
        score_line(Span{at, end}.slice(lines));
        head_bytes_ += end + 1 - at;
        at = end + 1;
    }
    while (at < lines.size() && later_lines_ < max_later_lines) {
        const std::size_t word = missing_word().find(lines, at);
        if (word == lines.size()) {
            break;
        }
        const std::size_t end = line_end(lines, word);
        score_line(Span{line_start(lines, word), end}.slice(lines));
        ++later_lines_;
        at = end + 1;
    }
}

void SimilarLines::score_line(std::string_view line) {
    line = line.substr(0, character_start(line, std::min(max_compared_length, line.size())));
    const std::string lowered = lower(line);
    std::size_t score = std::ranges::any_of(line, is_digit) ? 1 : 0;
    for (const std::string& word : *words_) {
        score += contains(lowered, word) ? 2 * word.size() : 0;
    }
    if (score < (best_.size() < max_similar_lines ? 0 : best_.back().score) || trim(line).empty()) {
        return;
    }
    Candidate candidate{std::string(trim(line)), lowered, score};
    std::erase_if(candidate.shape, [](char c) { return !is_letter(c); });
    const auto same_shape = std::ranges::find(best_, candidate.shape, &Candidate::shape);
    if (same_shape != best_.end() && same_shape->score > score) {
        return;
    }
    if (same_shape != best_.end()) {
        best_.erase(same_shape);
    }
    best_.insert(
        std::ranges::find_if(best_, [&](const Candidate& other) { return other.score <= score; }),
        std::move(candidate));
    best_.resize(std::min(best_.size(), max_similar_lines));
}

Strings SimilarLines::lines() const {
    Strings lines;
    for (const Candidate& other : best_) {
        if (lines.empty() || other.score > 0) {
            lines.push_back(other.line);
        }
    }
    return lines;
}

LiteralFinder SimilarLines::missing_word() const {
    const std::string lowered = best_.empty() ? "" : lower(best_[0].line);
    Strings longest;
    for (const std::string& word : *words_) {
        if (!contains(lowered, word) && (longest.empty() || word.size() > longest[0].size())) {
            longest = {word};
        }
    }
    return LiteralFinder(longest);
}

} // namespace ztune
