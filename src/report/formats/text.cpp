#include "report/caveats.hpp"
#include "report/formats.hpp"
#include "report/metric_changes.hpp"
#include "report/shared_text.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

std::size_t code_point_count(std::string_view text) {
    return static_cast<std::size_t>(
        std::ranges::count_if(text, [](char c) { return !is_utf8_continuation(c); }));
}

std::string align_table(const TextTable& table, std::string_view indent) {
    std::vector<std::size_t> widths;
    for (const Strings& row : table) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::max(widths[i], code_point_count(row[i]));
        }
    }
    std::string text;
    for (const Strings& row : table) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            line.append(row[i]).append(widths[i] - code_point_count(row[i]) + 2, ' ');
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

/// Joins the lines, skipping the empty ones.
std::string text_paragraph(const Strings& lines) {
    std::string text;
    for (const std::string& line : lines) {
        text += line.empty() ? "" : line + "\n";
    }
    return text;
}

std::string best_params_text(const StudySummary& summary) {
    TextTable table = best_params_table(summary);
    table.erase(table.begin());
    for (Strings& row : table) {
        if (summary.baseline) {
            row[2] = row[2] == row[1] ? "" : "(was " + row[2] + ")";
        }
    }
    return align_table(table, "  ");
}

/// Returns the title with the lines indented below it, or "" if there are no lines.
std::string titled_section(const std::string& title, const Strings& lines) {
    return lines.empty() ? "" : title + ":\n  " + join(lines, "\n  ") + "\n";
}

std::string insights_text(const StudySummary& summary, const Insights& insights) {
    TextTable table = importance_table(insights);
    table.erase(table.begin());
    return (table.empty() ? "" : "Importance:\n" + align_table(table, "  ")) +
           text_paragraph({importance_line(summary, insights)}) + text_paragraph(insights.advice);
}

std::string trials_text(const StudySummary& summary) {
    TextTable table = trial_table(summary);
    if (summary.best) {
        table[*summary.best + 1].emplace_back("<- best");
    }
    return summary.trials.empty() ? "" : align_table(table, "");
}

} // namespace

std::string write_text(const StudySummary& summary, const Expectations& /*expectations*/) {
    const Insights insights = compute_insights(summary);
    Strings parts{
        heading_line(summary) + "\n",
        best_result_line(summary) + "\n" + (summary.best ? best_params_text(summary) : "") +
            text_paragraph({gain_line(summary), gain_caveat_line(summary)}),
        titled_section("Metrics of the best trial", metric_lines(summary)),
        titled_section("Outputs of the best trial", best_outputs(summary)),
        titled_section("Caveats", other_caveat_lines(summary, insights)),
        align_table(finalist_table(summary), ""),
        text_paragraph({cost_line(summary), queue_line(summary), time_request_line(summary)}),
        insights_text(summary, insights),
        trials_text(summary),
        text_paragraph(problem_lines(summary))};
    std::erase(parts, "");
    return join(parts, "\n");
}

} // namespace ztune
