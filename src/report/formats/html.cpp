#include "metrics/ansi_stripper.hpp"
#include "metrics/pattern_cache.hpp"
#include "report/caveats.hpp"
#include "report/formats.hpp"
#include "report/html/assets.hpp"
#include "report/html/learning_curves.hpp"
#include "report/metric_changes.hpp"
#include "report/shared_text.hpp"
#include "util/masking.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <array>

namespace ztune {
namespace {

constexpr std::size_t max_tails_per_reason = 20;
constexpr int max_tails_per_message = 3;
constexpr std::size_t log_tail_bytes = std::size_t{64} << 10U;
constexpr std::size_t max_tail_lines = 15;
constexpr std::size_t max_tail_line_length = 500;
constexpr std::size_t max_page_text = 2000;

/// Makes strings safe to display, and drops null members to keep a page with many trials small.
void sanitize_page_json(Json& json) {
    if (json.is_string()) {
        json = excerpt(json.text(), max_page_text);
    }
    std::erase_if(json.members(), [](const Json::Member& one) { return one.value.is_null(); });
    for (Json::Member& member : json.members()) {
        sanitize_page_json(member.value);
    }
    std::ranges::for_each(json.items(), sanitize_page_json);
}

Json parameter_data(const Parameter& parameter) {
    Json json = Json::object({{"name", parameter.name}, {"ordered", parameter.is_ordered()}});
    if (parameter.type == Parameter::Type::categorical) {
        json.member("choices") = map_to_json(parameter.choices, &Value::text);
    } else {
        json.member("low") = parameter.low.number();
        json.member("high") = parameter.high.number();
        json.member("log") = parameter.log;
        json.member("integer") = parameter.type == Parameter::Type::integer;
    }
    json.member("when") = map_to_json(parameter.when, [](const Condition& condition) {
        return Json::object({{"parent", condition.parent},
                             {"values", map_to_json(condition.values, &Value::text)}});
    });
    return json;
}

Json objective_data(const StudySummary& summary) {
    const Objective& objective = summary.spec.objective;
    const bool has_steps =
        objective.pattern && CachedPattern::get(objective.pattern->regex)->pattern.step_group;
    return Json::object({{"name", objective.name},
                         {"unit", summary.unit},
                         {"digits", summary.digits},
                         {"hasSteps", has_steps},
                         {"direction", name_of(objective.direction)},
                         {"value", objective.value.text()},
                         {"duration", objective.duration},
                         {"regex", objective.pattern ? Json(objective.pattern->regex) : Json()}});
}

Json metric_data(const MetricChange& one) {
    return Json::object({{"name", one.metric->name},
                         {"unit", one.unit},
                         {"digits", one.digits},
                         {"min", one.metric->min},
                         {"max", one.metric->max},
                         {"best", one.best},
                         {"baseline", one.baseline},
                         {"change", one.brief},
                         {"changeLine", one.text},
                         {"mayBeRegression", one.may_be_regression}});
}

/// Returns the values in the order of the spec's metrics.
Json metric_values_data(const Spec& spec, const Metrics& metrics) {
    return map_to_json(spec.metrics,
                       [&](const Metric& one) { return metric_value_in(metrics, one.name); });
}

Json run_data(const StudySummary& summary, const Trial& trial, const Run& run, Time origin) {
    const auto since = [&](const std::optional<Time>& time) {
        return time
                   ? Json(to_seconds(std::chrono::round<std::chrono::milliseconds>(*time - origin)))
                   : Json();
    };
    return Json::object(
        {{"repeat", run.repeat > 0 ? Json(run.repeat) : Json()},
         {"attempt", run.attempt > 0 ? Json(run.attempt) : Json()},
         {"state", name_of(run.state)},
         {"value", run.value},
         {"metrics", run.metrics.empty() ? Json() : metric_values_data(summary.spec, run.metrics)},
         {"caveats", run.caveats.empty() ? Json() : Json(caveat_messages(run.caveats))},
         {"reason", run.failure ? Json(name_of(run.failure->reason)) : Json()},
         {"message", string_or_null(run.message())},
         {"node", string_or_null(run.node)},
         {"log", summary.log_path(trial, run) ? Json(log_file_name(trial.number, run)) : Json()},
         {"outputs", run.outputs.empty() ? Json() : Json(run.outputs)},
         {"submitted", since(run.submitted)},
         {"started", since(run.started)},
         {"finished", since(run.finished)}});
}

Json trial_data(const StudySummary& summary, const Trial& trial, Time origin) {
    const auto setting = [&](const Parameter& parameter) {
        const Value* const value = trial.point.find(parameter.name);
        return value != nullptr ? Json(value->text()) : Json();
    };
    const auto run = [&](const Run& one) { return run_data(summary, trial, one, origin); };
    return Json::object({{"number", trial.number},
                         {"baseline", trial.baseline ? Json(true) : Json()},
                         {"params", map_to_json(summary.spec.space, setting)},
                         {"disqualification", string_or_null(summary.disqualification(trial))},
                         {"runs", map_to_json(trial.runs, run)}});
}

/// Returns the last non-blank lines of a log, cleaned and shortened for display. Only the end of
/// the file is read.
Strings read_log_tail(const File& log) {
    const std::uint64_t size = log.size();
    log.seek(size - std::min<std::uint64_t>(size, log_tail_bytes));
    const std::string bytes = log.read(log_tail_bytes);
    Strings lines = split(AnsiStripper().strip(bytes), "\n");
    if (size > log_tail_bytes && !lines.empty()) {
        lines.front().insert(0, "...");
    }
    std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
    lines.erase(lines.begin(),
                lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), max_tail_lines)));
    for (std::string& line : lines) {
        line = excerpt(replace_all(line, "\t", "    "), max_tail_line_length);
    }
    return lines;
}

/// Returns the log tails of the first few failures, by file name. A missing log is `false`.
Json log_tails_data(const StudySummary& summary) {
    Json tails = Json::object();
    std::map<FailureReason, std::size_t> count_by_reason;
    std::map<std::string, int> count_by_message;
    for (const Trial& trial : summary.trials) {
        for (const Run& run : trial.runs) {
            if (run.failure && run.has_log &&
                count_by_reason[run.failure->reason] < max_tails_per_reason &&
                ++count_by_message[run.failure->message] <= max_tails_per_message) {
                ++count_by_reason[run.failure->reason];
                const std::optional<File> log = summary.open_log(trial, run);
                tails.member(log_file_name(trial.number, run)) =
                    log ? Json(read_log_tail(*log)) : Json(false);
            }
        }
    }
    return tails;
}

Json curve_data(const LearningCurves::Line& line) {
    const auto value = [](const IntermediateValue& point) {
        return round_to_digits(point.value, 7);
    };
    return Json::object({{"trial", line.trial},
                         {"truncated", line.truncated},
                         {"steps", map_to_json(line.curve, &IntermediateValue::step)},
                         {"values", map_to_json(line.curve, value)}});
}

Json curves_data(const LearningCurves& curves) {
    const auto series = [](const LearningCurves::Series& one) {
        constexpr std::array sources{"smoothed", "stored", "values", "readings", "metric"};
        return Json::object({{"source", sources.at(static_cast<std::size_t>(one.source))},
                             {"name", one.name},
                             {"lines", map_to_json(one.lines, curve_data)}});
    };
    return Json::object({{"series", map_to_json(curves.series, series)},
                         {"sampled", curves.sampled},
                         {"missingLogs", curves.missing_logs}});
}

Json confirmation_data(const Spec& spec, const ConfirmSummary& confirmed) {
    const auto finalist = [&](const FinalistSummary& one) {
        return Json::object({{"trial", one.trial},
                             {"values", Json::array({one.values.begin(), one.values.end()})},
                             {"repeats", Json::array({one.repeats.begin(), one.repeats.end()})},
                             {"metrics", metric_values_data(spec, one.metrics)},
                             {"disqualification", string_or_null(one.disqualification)}});
    };
    return Json::object({{"hasWinner", confirmed.has_winner},
                         {"settledByTrials", confirmed.settled_by_trials},
                         {"finalists", map_to_json(confirmed.finalists, finalist)}});
}

Json gain_data(const StudySummary& summary) {
    // The names are in the order of `GainStatus`.
    constexpr std::array statuses{"no_best",
                                  "no_baseline",
                                  "baseline_is_best",
                                  "baseline_won_repeats",
                                  "no_better",
                                  "unchecked",
                                  "unfinished",
                                  "all_finalists_failed",
                                  "baseline_not_repeated",
                                  "too_few_repeats",
                                  "within_noise",
                                  "deterministic",
                                  "significant"};
    static_assert(statuses.size() == static_cast<std::size_t>(GainStatus::significant) + 1);
    Json json =
        Json::object({{"status", statuses.at(static_cast<std::size_t>(gain_status(summary)))},
                      {"line", gain_line(summary)},
                      {"caveat", gain_caveat_line(summary)}});
    if (summary.improvement.value_or(0) > 0 && !summary.awaits_confirmation) {
        const ValueChange change = objective_change(summary);
        json.member("size") = change.magnitude();
        json.member("words") =
            trim(change.against_baseline("better").substr(change.magnitude().size()));
    }
    return json;
}

Json trial_value_data(const StudySummary& summary, std::optional<std::size_t> index) {
    return index ? Json::object({{"trial", summary.trials[*index].number},
                                 {"value", summary.reported_value(summary.trials[*index])}})
                 : Json();
}

/// Returns the data that the page's scripts draw. Strings are safe to display, and times are
/// seconds since the member `origin`. The layout is private; other programs use the JSON report.
Json page_data(const StudySummary& summary, const Insights& insights) {
    const Spec& spec = summary.spec;
    const Time now = current_time();
    const Time origin = summary.trials.empty() ? now : summary.trials[0].runs[0].submitted;
    const auto importance = [](const Insights::ParameterImportance& one) {
        return Json::object({{"parameter", one.parameter}, {"share", one.share}});
    };
    Json data = Json::object(
        {{"study", summary.study},
         {"state", summary.state},
         {"ending", string_or_null(summary.end_reason)},
         {"seed", std::to_string(summary.seed)},
         {"planned", summary.planned_trials},
         {"origin", format_time(origin)},
         {"now", summary.state == "running" ? Json(to_seconds(now - origin)) : Json()},
         {"logs", display_path(summary.logs)},
         {"gpuHours", summary.cost.gpu_hours},
         {"gpuHoursSaved", summary.cost.gpu_hours_saved},
         {"objective", objective_data(summary)},
         {"parameters", map_to_json(spec.space, parameter_data)},
         {"metrics", map_to_json(metric_changes(summary), metric_data)},
         {"best", trial_value_data(summary, summary.best)},
         {"baseline", trial_value_data(summary, summary.baseline)},
         {"gain", gain_data(summary)},
         {"confirmation", summary.confirmed ? confirmation_data(spec, *summary.confirmed) : Json()},
         {"bestResultLine", best_result_line(summary)},
         {"requestLine", time_request_line(summary)},
         {"caveatLines", other_caveat_lines(summary, insights)},
         {"advice", insights.advice},
         {"importances", map_to_json(insights.importances, importance)},
         {"importanceCaveat", insights.importance_caveat},
         {"curves", curves_data(read_learning_curves(summary))},
         {"tails", log_tails_data(summary)}});
    data.member("trials") = map_to_json(
        summary.trials, [&](const Trial& trial) { return trial_data(summary, trial, origin); });
    sanitize_page_json(data);
    return data;
}

std::string escape_html(std::string_view text) {
    return replace_all(replace_all(safe_for_display(text), "&", "&amp;"), "<", "&lt;");
}

/// Returns a text summary for viewers that block scripts, as some CI servers do.
std::string noscript_summary(const StudySummary& summary, const Insights& insights) {
    Strings lines{heading_line(summary), best_result_line(summary),
                  summary.best ? summary.best_trial().point.describe() : "", gain_line(summary),
                  gain_caveat_line(summary)};
    std::ranges::move(metric_lines(summary), std::back_inserter(lines));
    std::ranges::move(other_caveat_lines(summary, insights), std::back_inserter(lines));
    std::erase(lines, "");
    std::ranges::transform(lines, lines.begin(), escape_html);
    return join(lines, "\n");
}

/// Replaces each `{{name}}` in one pass, so that a `{{name}}` inside inserted text is left alone.
std::string fill_page_template(std::string_view page,
                               const std::map<std::string_view, std::string>& parts) {
    std::string html;
    for (std::size_t open = 0; (open = page.find("{{")) != std::string_view::npos;) {
        const std::size_t close = page.find("}}", open);
        html.append(page.substr(0, open)).append(parts.at(page.substr(open + 2, close - open - 2)));
        page.remove_prefix(close + 2);
    }
    return html.append(page);
}

} // namespace

std::string write_html(const StudySummary& summary, const Expectations& /*expectations*/) {
    const Insights insights = compute_insights(summary);
    const Asset style = style_asset();
    const Asset script = script_asset();
    return fill_page_template(
        page_asset().text,
        {{"study", escape_html(summary.study)},
         {"plain", noscript_summary(summary, insights)},
         {"style", std::string(style.text)},
         {"style_digest", encode_base64(style.digest)},
         {"script", std::string(script.text)},
         {"script_digest", encode_base64(script.digest)},
         {"data", replace_all(page_data(summary, insights).dump(), "<", "\\u003c")}});
}

} // namespace ztune
