#include "extract/score.hpp"
#include "report/caveats.hpp"
#include "report/metric_changes.hpp"
#include "report/phrases.hpp"
#include "report/writers.hpp"
#include "util/files.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

std::size_t width_of(std::string_view text) {
    return static_cast<std::size_t>(
        std::ranges::count_if(text, [](char c) { return !is_continuation(c); }));
}

std::string laid_out(const Table& table, std::string_view indent) {
    std::vector<std::size_t> widths;
    for (const Strings& row : table) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::max(widths[i], width_of(row[i]));
        }
    }
    std::string text;
    for (const Strings& row : table) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            line.append(row[i]).append(widths[i] - width_of(row[i]) + 2, ' ');
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

/// The lines that are not empty.
std::string paragraph(const Strings& lines) {
    std::string text;
    for (const std::string& line : lines) {
        text += line.empty() ? "" : line + "\n";
    }
    return text;
}

std::string settings(const Summary& summary) {
    Table table = settings_table(summary);
    table.erase(table.begin());
    for (Strings& row : table) {
        if (summary.baseline) {
            row[2] = row[2] == row[1] ? "" : "(was " + row[2] + ")";
        }
    }
    return laid_out(table, "  ");
}

/// A title with its lines indented below it, or nothing if there are none.
std::string titled(const std::string& title, const Strings& lines) {
    return lines.empty() ? "" : title + ":\n  " + join(lines, "\n  ") + "\n";
}

std::string findings(const Summary& summary, const Insights& insights) {
    Table table = importance_table(insights);
    table.erase(table.begin());
    return (table.empty() ? "" : "Importance:\n" + laid_out(table, "  ")) +
           paragraph({importance_line(summary, insights)}) + paragraph(insights.advice);
}

std::string trials(const Summary& summary) {
    Table table = trial_table(summary);
    if (summary.best) {
        table[*summary.best + 1].emplace_back("<- best");
    }
    return summary.trials.empty() ? "" : laid_out(table, "");
}

} // namespace

std::string write_text(const Summary& summary) {
    const Insights insights = insights_of(summary);
    Strings parts{heading_line(summary) + "\n",
                  answer_line(summary) + "\n" + (summary.best ? settings(summary) : "") +
                      paragraph({gain_line(summary), gain_caveat_line(summary)}),
                  titled("Metrics of the best trial", metric_lines(summary)),
                  titled("Outputs of the best trial", best_outputs(summary)),
                  titled("Caveats", other_caveat_lines(summary, insights)),
                  laid_out(finalist_table(summary), ""),
                  paragraph({cost_line(summary), queue_line(summary), request_line(summary)}),
                  findings(summary, insights),
                  trials(summary),
                  paragraph(trouble_lines(summary))};
    std::erase(parts, "");
    return join(parts, "\n");
}

std::string progress_line(const Spec& spec, const Trial& trial, const Run& run, const Trial* best,
                          std::optional<double> earlier_best, const fs::path& logs) {
    std::string result(name_of(run.state));
    if (run.value) {
        const int digits = digits_to_tell_apart({*run.value, earlier_best.value_or(*run.value)});
        result = named_value(spec.objective,
                             with_unit(run.value, objective_unit(spec, run.units), digits));
    }
    Strings parts{fmt::format("{}: {}", label_of(trial, run), result), trial.point.describe()};
    if (run.state == State::pruned) {
        parts.push_back(run.note);
    } else if (const std::string line = trouble(spec, trial, run, logs); !line.empty()) {
        parts.push_back(line);
    } else if (best == &trial && run.repeat == 0) {
        parts.emplace_back(trial.baseline ? "(baseline)" : "(best so far)");
    }
    return join(parts, "  ");
}

} // namespace ztune
