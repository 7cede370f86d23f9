#include "report/caveats.hpp"
#include "report/formats.hpp"
#include "report/shared_text.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

// The report must fit in a GitHub comment, which holds 65,536 characters. The report has at most
// ten lists and tables, and each gets this many bytes.
constexpr std::size_t max_list_bytes = 5900;
constexpr std::size_t max_cell_bytes = 200;
constexpr std::size_t max_line_bytes = 500;
constexpr std::size_t max_table_columns = 15;
constexpr std::size_t max_table_trials = 50;

/// Wraps text in a code span, the only place where GitHub creates no links, mentions or emoji.
std::string code_span(const std::string& text) {
    std::string fence = "`";
    while (contains(text, fence)) {
        fence += '`';
    }
    const bool padded = !trim(text).empty() && (is_any(text[0], "` ") || is_any(text.back(), "` "));
    return text.empty() ? "" : fmt::format("{0}{1}{2}{1}{0}", fence, padded ? " " : "", text);
}

std::string escape_as_code(const std::string& line) {
    return code_span(excerpt(line, max_line_bytes));
}

/// Returns whether the text is an ordinary word or number, with no meaning to Markdown or GitHub.
bool is_plain_word(const std::string& word) {
    const bool has_letter = std::ranges::any_of(word, is_letter);
    const auto is_harmless = [&](char c) {
        return is_letter(c) || is_digit(c) || is_any(c, "-+%('") || (c == '.' && !has_letter);
    };
    return (std::ranges::all_of(word, is_harmless) && !contains(lower(word), "gh-")) ||
           parse_decimal(word);
}

/// Escapes a sentence that ztune wrote, by putting each run of non-plain words in a code span.
std::string escape_prose(const std::string& sentence) {
    Strings parts;
    Strings span;
    const auto end_span = [&](const std::string& punctuation) {
        if (!span.empty()) {
            parts.push_back(code_span(join(std::exchange(span, {}), " ")) + punctuation);
        }
    };
    for (const std::string& word : split(excerpt(sentence, max_line_bytes), " ")) {
        const std::size_t end = word.find_last_not_of(".,:;)'") + 1;
        if (is_plain_word(word.substr(0, end))) {
            end_span("");
            parts.push_back(word);
        } else {
            span.push_back(word.substr(0, end));
            if (end < word.size()) {
                end_span(word.substr(end));
            }
        }
    }
    end_span("");
    return join(parts, " ");
}

/// Returns as many lines as fit, followed by a note of how many of the `count` lines are omitted.
std::string truncate_lines(const Strings& lines, std::size_t count) {
    std::string text;
    for (const std::string& line : lines) {
        if (text.size() + line.size() > max_list_bytes) {
            break;
        }
        text += line + "\n";
        --count;
    }
    return count > 0 ? text + fmt::format("\n... and {} more.\n", count) : text;
}

/// Returns a table. The first `trusted_columns` columns hold ztune's text and are not escaped. The
/// other cells hold the user's text and become code spans, as does any title that is not plain.
std::string markdown_table(const TextTable& table, std::size_t trusted_columns = 0,
                           std::size_t left_out = 0) {
    Strings lines;
    for (const Strings& row : table) {
        std::string line = "|";
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string cell = excerpt(row[i], max_cell_bytes);
            const bool is_trusted =
                lines.empty() ? escape_prose(cell) == cell : i < trusted_columns;
            line.append(" ")
                .append(is_trusted || cell == "-" ? cell : replace_all(code_span(cell), "|", "\\|"))
                .append(" |");
        }
        lines.push_back(std::move(line));
    }
    lines.insert(lines.begin() + 1, "|" + join(Strings(table[0].size(), " --- |"), ""));
    return truncate_lines(lines, lines.size() + left_out);
}

std::string details_block(const std::string& title, const std::string& body) {
    return body.empty()
               ? ""
               : fmt::format("<details><summary>{}</summary>\n\n{}\n</details>\n", title, body);
}

std::string markdown_paragraph(Strings sentences) {
    std::erase(sentences, "");
    std::ranges::transform(sentences, sentences.begin(), escape_prose);
    return sentences.empty() ? "" : join(sentences, " ") + "\n";
}

std::string expectation_list(const Expectations& expectations) {
    Strings lines;
    for (const Expectation& one : expectations) {
        lines.push_back(
            fmt::format("- {}: {}{}", one.met ? "Met" : "**Not met**", escape_as_code(one.text),
                        one.values.empty() ? "" : " (" + escape_prose(one.values) + ")"));
    }
    return truncate_lines(lines, lines.size());
}

std::string bullet_list(Strings lines, std::string (*escape)(const std::string&)) {
    for (std::string& line : lines) {
        line = "- " + escape(line);
    }
    return truncate_lines(lines, lines.size());
}

std::string titled_block(const std::string& title, const std::string& body) {
    return body.empty() ? "" : fmt::format("**{}**\n\n{}", title, body);
}

/// Returns the table of trials, best first. Trials that cannot win come last, in trial order.
std::string top_trials_table(const StudySummary& summary) {
    std::vector<std::pair<double, std::size_t>> order;
    for (const Trial& trial : summary.trials) {
        const double loss = trial.run().value && summary.disqualification(trial).empty()
                                ? summary.spec.ranking().loss(trial.run())
                                : HUGE_VAL;
        order.emplace_back(summary.best == order.size() ? -HUGE_VAL : loss, order.size());
    }
    std::ranges::sort(order);
    order.resize(std::min(order.size(), max_table_trials));
    const TextTable all = trial_table(summary);
    TextTable table{all[0]};
    for (const auto& [loss, index] : order) {
        table.push_back(all[index + 1]);
    }
    const std::size_t columns = std::min(all[0].size(), max_table_columns);
    for (Strings& row : table) {
        row.resize(columns);
    }
    return markdown_table(table, 3, all.size() - table.size()) +
           (columns < all[0].size()
                ? fmt::format("\n{} more columns are in the CSV report.\n", all[0].size() - columns)
                : "");
}

} // namespace

std::string write_markdown(const StudySummary& summary, const Expectations& expectations) {
    const Insights insights = compute_insights(summary);
    const TextTable importances = importance_table(insights);
    Strings parts{
        "### ztune: " + code_span(excerpt(summary.study, max_cell_bytes)) + "\n",
        "**" + escape_prose(best_result_line(summary)) + "**\n",
        markdown_paragraph({gain_line(summary), gain_caveat_line(summary)}),
        summary.best ? markdown_table(best_params_table(summary)) : "",
        summary.best && !summary.spec.metrics.empty() ? markdown_table(metric_table(summary)) : "",
        titled_block("Outputs of the best trial",
                     bullet_list(best_outputs(summary), escape_as_code)),
        expectation_list(expectations),
        titled_block("Caveats", bullet_list(other_caveat_lines(summary, insights), escape_prose)),
        summary.confirmed ? markdown_table(finalist_table(summary), 2) : "",
        importances.size() > 1 ? markdown_table(importances) : "",
        markdown_paragraph({importance_line(summary, insights)}),
        bullet_list(insights.advice, escape_prose),
        markdown_paragraph({"The study is " + study_status_text(summary) + ".", cost_line(summary),
                            queue_line(summary), time_request_line(summary)}),
        summary.trials.empty() ? ""
                               : details_block("Trials, the best first", top_trials_table(summary)),
        details_block("Failures and notes", bullet_list(problem_lines(summary), escape_as_code))};
    std::erase(parts, "");
    return join(parts, "\n");
}

} // namespace ztune
