#include "util/yaml_tidy.hpp"

#include "util/strings.hpp"

namespace ztune {
namespace {

constexpr std::size_t npos = std::string_view::npos;

std::vector<std::string_view> split_keeping_newlines(std::string_view text) {
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
        text.remove_prefix(lines.back().size());
    }
    return lines;
}

void drop_fence(std::vector<std::string_view>& lines) {
    const auto has_text = [](std::string_view line) { return !trim(line).empty(); };
    const auto first = std::ranges::find_if(lines, has_text);
    const auto last = std::ranges::find_if(lines.rbegin(), lines.rend(), has_text);
    if (first != lines.end() && first->starts_with("```") && trim(*last) == "```") {
        *first = "\n";
        *last = "";
    }
}

/// Returns the file's indentation step, or `npos` if no line is indented with spaces.
std::size_t detect_indent_step(const std::vector<std::string_view>& lines) {
    std::size_t step = npos;
    for (const std::string_view line : lines) {
        const std::size_t spaces = line.find_first_not_of(' ');
        if (spaces > 0 && spaces != npos && !is_any(line[spaces], "\t\n#")) {
            step = std::min(step, spaces);
        }
    }
    return step;
}

/// Removes up to `limit` columns of indentation from the line, and returns how many it removed.
std::size_t consume_indent(std::string_view& line, std::size_t step, std::size_t limit) {
    std::size_t columns = 0;
    while (columns < limit &&
           (line.starts_with(' ') || line.starts_with('\t') || line.starts_with(no_break_space))) {
        columns += line[0] == '\t' ? step : 1;
        line.remove_prefix(line.starts_with(no_break_space) ? no_break_space.size() : 1);
    }
    return columns;
}

/// Replaces no-break spaces with ordinary ones after the line's dashes and after its key.
std::string replace_nbsp_gaps(std::string_view line) {
    std::string tidied;
    for (bool in_key = true; in_key;) {
        const std::size_t end = std::min(line.find_first_of(" \n#'\"{[\xC2"), line.size());
        const std::string_view word = line.substr(0, end);
        tidied += word;
        line.remove_prefix(end);
        in_key = word == "-";
        while ((in_key || word.ends_with(':')) &&
               (line.starts_with(no_break_space) || line.starts_with(' '))) {
            line.remove_prefix(line[0] == ' ' ? 1 : no_break_space.size());
            tidied += ' ';
        }
    }
    return tidied.append(line);
}

/// Returns whether the line ends with `|` or `>`, optionally followed by indicators and a comment.
bool opens_block(std::string_view line) {
    line = trim(line.substr(0, line.find(" #")));
    const std::string_view last = line.substr(line.find_last_of(" \t") + 1);
    return !line.starts_with('#') && !last.empty() && is_any(last[0], "|>") &&
           last.find_first_not_of("+-123456789", 1) == npos;
}

bool is_content(std::string_view line) {
    return !trim(line).empty() && !trim(line).starts_with('#');
}

bool opens_map(std::string_view line) {
    return trim(line.substr(0, line.find(" #"))).ends_with(':');
}

/// Infers the indentation of a line from the lines before and after it, because the width of a tab
/// is unknown in a file that also uses spaces. Returns `npos` if the indentation is ambiguous.
std::size_t infer_indent(std::string_view before, std::string_view line, std::string_view after,
                         std::size_t step) {
    const std::size_t key = before.find_first_not_of(" -");
    const std::size_t next = after.find_first_not_of(' ');
    const bool sibling_follows = next != npos && after[next] != '\t' && !opens_map(line) &&
                                 !opens_block(line) &&
                                 line.starts_with('-') == (after[next] == '-');
    if (opens_map(before)) {
        return sibling_follows && next > key ? next : key + step;
    }
    // If the previous key is indented by one step, an indented key can only be its sibling.
    const bool has_one_indentation = key == step && !line.starts_with('-') && !opens_block(before);
    return has_one_indentation || (sibling_follows && next == key) ? key : npos;
}

} // namespace

std::string tidy_yaml(std::string_view text) {
    std::vector<std::string_view> lines = split_keeping_newlines(text);
    drop_fence(lines);
    const std::size_t detected_step = detect_indent_step(lines);
    const std::size_t step = detected_step <= 8 ? detected_step : 2;
    std::string before;
    std::string tidied;
    // These are the indentations of the line that opened a block scalar and of the block's first
    // line.
    std::size_t opener = npos;
    std::size_t block = npos;
    for (auto original = lines.begin(); original != lines.end(); ++original) {
        std::string_view line = *original;
        if (trim(line).empty()) {
            tidied += opener != npos ? line : "\n";
            continue;
        }
        std::size_t indent = consume_indent(line, step, block);
        if (opener != npos && indent > opener && (block == npos || indent >= block)) {
            block = std::min(block, indent);
            tidied.append(indent, ' ').append(line);
            continue;
        }
        indent += consume_indent(line, step, npos);
        const std::string rest = replace_nbsp_gaps(line);
        if (detected_step != npos && is_content(rest) &&
            contains(original->substr(0, original->size() - line.size()), "\t")) {
            const auto after = std::find_if(original + 1, lines.end(), is_content);
            indent = infer_indent(before, rest, after != lines.end() ? *after : "", step);
        }
        opener = opens_block(rest) ? indent : npos;
        block = npos;
        // An ambiguous line keeps a tab, so that the parser rejects it.
        const std::string tidy = (indent == npos ? "\t" : std::string(indent, ' ')) + rest;
        before = is_content(tidy) ? tidy : before;
        tidied += tidy;
    }
    return tidied;
}

} // namespace ztune
