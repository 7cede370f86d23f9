#include "report/caveats.hpp"
#include "report/metric_changes.hpp"
#include "report/phrases.hpp"
#include "report/writers.hpp"
#include "util/masking.hpp"

namespace ztune {
namespace {

Json to_json(const std::optional<Time>& time) {
    return time ? Json(format_time(*time)) : Json();
}

Json in_seconds(const std::optional<Duration>& time) {
    return time ? Json(to_seconds(*time)) : Json();
}

Json unless_empty(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json caveats_json(const Caveats& caveats) {
    Json json = Json::array();
    for (const auto& [kind, message] : caveats) {
        json.push(Json::object({{"kind", name_of(kind)}, {"message", message}}));
    }
    return json;
}

Json metrics_json(const Metrics& metrics) {
    Json json = Json::object();
    for (const auto& [name, value] : metrics) {
        json.member(name) = value;
    }
    return json;
}

Json metric_changes_json(const Summary& summary) {
    Json json = Json::object();
    for (const MetricChange& one : metric_changes(summary)) {
        json.member(one.metric->name) = Json::object({{"unit", unless_empty(one.unit)},
                                                      {"best", one.best},
                                                      {"baseline", one.baseline},
                                                      {"change", one.share}});
    }
    return json;
}

/// The fields that a trial shares with its runs.
void add_run_fields(const Summary& summary, const Trial& trial, const Run& run, Json& json) {
    json.member("state") = name_of(run.state);
    json.member("reason") = run.failure ? Json(name_of(run.failure->reason)) : Json();
    json.member("message") = unless_empty(run.message());
    json.member("value") = run.value;
    json.member("job") = run.job;
    json.member("node") = unless_empty(run.node);
    json.member("gpus") = run.gpus;
    json.member("pod") = unless_empty(run.stream);
    json.member("log") = summary.log_of(trial, run);
    json.member("outputs") = run.outputs;
    json.member("time_requested") = in_seconds(run.booking.time);
    json.member("submitted") = format_time(run.submitted);
    json.member("started") = to_json(run.started);
    json.member("finished") = to_json(run.finished);
}

Json trial_json(const Summary& summary, const Trial& trial) {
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
    json.member("disqualified") = unless_empty(summary.objection_to(trial));
    json.member("caveats") = caveats_json(trial_caveats(trial));
    return json;
}

Json point_json(const Summary& summary, std::optional<std::size_t> index) {
    if (!index) {
        return {};
    }
    const Trial& trial = summary.trials[*index];
    return Json::object({{"number", trial.number},
                         {"value", summary.value_of(trial)},
                         {"params", trial.point.to_json()}});
}

Json confirmation_json(const Confirmed& confirmed) {
    const Gain gain = confirmed.gain.value_or(Gain{});
    Json json = Json::object(
        {{"significant", gain.deterministic ? Json() : Json(gain.real)},
         {"deterministic", gain.deterministic},
         {"gain", gain.share},
         {"interval",
          gain.interval ? Json::array({gain.interval->first, gain.interval->second}) : Json()},
         {"confidence", Gain::confidence}});
    for (const Confirmed::Finalist& one : confirmed.finalists) {
        json.member("finalists")
            .push(Json::object({{"number", one.trial},
                                {"mean", one.values.empty() ? Json() : Json(mean_of(one.values))},
                                {"values", Json::array({one.values.begin(), one.values.end()})},
                                {"flaw", unless_empty(one.flaw)},
                                {"metrics", metrics_json(one.metrics)}}));
    }
    json.member("settled_by_trials") = confirmed.settled_by_trials;
    return json;
}

Json importances_json(const Insights& insights) {
    Json json = Json::array();
    for (const auto& [parameter, share] : insights.importances) {
        json.push(Json::object({{"parameter", parameter}, {"share", share}}));
    }
    return json;
}

Json node_effects_json(const Insights& insights) {
    Json json = Json::array();
    for (const NodeEffect& effect : insights.node_effects) {
        json.push(
            Json::object({{"kind", effect.kind == NodeEffect::Kind::node ? "node" : "overlap"},
                          {"node", effect.node},
                          {"runs", static_cast<std::int64_t>(effect.jobs)},
                          {"worse_by", effect.change},
                          {"relative", effect.relative},
                          {"message", node_line(effect)}}));
    }
    return json;
}

Json times_json(const Times& times) {
    return Json::object({{"requested", in_seconds(times.requested)},
                         {"used", in_seconds(times.used)},
                         {"queued", in_seconds(times.queued)}});
}

void mask_texts(Json& json) {
    if (json.is_string()) {
        json = masker().mask(json.text());
    }
    std::ranges::for_each(json.items(), mask_texts);
    for (Json::Member& member : json.members()) {
        mask_texts(member.value);
    }
}

} // namespace

std::string write_json(const Summary& summary) {
    const Insights insights = insights_of(summary);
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
         {"walltime_reruns", summary.times.short_guesses},
         {"importances", importances_json(insights)},
         {"importance_caveat", unless_empty(insights.caveat)},
         {"advice", insights.advice},
         {"node_effects", node_effects_json(insights)},
         {"objective", Json::object({{"name", summary.spec.objective.name},
                                     {"unit", unless_empty(summary.unit)}})},
         {"metrics", metric_changes_json(summary)},
         {"caveats", caveats_json(study_caveats(summary, insights))},
         {"trials", Json::array()}});
    for (const Trial& trial : summary.trials) {
        json.member("trials").push(trial_json(summary, trial));
    }
    mask_texts(json);
    return json.dump(true) + "\n";
}

} // namespace ztune
