#include "report/caveats.hpp"
#include "report/formats.hpp"
#include "report/metric_changes.hpp"
#include "util/masking.hpp"
#include "util/numbers.hpp"

namespace ztune {
namespace {

/// Escapes one field. Text that starts like a formula gets a leading `'`, so that a spreadsheet
/// does not run it.
std::string csv_field(std::string_view raw) {
    std::string text;
    while (!raw.empty()) {
        const std::size_t end = std::min(raw.find_first_of("\n\t"), raw.size());
        text.append(safe_for_display(raw.substr(0, end))).append(raw.substr(end, 1));
        raw.remove_prefix(std::min(end + 1, raw.size()));
    }
    if (text.starts_with('\t') ||
        (contains_any(trim(text).substr(0, 1), "=+-@") && !parse_decimal(text))) {
        text.insert(0, "'");
    }
    // Some spreadsheets also split fields at a semicolon or a tab.
    return contains_any(text, ",\"\n;\t") ? '"' + replace_all(text, "\"", "\"\"") + '"' : text;
}

std::string csv_record(Strings fields) {
    std::ranges::transform(fields, fields.begin(), csv_field);
    return join(fields, ",") + "\r\n";
}

std::string exact_number(const std::optional<double>& number) {
    return number ? Json(*number).text() : "";
}

std::string time_cell(const std::optional<Time>& time) {
    return time ? format_time(*time) : "";
}

std::string caveats_cell(const Caveats& caveats) {
    Strings lines(caveats.size());
    std::ranges::transform(caveats, lines.begin(), format_with_kind);
    return join(lines, " | ");
}

Strings csv_header(const Spec& spec) {
    Strings names{"number", "state", "value"};
    for (const Parameter& parameter : spec.space) {
        names.push_back("params." + parameter.name);
    }
    for (const Metric& metric : spec.metrics) {
        names.push_back("metrics." + metric.name);
    }
    names.insert(names.end(), {"best", "confirmed_value", "reason", "message", "job", "node",
                               "gpus", "submitted", "started", "finished", "seconds", "log",
                               "objective", "unit", "disqualified", "caveats", "study_caveats"});
    for (const Metric& metric : spec.metrics) {
        names.insert(names.end(), {"units." + metric.name, "confirmed_metrics." + metric.name,
                                   "changes." + metric.name});
    }
    return names;
}

Strings csv_row(const StudySummary& summary, const Trial& trial,
                const std::vector<MetricChange>& changes, const Caveats& study_wide_caveats) {
    const Run& run = trial.run();
    Strings row{std::to_string(trial.number), std::string(name_of(run.state)),
                exact_number(run.value)};
    for (const Value* const value : parameter_values(summary.spec.space, trial.point)) {
        row.push_back(value != nullptr ? value->text() : "");
    }
    for (const Metric& metric : summary.spec.metrics) {
        row.push_back(exact_number(metric_value_in(run.metrics, metric.name)));
    }
    const bool best = summary.best && &trial == &summary.best_trial();
    const FinalistSummary* const finalist = summary.find_finalist(trial);
    const bool is_confirmed =
        finalist != nullptr && finalist->disqualification.empty() && !finalist->values.empty();
    Strings notes{run.message(), finalist != nullptr ? finalist->disqualification : ""};
    std::erase(notes, "");
    row.insert(row.end(),
               {best ? "true" : "false",
                is_confirmed ? exact_number(mean_of(finalist->values)) : "",
                std::string(run.failure ? name_of(run.failure->reason) : ""), join(notes, "; "),
                run.job, run.node, std::to_string(run.gpus), format_time(run.submitted),
                time_cell(run.started), time_cell(run.finished),
                run.started && run.finished ? exact_number(to_seconds(run.run_time({}))) : "",
                summary.log_path(trial, run).value_or(""), summary.spec.objective.name,
                summary.unit, summary.disqualification(trial), caveats_cell(trial_caveats(trial)),
                caveats_cell(study_wide_caveats)});
    for (const MetricChange& one : changes) {
        row.insert(
            row.end(),
            {one.unit,
             is_confirmed ? exact_number(metric_value_in(finalist->metrics, one.metric->name)) : "",
             best ? exact_number(one.relative_change) : ""});
    }
    return row;
}

} // namespace

std::string write_csv(const StudySummary& summary, const Expectations& /*expectations*/) {
    std::string text = csv_record(csv_header(summary.spec));
    const std::vector<MetricChange> changes = metric_changes(summary);
    const Caveats caveats = study_caveats(summary, compute_insights(summary));
    for (std::size_t i = 0; i < summary.trials.size(); ++i) {
        // The study's caveats go in the best trial's row, or in the first row if there is none.
        text += csv_record(csv_row(summary, summary.trials[i], changes,
                                   i == summary.best.value_or(0) ? caveats : Caveats()));
    }
    return text;
}

} // namespace ztune
