#include "report/caveats.hpp"
#include "report/phrases.hpp"
#include "report/writers.hpp"
#include "study/standings.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <cmath>

namespace ztune {
namespace {

// A comment on GitHub holds 65,536 characters. Each of the lists, at most ten, gets this many
// bytes.
constexpr std::size_t list_bytes = 5900;
constexpr std::size_t cell_bytes = 200;
constexpr std::size_t line_bytes = 500;
constexpr std::size_t most_columns = 15;
constexpr std::size_t most_trials = 50;

/// Only in a code span does nothing turn into a link, a mention, a reference or an emoji.
std::string code(const std::string& text) {
    std::string fence = "`";
    while (contains(text, fence)) {
        fence += '`';
    }
    const bool padded = !trim(text).empty() && (is_any(text[0], "` ") || is_any(text.back(), "` "));
    return text.empty() ? "" : fmt::format("{0}{1}{2}{1}{0}", fence, padded ? " " : "", text);
}

/// Whether the word is only a word or a number, to which Markdown and GitHub give no meaning.
bool is_plain(const std::string& word) {
    const bool has_letter = std::ranges::any_of(word, is_letter);
    const auto is_harmless = [&](char c) {
        return is_letter(c) || is_digit(c) || is_any(c, "-+%('") || (c == '.' && !has_letter);
    };
    return (std::ranges::all_of(word, is_harmless) && !contains(lower(word), "gh-")) ||
           parse_decimal(word);
}

/// One of our own sentences, with a code span around each run of words that are not plain.
std::string prose(const std::string& sentence) {
    Strings parts;
    Strings span;
    const auto end_span = [&](const std::string& punctuation) {
        if (!span.empty()) {
            parts.push_back(code(join(std::exchange(span, {}), " ")) + punctuation);
        }
    };
    for (const std::string& word : split(excerpt(sentence, line_bytes), " ")) {
        const std::size_t end = word.find_last_not_of(".,:;)'") + 1;
        if (is_plain(word.substr(0, end))) {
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

/// As many of the lines as fit, and how many are left of `count`.
std::string fitted(const Strings& lines, std::size_t count) {
    std::string text;
    for (const std::string& line : lines) {
        if (text.size() + line.size() > list_bytes) {
            break;
        }
        text += line + "\n";
        --count;
    }
    return count > 0 ? text + fmt::format("\n... and {} more.\n", count) : text;
}

/// The first `own_columns` hold our own words, and the rest the user's. In the first row, only
/// a title of plain words is left as it is.
std::string tabulated(const Table& table, std::size_t own_columns = 0, std::size_t left_out = 0) {
    Strings lines;
    for (const Strings& row : table) {
        std::string line = "|";
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string cell = excerpt(row[i], cell_bytes);
            const bool own = lines.empty() ? prose(cell) == cell : i < own_columns;
            line.append(" ")
                .append(own || cell == "-" ? cell : replace_all(code(cell), "|", "\\|"))
                .append(" |");
        }
        lines.push_back(std::move(line));
    }
    lines.insert(lines.begin() + 1, "|" + join(Strings(table[0].size(), " --- |"), ""));
    return fitted(lines, lines.size() + left_out);
}

std::string folded(const std::string& title, const std::string& body) {
    return fmt::format("<details><summary>{}</summary>\n\n{}\n</details>\n", title, body);
}

std::string paragraph(Strings sentences) {
    std::erase(sentences, "");
    std::ranges::transform(sentences, sentences.begin(), prose);
    return sentences.empty() ? "" : join(sentences, " ") + "\n";
}

std::string expectation_list(const Expectations& expectations) {
    Strings lines;
    for (const Expectation& one : expectations) {
        lines.push_back(fmt::format("- {}: {}{}", one.met ? "Met" : "**Not met**",
                                    code(excerpt(one.text, line_bytes)),
                                    one.values.empty() ? "" : " (" + prose(one.values) + ")"));
    }
    return fitted(lines, lines.size());
}

std::string bullet_list(Strings lines) {
    for (std::string& line : lines) {
        line = "- " + prose(line);
    }
    return fitted(lines, lines.size());
}

std::string caveat_list(const Summary& summary, const Insights& insights) {
    const Strings lines = other_caveat_lines(summary, insights);
    return lines.empty() ? "" : "**Caveats**\n\n" + bullet_list(lines);
}

std::string output_list(const Summary& summary) {
    Strings lines = best_outputs(summary);
    for (std::string& line : lines) {
        line = "- " + code(excerpt(line, line_bytes));
    }
    return lines.empty() ? "" : "**Outputs of the best trial**\n\n" + fitted(lines, lines.size());
}

/// The best first, and then those that cannot win, in their order.
std::string leading_trials(const Summary& summary) {
    std::vector<std::pair<double, std::size_t>> order;
    for (const Trial& trial : summary.trials) {
        const double loss = trial.run().value && summary.objection_to(trial).empty()
                                ? loss_of(summary.spec, trial.run().value.value_or(0))
                                : HUGE_VAL;
        order.emplace_back(summary.best == order.size() ? -HUGE_VAL : loss, order.size());
    }
    std::ranges::sort(order);
    order.resize(std::min(order.size(), most_trials));
    const Table all = trial_table(summary);
    Table table{all[0]};
    for (const auto& [loss, index] : order) {
        table.push_back(all[index + 1]);
    }
    const std::size_t columns = std::min(all[0].size(), most_columns);
    for (Strings& row : table) {
        row.resize(columns);
    }
    return tabulated(table, 3, all.size() - table.size()) +
           (columns < all[0].size()
                ? fmt::format("\n{} more columns are in the CSV report.\n", all[0].size() - columns)
                : "");
}

std::string trouble_list(const Summary& summary) {
    Strings lines = trouble_lines(summary);
    for (std::string& line : lines) {
        line = "- " + code(excerpt(line, line_bytes));
    }
    return lines.empty() ? "" : folded("Failures and notes", fitted(lines, lines.size()));
}

} // namespace

std::string write_markdown(const Summary& summary, const Expectations& expectations) {
    const Insights insights = insights_of(summary);
    const Table importances = importance_table(insights);
    Strings parts{
        "### ztune: " + code(excerpt(summary.study, cell_bytes)) + "\n",
        "**" + prose(answer_line(summary)) + "**\n",
        paragraph({gain_line(summary), gain_caveat_line(summary)}),
        summary.best ? tabulated(settings_table(summary)) : "",
        summary.best && !summary.spec.metrics.empty() ? tabulated(metric_table(summary)) : "",
        output_list(summary),
        expectation_list(expectations),
        caveat_list(summary, insights),
        summary.confirmed ? tabulated(finalist_table(summary), 2) : "",
        importances.size() > 1 ? tabulated(importances) : "",
        paragraph({importance_line(summary, insights)}),
        bullet_list(insights.advice),
        paragraph({"The study is " + standing_of(summary) + ".", cost_line(summary),
                   queue_line(summary), request_line(summary)}),
        summary.trials.empty() ? "" : folded("Trials, the best first", leading_trials(summary)),
        trouble_list(summary)};
    std::erase(parts, "");
    return join(parts, "\n");
}

} // namespace ztune
