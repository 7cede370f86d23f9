#include "report/html/page_data.hpp"

#include "extract/prepared.hpp"
#include "report/caveats.hpp"
#include "report/html/learning_curves.hpp"
#include "report/html/saved_logs.hpp"
#include "report/metric_changes.hpp"
#include "report/phrases.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <array>

namespace ztune {
namespace {

constexpr std::size_t tails_of_one_reason = 20;
constexpr int tails_of_one_message = 3;
constexpr std::size_t longest_text = 2000;

Json text_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

/// Makes texts printable, and drops null members, which thousands of trials would repeat.
void tidy(Json& json) {
    if (json.is_string()) {
        json = excerpt(json.text(), longest_text);
    }
    std::erase_if(json.members(), [](const Json::Member& one) { return one.value.is_null(); });
    for (Json::Member& member : json.members()) {
        tidy(member.value);
    }
    std::ranges::for_each(json.items(), tidy);
}

template <typename Range, typename Convert> Json array_of(const Range& range, Convert convert) {
    Json array = Json::array();
    for (const auto& item : range) {
        array.push(convert(item));
    }
    return array;
}

Json texts_of(const std::vector<Value>& values) {
    return array_of(values, [](const Value& value) { return value.text(); });
}

Json parameter_data(const Parameter& parameter) {
    Json json = Json::object({{"name", parameter.name}, {"ordered", parameter.ordered()}});
    if (parameter.type == Parameter::Type::categorical) {
        json.member("choices") = texts_of(parameter.choices.items());
    } else {
        json.member("low") = parameter.low.number();
        json.member("high") = parameter.high.number();
        json.member("log") = parameter.log;
        json.member("integer") = parameter.type == Parameter::Type::integer;
    }
    json.member("when") = array_of(parameter.when, [](const Condition& condition) {
        return Json::object(
            {{"parent", condition.parent}, {"values", texts_of(condition.values.items())}});
    });
    return json;
}

Json objective_data(const Summary& summary) {
    const Objective& objective = summary.spec.objective;
    const bool has_steps =
        objective.reading && Prepared::of(objective.reading->regex)->pattern.step_group;
    return Json::object({{"name", objective.name},
                         {"unit", summary.unit},
                         {"digits", summary.digits},
                         {"hasSteps", has_steps},
                         {"direction", name_of(objective.direction)},
                         {"value", objective.value.text()},
                         {"duration", objective.duration},
                         {"regex", objective.reading ? Json(objective.reading->regex) : Json()}});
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
                         {"mayBeACost", one.may_be_a_cost}});
}

/// In the order of the spec's metrics.
Json measures_data(const Spec& spec, const Metrics& metrics) {
    return array_of(spec.metrics, [&](const Metric& one) { return Json(metric_in(metrics, one)); });
}

Json run_data(const Summary& summary, const Trial& trial, const Run& run, Time origin) {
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
         {"metrics", run.metrics.empty() ? Json() : measures_data(summary.spec, run.metrics)},
         {"caveats", run.caveats.empty() ? Json() : Json(messages_of(run.caveats))},
         {"reason", run.failure ? Json(name_of(run.failure->reason)) : Json()},
         {"message", text_or_null(run.message())},
         {"node", text_or_null(run.node)},
         {"log", summary.log_of(trial, run) ? Json(log_file_name(trial.number, run)) : Json()},
         {"outputs", run.outputs.empty() ? Json() : Json(run.outputs)},
         {"submitted", since(run.submitted)},
         {"started", since(run.started)},
         {"finished", since(run.finished)}});
}

Json trial_data(const Summary& summary, const Trial& trial, Time origin) {
    const auto setting = [&](const Parameter& parameter) {
        const Value* const value = trial.point.find(parameter.name);
        return value != nullptr ? Json(value->text()) : Json();
    };
    const auto run = [&](const Run& one) { return run_data(summary, trial, one, origin); };
    return Json::object({{"number", trial.number},
                         {"baseline", trial.baseline ? Json(true) : Json()},
                         {"params", array_of(summary.spec.space, setting)},
                         {"objection", text_or_null(summary.objection_to(trial))},
                         {"runs", array_of(trial.runs, run)}});
}

/// The ends of the first failures' logs, by file name; false for one that is gone.
Json tails_data(const Summary& summary) {
    Json tails = Json::object();
    std::map<Reason, std::size_t> of_reason;
    std::map<std::string, int> of_message;
    for (const Trial& trial : summary.trials) {
        for (const Run& run : trial.runs) {
            if (run.failure && run.has_log &&
                of_reason[run.failure->reason] < tails_of_one_reason &&
                ++of_message[run.failure->message] <= tails_of_one_message) {
                ++of_reason[run.failure->reason];
                const std::optional<File> log = open_log(summary, trial, run);
                tails.member(log_file_name(trial.number, run)) =
                    log ? Json(last_lines(*log)) : Json(false);
            }
        }
    }
    return tails;
}

Json line_data(const LearningCurves::Line& line) {
    const auto value = [](const Milestone& point) { return round_to_digits(point.value, 7); };
    return Json::object(
        {{"trial", line.trial},
         {"cut", line.cut},
         {"steps", array_of(line.curve, [](const Milestone& point) { return point.step; })},
         {"values", array_of(line.curve, value)}});
}

Json curves_data(const LearningCurves& curves) {
    const auto series = [](const LearningCurves::Series& one) {
        constexpr std::array sources{"judged", "stored", "values", "readings", "metric"};
        return Json::object({{"source", sources.at(static_cast<std::size_t>(one.source))},
                             {"name", one.name},
                             {"lines", array_of(one.lines, line_data)}});
    };
    return Json::object({{"series", array_of(curves.series, series)},
                         {"sampled", curves.sampled},
                         {"missingLogs", curves.missing_logs}});
}

Json confirmation_data(const Spec& spec, const Confirmed& confirmed) {
    const auto finalist = [&](const Confirmed::Finalist& one) {
        return Json::object({{"trial", one.trial},
                             {"values", Json::array({one.values.begin(), one.values.end()})},
                             {"repeats", Json::array({one.repeats.begin(), one.repeats.end()})},
                             {"metrics", measures_data(spec, one.metrics)},
                             {"flaw", text_or_null(one.flaw)}});
    };
    return Json::object({{"hasWinner", confirmed.has_winner},
                         {"settledByTrials", confirmed.settled_by_trials},
                         {"finalists", array_of(confirmed.finalists, finalist)}});
}

Json gain_data(const Summary& summary) {
    // In the order of `GainStatus`.
    constexpr std::array statuses{"no_best",
                                  "no_baseline",
                                  "baseline_is_best",
                                  "baseline_won_repeats",
                                  "no_better",
                                  "unchecked",
                                  "unfinished",
                                  "no_leader_held_up",
                                  "baseline_not_repeated",
                                  "too_few_repeats",
                                  "within_noise",
                                  "deterministic",
                                  "real"};
    static_assert(statuses.size() == static_cast<std::size_t>(GainStatus::real) + 1);
    Json json =
        Json::object({{"status", statuses.at(static_cast<std::size_t>(gain_status(summary)))},
                      {"line", gain_line(summary)},
                      {"caveat", gain_caveat_line(summary)}});
    if (summary.improvement.value_or(0) > 0 && !summary.awaits_confirmation) {
        const Change change = objective_change(summary);
        json.member("size") = change.size();
        json.member("words") = trim(change.against_baseline("better").substr(change.size().size()));
    }
    return json;
}

Json standing_data(const Summary& summary, std::optional<std::size_t> index) {
    return index ? Json::object({{"trial", summary.trials[*index].number},
                                 {"value", summary.value_of(summary.trials[*index])}})
                 : Json();
}

} // namespace

Json page_data(const Summary& summary, const Insights& insights) {
    const Spec& spec = summary.spec;
    const Time now = current_time();
    const Time origin = summary.trials.empty() ? now : summary.trials[0].runs[0].submitted;
    const auto importance = [](const Insights::Importance& one) {
        return Json::object({{"parameter", one.parameter}, {"share", one.share}});
    };
    Json data = Json::object(
        {{"study", summary.study},
         {"state", summary.state},
         {"ending", text_or_null(summary.ending)},
         {"seed", std::to_string(summary.seed)},
         {"planned", summary.planned_trials},
         {"origin", format_time(origin)},
         {"now", summary.state == "running" ? Json(to_seconds(now - origin)) : Json()},
         {"logs", display_path(summary.logs)},
         {"gpuHours", summary.cost.gpu_hours},
         {"gpuHoursSaved", summary.cost.gpu_hours_saved},
         {"objective", objective_data(summary)},
         {"parameters", array_of(spec.space, parameter_data)},
         {"metrics", array_of(metric_changes(summary), metric_data)},
         {"best", standing_data(summary, summary.best)},
         {"baseline", standing_data(summary, summary.baseline)},
         {"gain", gain_data(summary)},
         {"confirmation", summary.confirmed ? confirmation_data(spec, *summary.confirmed) : Json()},
         {"answerLine", answer_line(summary)},
         {"requestLine", request_line(summary)},
         {"caveatLines", other_caveat_lines(summary, insights)},
         {"advice", insights.advice},
         {"importances", array_of(insights.importances, importance)},
         {"caveat", insights.caveat},
         {"curves", curves_data(learning_curves_of(summary))},
         {"tails", tails_data(summary)}});
    data.member("trials") = array_of(
        summary.trials, [&](const Trial& trial) { return trial_data(summary, trial, origin); });
    tidy(data);
    return data;
}

} // namespace ztune
