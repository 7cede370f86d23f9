#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "io/log.hpp"
#include "report/writers.hpp"
#include "store/study_lock.hpp"

namespace ztune {
namespace {

std::string report_format(const Options& options) {
    const std::string extension = lower(fs::path(options.output_file).extension().string());
    const std::map<std::string, std::string> formats{{".json", "json"},   {".csv", "csv"},
                                                     {".md", "markdown"}, {".html", "html"},
                                                     {".xml", "junit"},   {".swf", "swf"}};
    return options.format.empty() && formats.contains(extension) ? formats.at(extension)
                                                                 : options.format;
}

std::string render_report(const std::string& format, const StudySummary& summary,
                          const Expectations& expectations) {
    if (format == "json") {
        return write_json(summary);
    }
    if (format == "csv") {
        return write_csv(summary);
    }
    if (format == "markdown") {
        return write_markdown(summary, expectations);
    }
    if (format == "junit") {
        return write_junit(summary, expectations);
    }
    if (format == "swf") {
        return write_swf(summary);
    }
    return format == "html" ? write_html(summary) : write_text(summary);
}

} // namespace

int report_command(const Options& options) {
    const Store store(options.database, Store::Open::read_only);
    check_output_file(options, store);
    const StudyRecord study = load_study(store, options.study);
    const StudySummary summary =
        summarize(study, store.trials(study.id), logs_folder(study, store.path()),
                  StudyLock::is_held(store.path(), study.name));
    const Expectations expectations = check_expectations(summary, options.expectations);
    write_result(options, render_report(report_format(options), summary, expectations),
                 FileAccess::anyone);
    if (!expectations.empty() && summary.end_reason.empty()) {
        log_warning("the study has not finished, so --expect sees only its trials so far");
    }
    for (const Expectation& one : expectations) {
        if (!one.met) {
            log_error(fmt::format("--expect '{}' is not met{}{}", one.text,
                                  one.values.empty() ? "" : ": ", one.values));
        }
    }
    return std::ranges::all_of(expectations, &Expectation::met) ? exit_code::success
                                                                : exit_code::expectation_failed;
}

} // namespace ztune
