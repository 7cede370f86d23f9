#include "metrics/objective.hpp"
#include "report/caveats.hpp"
#include "report/formats.hpp"
#include "report/metric_changes.hpp"
#include "report/shared_text.hpp"
#include "util/masking.hpp"

namespace ztune {
namespace {

enum class JunitResult : std::uint8_t { passed, failure, skipped };

struct JunitCase {
    std::string name;
    JunitResult result = JunitResult::passed;
    std::string message;
    Strings details;
    double seconds = 0;
};

/// Escapes text for use in an element or a quoted attribute.
std::string escape_xml(std::string_view raw) {
    std::string text = safe_for_display(raw);
    for (const auto& [from, to] : {std::pair("&", "&amp;"),
                                   {"<", "&lt;"},
                                   {">", "&gt;"},
                                   {"\"", "&quot;"},
                                   // These two are valid in UTF-8, but not in XML.
                                   {"\xEF\xBF\xBE", "\\ufffe"},
                                   {"\xEF\xBF\xBF", "\\uffff"}}) {
        text = replace_all(text, from, to);
    }
    return text;
}

/// Returns one test case. The message and details are repeated in the body of a failure, because
/// some JUnit viewers show neither the `message` attribute nor `system-out`.
std::string testcase_xml(const JunitCase& one, const std::string& group) {
    Strings lines = one.details;
    lines.insert(lines.begin(), one.message);
    std::erase(lines, "");
    std::ranges::transform(lines, lines.begin(), escape_xml);
    const std::string body = join(lines, "\n");
    std::string xml = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)",
                                  escape_xml(group), escape_xml(one.name), one.seconds);
    if (one.result != JunitResult::passed) {
        xml += fmt::format("\n      <{0} message=\"{1}\">{2}</{0}>",
                           one.result == JunitResult::failure ? "failure" : "skipped",
                           escape_xml(one.message), body);
    }
    return xml + "\n      <system-out>" + body + "</system-out>\n    </testcase>\n";
}

void add_case_caveats(const Caveats& caveats, JunitCase& one) {
    for (const Caveat& caveat : caveats) {
        one.details.push_back("caveat " + format_with_kind(caveat));
    }
}

JunitCase study_case(const StudySummary& summary) {
    JunitCase one{
        "the study has a best trial", JunitResult::passed, best_result_line(summary), {}, 0};
    if (summary.best) {
        one.details.push_back(summary.best_trial().point.describe());
    } else {
        one.result = summary.end_reason.empty() ? JunitResult::skipped : JunitResult::failure;
    }
    one.details.push_back(gain_line(summary));
    std::ranges::move(metric_lines(summary), std::back_inserter(one.details));
    add_case_caveats(study_caveats(summary, compute_insights(summary)), one);
    one.details.insert(one.details.end(), {heading_line(summary), cost_line(summary)});
    return one;
}

JunitCase trial_case(const StudySummary& summary, const Trial& trial, JunitResult if_failed) {
    const Run& run = trial.run();
    JunitCase one{run_label(trial, run),
                  JunitResult::passed,
                  run_problem(summary.spec, trial, run, summary.logs),
                  {trial.point.describe()},
                  run.finished ? std::max(0.0, to_seconds(run.run_time({}))) : 0};
    if (const std::string reason = summary.disqualification(trial); !reason.empty()) {
        one.message = "cannot be the best: " + reason;
    }
    if (run.state == RunState::failed) {
        one.result = if_failed;
    } else if (run.state != RunState::complete) {
        one.result = JunitResult::skipped;
        one.message = std::string(name_of(run.state)) +
                      (run.prune_reason.empty() ? "" : ": " + run.prune_reason);
    }
    for (const Run& extra_run : trial.runs) {
        if (extra_run.repeat > 0 && extra_run.failure &&
            &extra_run == trial.last_attempt(extra_run.repeat)) {
            one.result = if_failed;
            one.message = fmt::format("repeat {}: {}", extra_run.repeat,
                                      run_problem(summary.spec, trial, extra_run, summary.logs));
            break;
        }
    }
    if (run.value) {
        one.details.push_back(summary.spec.objective.name + ": " +
                              format_with_unit(run.value, summary.unit, summary.digits));
    }
    for (const Metric& metric : summary.spec.metrics) {
        if (run.metrics.contains(metric.name)) {
            one.details.push_back(metric.name + ": " +
                                  format_with_unit(metric_value_in(run.metrics, metric.name),
                                                   metric_unit(metric, summary.units)));
        }
    }
    add_case_caveats(trial_caveats(trial), one);
    return one;
}

std::string suite_attributes(const std::vector<JunitCase>& cases) {
    double seconds = 0;
    for (const JunitCase& one : cases) {
        seconds += one.seconds;
    }
    return fmt::format(
        R"(tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3f}")", cases.size(),
        std::ranges::count(cases, JunitResult::failure, &JunitCase::result),
        std::ranges::count(cases, JunitResult::skipped, &JunitCase::result), seconds);
}

} // namespace

std::string write_junit(const StudySummary& summary, const Expectations& expectations) {
    std::vector<JunitCase> cases{study_case(summary)};
    for (const Expectation& one : expectations) {
        cases.push_back({"expect " + one.text,
                         one.met ? JunitResult::passed : JunitResult::failure,
                         one.values,
                         {},
                         0});
    }
    // A search is expected to try points that fail. If the user has defined success with
    // `--expect`, failed trials therefore count as skipped.
    const JunitResult if_failed =
        expectations.empty() ? JunitResult::failure : JunitResult::skipped;
    for (const Trial& trial : summary.trials) {
        cases.push_back(trial_case(summary, trial, if_failed));
    }
    std::string xml = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                                  "<testsuites name=\"ztune\" {0}>\n"
                                  "  <testsuite name=\"{1}\" {0}>\n",
                                  suite_attributes(cases), escape_xml(summary.study));
    for (const JunitCase& one : cases) {
        xml += testcase_xml(one, "ztune." + summary.study);
    }
    return xml + "  </testsuite>\n</testsuites>\n";
}

} // namespace ztune
