#include "extract/score.hpp"
#include "report/caveats.hpp"
#include "report/metric_changes.hpp"
#include "report/phrases.hpp"
#include "report/writers.hpp"
#include "util/masking.hpp"

namespace ztune {
namespace {

enum class Result : std::uint8_t { passed, failure, skipped };

struct Case {
    std::string name;
    Result result = Result::passed;
    std::string message;
    Strings details;
    double seconds = 0;
};

/// For an element or a quoted attribute.
std::string escaped(std::string_view raw) {
    std::string text = displayed(raw);
    for (const auto& [from, to] : {std::pair("&", "&amp;"),
                                   {"<", "&lt;"},
                                   {">", "&gt;"},
                                   {"\"", "&quot;"},
                                   // Valid in UTF-8, but not in XML.
                                   {"\xEF\xBF\xBE", "\\ufffe"},
                                   {"\xEF\xBF\xBF", "\\uffff"}}) {
        text = replace_all(text, from, to);
    }
    return text;
}

/// Readers show a failure's own text, and not all show its message or the output.
std::string element_of(const Case& one, const std::string& group) {
    Strings lines = one.details;
    lines.insert(lines.begin(), one.message);
    std::erase(lines, "");
    std::ranges::transform(lines, lines.begin(), escaped);
    const std::string body = join(lines, "\n");
    std::string xml = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)",
                                  escaped(group), escaped(one.name), one.seconds);
    if (one.result != Result::passed) {
        xml += fmt::format("\n      <{0} message=\"{1}\">{2}</{0}>",
                           one.result == Result::failure ? "failure" : "skipped",
                           escaped(one.message), body);
    }
    return xml + "\n      <system-out>" + body + "</system-out>\n    </testcase>\n";
}

void add_caveats(const Caveats& caveats, Case& one) {
    for (const Caveat& caveat : caveats) {
        one.details.push_back("caveat " + tagged(caveat));
    }
}

Case study_case(const Summary& summary) {
    Case one{"the study has a best trial", Result::passed, answer_line(summary), {}, 0};
    if (summary.best) {
        one.details.push_back(summary.trials[*summary.best].point.describe());
    } else {
        one.result = summary.ending.empty() ? Result::skipped : Result::failure;
    }
    one.details.push_back(gain_line(summary));
    std::ranges::move(metric_lines(summary), std::back_inserter(one.details));
    add_caveats(study_caveats(summary, insights_of(summary)), one);
    one.details.insert(one.details.end(), {heading_line(summary), cost_line(summary)});
    return one;
}

Case trial_case(const Summary& summary, const Trial& trial, Result if_failed) {
    const Run& run = trial.run();
    Case one{label_of(trial, run),
             Result::passed,
             trouble(summary.spec, trial, run, summary.logs),
             {trial.point.describe()},
             run.finished ? std::max(0.0, to_seconds(run.run_time({}))) : 0};
    if (const std::string flaw = summary.objection_to(trial); !flaw.empty()) {
        one.message = "cannot be the best: " + flaw;
    }
    if (run.state == State::failed) {
        one.result = if_failed;
    } else if (run.state != State::complete) {
        one.result = Result::skipped;
        one.message = std::string(name_of(run.state)) + (run.note.empty() ? "" : ": " + run.note);
    }
    if (const auto failed = std::ranges::find_if(trial.runs,
                                                 [&](const Run& again) {
                                                     return again.repeat > 0 && again.failure &&
                                                            &again == trial.last_of(again.repeat);
                                                 });
        failed != trial.runs.end()) {
        one.result = if_failed;
        one.message = fmt::format("repeat {}: {}", failed->repeat,
                                  trouble(summary.spec, trial, *failed, summary.logs));
    }
    if (run.value) {
        one.details.push_back(summary.spec.objective.name + ": " +
                              with_unit(run.value, summary.unit, summary.digits));
    }
    for (const Metric& metric : summary.spec.metrics) {
        if (run.metrics.contains(metric.name)) {
            one.details.push_back(
                metric.name + ": " +
                with_unit(metric_in(run.metrics, metric), metric_unit(metric, summary.units)));
        }
    }
    add_caveats(trial_caveats(trial), one);
    return one;
}

std::string totals(const std::vector<Case>& cases) {
    double seconds = 0;
    for (const Case& one : cases) {
        seconds += one.seconds;
    }
    return fmt::format(R"(tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3f}")",
                       cases.size(), std::ranges::count(cases, Result::failure, &Case::result),
                       std::ranges::count(cases, Result::skipped, &Case::result), seconds);
}

} // namespace

std::string write_junit(const Summary& summary, const Expectations& expectations) {
    std::vector<Case> cases{study_case(summary)};
    for (const Expectation& one : expectations) {
        cases.push_back(
            {"expect " + one.text, one.met ? Result::passed : Result::failure, one.values, {}, 0});
    }
    // A search is meant to try points that fail, so whoever says what passing is has the last word.
    const Result if_failed = expectations.empty() ? Result::failure : Result::skipped;
    for (const Trial& trial : summary.trials) {
        cases.push_back(trial_case(summary, trial, if_failed));
    }
    std::string xml = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                                  "<testsuites name=\"ztune\" {0}>\n"
                                  "  <testsuite name=\"{1}\" {0}>\n",
                                  totals(cases), escaped(summary.study));
    for (const Case& one : cases) {
        xml += element_of(one, "ztune." + summary.study);
    }
    return xml + "  </testsuite>\n</testsuites>\n";
}

} // namespace ztune
