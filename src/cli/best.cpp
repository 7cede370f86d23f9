#include "cli/output.hpp"
#include "io/log.hpp"
#include "report/gain_text.hpp"
#include "study/jobs/best_job.hpp"
#include "util/masking.hpp"
#include "util/unicode.hpp"

#include <unistd.h>

namespace ztune {
namespace {

/// Escapes control characters. A printed command contains each value's exact bytes, which a
/// terminal must not interpret.
std::string escape_for_terminal(std::string_view text) {
    std::string shown;
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
         text.remove_prefix(end + 1)) {
        shown += printable(text.substr(0, end)) + "\n";
    }
    return shown;
}

} // namespace

int best_command(const Options& options) {
    const Store store(options.database, Store::Open::read_only);
    check_output_file(options, store);
    const StudyRecord study = load_study(store, options.study);
    const StudySummary summary =
        summarize(study, store.trials(study.id), logs_folder(study, store.path()), false);
    if (!summary.best) {
        log_error(
            fmt::format("the study {} has no best trial; 'ztune report' explains why", study.name));
        return exit_code::no_success;
    }
    const Trial& trial = summary.trials[*summary.best];
    const std::string value =
        format_with_unit(summary.reported_value(trial), summary.unit, summary.digits);
    log_progress(fmt::format("trial {}: {}  {}", trial.number,
                             with_objective_name(summary.spec.objective, value),
                             trial.point.describe()));
    const Caveat::Kind caveat = gain_caveat(summary).value_or(Caveat{}).kind;
    if (study.stop_reason.empty()) {
        log_warning("the study has not finished, so this is only the best so far");
    } else if (summary.spec.confirms() && summary.baseline && summary.best != summary.baseline &&
               (caveat == Caveat::Kind::unconfirmed || caveat == Caveat::Kind::within_noise)) {
        log_warning("confirm has not shown that this trial is better than the baseline, because " +
                    why_no_improvement(summary));
    }
    std::string text = trial.point.to_json().dump(true) + "\n";
    if (options.format != "params") {
        const BestJob winner(summary.spec, study, trial, store.path());
        text = options.format == "command" ? winner.command() : winner.job();
    }
    const bool to_terminal = options.writes_to_stdout() && isatty(STDOUT_FILENO) == 1;
    // A job may contain secrets that ztune does not recognise, so only its owner may read the file.
    const bool is_public = options.format == "params" && masker().mask(text) == text;
    write_result(options, to_terminal ? escape_for_terminal(text) : text,
                 is_public ? FileAccess::anyone : FileAccess::owner);
    return exit_code::success;
}

} // namespace ztune
