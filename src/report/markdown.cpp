#include "report/phrases.hpp"
#include "report/writers.hpp"
#include "study/standings.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <cmath>

namespace ztune {
namespace {

// A comment on GitHub holds 65,536 characters. Each of the lists, at most seven, gets this many
// bytes.
constexpr std::size_t list_bytes = 8500;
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

/// One of our own sentences, with a code span for each word that is more than a word or a number.
std::string prose(const std::string& sentence) {
    Strings words = split(excerpt(sentence, line_bytes), " ");
    for (std::string& word : words) {
        const std::size_t end = word.find_last_not_of(".,:;)") + 1;
        const std::string core = word.substr(0, end);
        const bool plain = std::ranges::all_of(core, [&](char c) {
            return is_letter(c) || is_digit(c) || is_any(c, "-+%('") ||
                   (c == '.' && !std::ranges::any_of(core, is_letter));
        });
        if (!plain && !parse_decimal(core)) {
            word = code(core) + word.substr(end);
        }
    }
    return join(words, " ");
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

/// The first `own_columns` hold our own words, and the rest the user's. The names in the
/// first row are ours or identifiers.
std::string tabulated(const Table& table, std::size_t own_columns = 0, std::size_t left_out = 0) {
    Strings lines;
    for (const Strings& row : table) {
        std::string line = "|";
        for (std::size_t i = 0; i < row.size(); ++i) {
            const std::string cell = excerpt(row[i], cell_bytes);
            const bool own = i < own_columns || (lines.empty() && !contains_any(cell, "_."));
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

std::string advice_list(const Insights& insights) {
    Strings lines = node_lines(insights);
    lines.insert(lines.end(), insights.advice.begin(), insights.advice.end());
    for (std::string& line : lines) {
        line = "- " + prose(line);
    }
    return fitted(lines, lines.size());
}

/// The best first, and then those that cannot win, in their order.
std::string leading_trials(const Summary& summary) {
    std::vector<std::pair<double, std::size_t>> order;
    for (const Trial& trial : summary.trials) {
        const double loss = can_win(summary.spec, trial)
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
        paragraph({gain_line(summary), noise_line(summary)}),
        summary.best ? tabulated(settings_table(summary)) : "",
        expectation_list(expectations),
        summary.confirmed ? tabulated(finalist_table(*summary.confirmed), 2) : "",
        importances.size() > 1 ? tabulated(importances) : "",
        paragraph({importance_line(summary, insights)}),
        advice_list(insights),
        paragraph({"The study is " + standing_of(summary) + ".", cost_line(summary),
                   queue_line(summary), request_line(summary)}),
        summary.trials.empty() ? "" : folded("Trials, the best first", leading_trials(summary)),
        trouble_list(summary)};
    std::erase(parts, "");
    return join(parts, "\n");
}

} // namespace ztune
