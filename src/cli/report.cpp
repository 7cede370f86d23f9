#include "cli/output.hpp"
#include "io/log.hpp"
#include "report/formats.hpp"
#include "store/study_lock.hpp"

namespace ztune {
namespace {

/// Returns the format that `--format` names, or else the one for the output file's extension.
ReportFormat chosen_format(const Options& options) {
    const std::string extension = lower(fs::path(options.output_file).extension().string());
    for (const ReportFormat& format : report_formats) {
        if (options.format.empty() ? format.extension == extension
                                   : format.name == options.format) {
            return format;
        }
    }
    return report_formats.front();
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
    write_result(options, chosen_format(options).write(summary, expectations), FileAccess::anyone);
    if (!expectations.empty() && summary.end_reason.empty()) {
        log_warning(
            "the study has not finished, so --expect checks only the trials that have run so far");
    }
    for (const Expectation& expectation : expectations) {
        if (!expectation.met) {
            log_error(fmt::format("--expect '{}' is not met{}{}", expectation.text,
                                  expectation.values.empty() ? "" : ": ", expectation.values));
        }
    }
    return std::ranges::all_of(expectations, &Expectation::met) ? exit_code::success
                                                                : exit_code::expectation_failed;
}

} // namespace ztune
