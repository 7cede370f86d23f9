#include "util/diff.hpp"

#include <span>

namespace ztune {
namespace {

/// If the table would be larger than this, every line from the first change to the last counts as
/// changed.
constexpr std::size_t max_lcs_cells = std::size_t{16} << 20U;

struct DiffLine {
    char mark = ' ';
    std::string text;
};

using LineRange = std::span<const std::string>;

void append_diff_lines(char mark, LineRange lines, std::vector<DiffLine>& out) {
    for (const std::string& line : lines) {
        out.push_back({mark, line});
    }
}

/// Compares the lines by their longest common subsequence. The dtl library could do this, but its
/// packaged release, 1.20, does not compile with clang 19.
void diff_by_lcs(LineRange a, LineRange b, std::vector<DiffLine>& out) {
    const std::size_t width = b.size() + 1;
    std::size_t i = 0;
    std::size_t j = 0;
    if ((a.size() + 1) * width <= max_lcs_cells) {
        std::vector<std::uint16_t> table((a.size() + 1) * width);
        const auto common = [&](std::size_t x, std::size_t y) -> std::uint16_t& {
            return table[(x * width) + y];
        };
        for (std::size_t x = a.size(); x-- > 0;) {
            for (std::size_t y = b.size(); y-- > 0;) {
                common(x, y) = a[x] == b[y] ? static_cast<std::uint16_t>(common(x + 1, y + 1) + 1)
                                            : std::max(common(x + 1, y), common(x, y + 1));
            }
        }
        while (i < a.size() && j < b.size()) {
            if (a[i] == b[j]) {
                out.push_back({' ', a[i++]});
                ++j;
            } else if (common(i + 1, j) >= common(i, j + 1)) {
                out.push_back({'-', a[i++]});
            } else {
                out.push_back({'+', b[j++]});
            }
        }
    }
    append_diff_lines('-', a.subspan(i), out);
    append_diff_lines('+', b.subspan(j), out);
}

std::vector<DiffLine> diff_lines(LineRange a, LineRange b) {
    const auto head = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
    std::size_t tail = 0;
    while (head + tail < std::min(a.size(), b.size()) &&
           a[a.size() - 1 - tail] == b[b.size() - 1 - tail]) {
        ++tail;
    }
    std::vector<DiffLine> lines;
    append_diff_lines(' ', a.first(head), lines);
    diff_by_lcs(a.subspan(head, a.size() - head - tail), b.subspan(head, b.size() - head - tail),
                lines);
    append_diff_lines(' ', a.last(tail), lines);
    return lines;
}

/// Returns a line's nesting depth. A list item counts as deeper than a key with the same
/// indentation.
std::size_t indent_depth(std::string_view line) {
    const std::size_t indent = std::min(line.find_first_not_of(' '), line.size());
    return (2 * indent) + (line.substr(indent).starts_with("- ") ? 1 : 0);
}

} // namespace

Strings context_diff(std::string_view before, std::string_view after) {
    const Strings a = split(before, "\n");
    const Strings b = split(after, "\n");
    const std::vector<DiffLine> lines = diff_lines(a, b);
    Strings shown;
    // The loop runs backwards. This is the smallest depth seen since the last changed line.
    std::size_t depth = 0;
    for (std::size_t i = lines.size(); i-- > 0;) {
        const DiffLine& line = lines[i];
        const std::size_t line_depth = indent_depth(line.text);
        const bool is_option_of_next = i + 1 < lines.size() && lines[i + 1].mark != ' ' &&
                                       trim(line.text).starts_with("- -") &&
                                       !contains(line.text, "=");
        if (line.mark != ' ' || line_depth < depth || is_option_of_next) {
            shown.push_back(std::string{line.mark, ' '} + line.text);
            depth = line_depth;
        }
    }
    std::ranges::reverse(shown);
    return shown;
}

} // namespace ztune
