#include "report/caveats.hpp"
#include "report/formats.hpp"
#include "report/metric_changes.hpp"
#include "report/shared_text.hpp"
#include "util/masking.hpp"

namespace ztune {
namespace {

Json time_json(const std::optional<Time>& time) {
    return time ? Json(format_time(*time)) : Json();
}

Json seconds_json(const std::optional<Duration>& time) {
    return time ? Json(to_seconds(*time)) : Json();
}

Json caveats_json(const Caveats& caveats) {
    return map_to_json(caveats, [](const Caveat& caveat) {
        return Json::object({{"kind", name_of(caveat.kind)}, {"message", caveat.message}});
    });
}

Json metrics_json(const Metrics& metrics) {
    Json json = Json::object();
    for (const auto& [name, value] : metrics) {
        json.member(name) = value;
    }
    return json;
}

Json metric_changes_json(const StudySummary& summary) {
    Json json = Json::object();
    for (const MetricChange& one : metric_changes(summary)) {
        json.member(one.metric->name) = Json::object({{"unit", string_or_null(one.unit)},
                                                      {"best", one.best},
                                                      {"baseline", one.baseline},
                                                      {"change", one.relative_change}});
    }
    return json;
}

/// Adds the fields that both a trial and each of its runs have.
void add_run_fields(const StudySummary& summary, const Trial& trial, const Run& run, Json& json) {
    json.member("state") = name_of(run.state);
    json.member("reason") = run.failure ? Json(name_of(run.failure->reason)) : Json();
    json.member("message") = string_or_null(run.message());
    json.member("value") = run.value;
    json.member("job") = run.job;
    json.member("node") = string_or_null(run.node);
    json.member("gpus") = run.gpus;
    json.member("pod") = string_or_null(run.stream);
    json.member("log") = summary.log_path(trial, run);
    json.member("outputs") = run.outputs;
    json.member("time_requested") = seconds_json(run.resources.time);
    json.member("submitted") = format_time(run.submitted);
    json.member("started") = time_json(run.started);
    json.member("finished") = time_json(run.finished);
}

Json trial_json(const StudySummary& summary, const Trial& trial) {
    Json json = Json::object({{"number", trial.number}, {"params", trial.point.to_json()}});
    add_run_fields(summary, trial, trial.run(), json);
    json.member("metrics") = metrics_json(trial.run().metrics);
    for (const Run& run : trial.runs) {
        Json entry = Json::object({{"repeat", run.repeat}, {"attempt", run.attempt}});
        add_run_fields(summary, trial, run, entry);
        entry.member("metrics") = metrics_json(run.metrics);
        entry.member("caveats") = caveats_json(run.caveats);
        json.member("runs").push(std::move(entry));
    }
    json.member("disqualified") = string_or_null(summary.disqualification(trial));
    json.member("caveats") = caveats_json(trial_caveats(trial));
    return json;
}

Json point_json(const StudySummary& summary, std::optional<std::size_t> index) {
    if (!index) {
        return {};
    }
    const Trial& trial = summary.trials[*index];
    return Json::object({{"number", trial.number},
                         {"value", summary.reported_value(trial)},
                         {"params", trial.point.to_json()}});
}

Json confirmation_json(const ConfirmSummary& confirmed) {
    const Gain gain = confirmed.gain.value_or(Gain{});
    Json json = Json::object(
        {{"significant", gain.deterministic ? Json() : Json(gain.significant)},
         {"deterministic", gain.deterministic},
         {"gain", gain.relative},
         {"interval",
          gain.interval ? Json::array({gain.interval->first, gain.interval->second}) : Json()},
         {"confidence", Gain::confidence}});
    for (const FinalistSummary& one : confirmed.finalists) {
        json.member("finalists")
            .push(Json::object({{"number", one.trial},
                                {"mean", one.values.empty() ? Json() : Json(mean_of(one.values))},
                                {"values", Json::array({one.values.begin(), one.values.end()})},
                                {"flaw", string_or_null(one.disqualification)},
                                {"metrics", metrics_json(one.metrics)}}));
    }
    json.member("settled_by_trials") = confirmed.settled_by_trials;
    return json;
}

Json importance_json(const Insights::ParameterImportance& importance) {
    return Json::object({{"parameter", importance.parameter}, {"share", importance.share}});
}

Json node_effect_json(const NodeEffect& effect) {
    return Json::object({{"kind", effect.kind == NodeEffect::Kind::node ? "node" : "overlap"},
                         {"node", effect.node},
                         {"runs", static_cast<std::int64_t>(effect.jobs)},
                         {"worse_by", effect.change},
                         {"relative", effect.relative},
                         {"message", node_effect_line(effect)}});
}

Json times_json(const JobTimes& times) {
    return Json::object({{"requested", seconds_json(times.requested)},
                         {"used", seconds_json(times.used)},
                         {"queued", seconds_json(times.queued)}});
}

void mask_json_secrets(Json& json) {
    if (json.is_string()) {
        json = masker().mask(json.text());
    }
    std::ranges::for_each(json.items(), mask_json_secrets);
    for (Json::Member& member : json.members()) {
        mask_json_secrets(member.value);
    }
}

} // namespace

std::string write_json(const StudySummary& summary, const Expectations& /*expectations*/) {
    const Insights insights = compute_insights(summary);
    Json json = Json::object(
        {{"study", summary.study},
         {"state", summary.state},
         {"direction", name_of(summary.spec.objective.direction)},
         {"seed", summary.seed},
         {"best", point_json(summary, summary.best)},
         {"baseline", point_json(summary, summary.baseline)},
         {"improvement", summary.improvement},
         {"confirmation", summary.confirmed ? confirmation_json(*summary.confirmed) : Json()},
         {"gpu_hours", summary.cost.gpu_hours},
         {"gpu_hours_saved", summary.cost.gpu_hours_saved},
         {"time", times_json(summary.times)},
         {"walltime_reruns", summary.times.walltime_reruns},
         {"importances", map_to_json(insights.importances, importance_json)},
         {"importance_caveat", string_or_null(insights.importance_caveat)},
         {"advice", insights.advice},
         {"node_effects", map_to_json(insights.node_effects, node_effect_json)},
         {"objective", Json::object({{"name", summary.spec.objective.name},
                                     {"unit", string_or_null(summary.unit)}})},
         {"metrics", metric_changes_json(summary)},
         {"caveats", caveats_json(study_caveats(summary, insights))},
         {"trials", Json::array()}});
    for (const Trial& trial : summary.trials) {
        json.member("trials").push(trial_json(summary, trial));
    }
    mask_json_secrets(json);
    return json.dump(true) + "\n";
}

} // namespace ztune
