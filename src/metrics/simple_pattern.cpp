#include "metrics/simple_pattern.hpp"

#include "metrics/capture.hpp"
#include "util/strings.hpp"

namespace ztune {
namespace {

std::string unescape_regex(std::string_view text) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        at += text[at] == '\\' ? 1U : 0U;
        plain += text[at];
    }
    return plain;
}

/// `lines` ends with `\n` and `plain` contains none, so this never reads past the end.
bool has_literal_at(std::string_view lines, std::size_t at, std::string_view plain) {
    return std::ranges::all_of(plain, [&](char c) { return lines[at++] == c; });
}

} // namespace

ByteSet class_bytes(std::string_view one_character) {
    Regex regex{std::string(one_character)};
    ByteSet bytes;
    for (int code = 0; code < 256; ++code) {
        const std::string text(1, static_cast<char>(code));
        if (code >= 0x80 || regex.search(text)) {
            bytes.add(text[0]);
        }
    }
    return bytes;
}

std::optional<SimplePattern> SimplePattern::parse(const std::string& regex) {
    static Regex shape(R"(\A(\^|\\b(?=\w))?)"                                 // the start
                       R"(((?:[^\\^$.|?*+()\[{\n]|\\[^A-Za-z0-9\n])++))"      // the prefix
                       R"((?:\\s([*+]))?)"                                    // the gap
                       R"((?:\{number\}|\((\\[dS]|\[[^\[\]]+(?<!\\)\])\+\)))" // the number
                       R"(((?2)?)\z)");                                       // the suffix
    if (!shape.search(regex)) {
        return std::nullopt;
    }
    const auto part = [&](std::size_t group) {
        return shape.group(group).value_or(Span{}).slice(regex);
    };
    SimplePattern simple;
    simple.starts_line_ = part(1) == "^";
    simple.starts_word_ = part(1) == "\\b";
    simple.prefix_ = unescape_regex(part(2));
    if (!part(3).empty()) {
        simple.min_spaces_ = part(3) == "+" ? 1 : 0;
    }
    if (!part(4).empty()) {
        simple.class_bytes_ = class_bytes(part(4));
    }
    simple.suffix_ = unescape_regex(part(5));
    return simple;
}

bool SimplePattern::may_start(std::string_view lines, std::size_t at) const {
    const char before = at == 0 ? '\n' : lines[at - 1];
    return starts_line_ ? before == '\n' : !starts_word_ || !is_name_char(before);
}

SimplePattern::Match SimplePattern::match(std::string_view lines, std::size_t at) const {
    if (!may_start(lines, at) || !has_literal_at(lines, at, prefix_)) {
        return {};
    }
    const std::size_t gap = at + prefix_.size();
    std::size_t begin = gap;
    while (min_spaces_ && (lines[begin] == ' ' || lines[begin] == '\t')) {
        ++begin;
    }
    const auto [number, length] = parse_isolated_number(lines, begin);
    const Span group{begin, begin + length};
    if (length == 0 || begin - gap < min_spaces_.value_or(0) ||
        !has_literal_at(lines, group.end, suffix_)) {
        return {};
    }
    if (class_bytes_) {
        const auto in_class = [&bytes = *class_bytes_](char c) { return bytes.has(c); };
        if (in_class(lines[group.end]) || !std::ranges::all_of(group.slice(lines), in_class)) {
            return {};
        }
    }
    return {number, group, group.end + suffix_.size()};
}

} // namespace ztune
