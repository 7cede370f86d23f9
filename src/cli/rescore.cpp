#include "study/scoring/rescore.hpp"

#include "cli/output.hpp"
#include "io/log.hpp"
#include "report/formats.hpp"
#include "search/spec_checks/spec_checks.hpp"
#include "store/study_lock.hpp"
#include "study/hooks/hook.hpp"
#include "study/setup/ownership.hpp"

namespace ztune {
namespace {

/// Returns the study to rescore if `--study` is not given. The study that ran last may belong to
/// another spec, and then its objective must not be overwritten.
std::string choose_study_name(const Store& store, const SpecSource& source, const Spec& spec) {
    const StudyRecord last = load_study(store, "");
    std::error_code ignored;
    return fs::equivalent(last.source.path, source.path, ignored) || !store.find_study(spec.name)
               ? last.name
               : spec.name;
}

} // namespace

int rescore_command(const Options& options) {
    const SpecSource source = read_spec_file(options.spec);
    const Spec spec = parse_spec(source);
    check_hooks(spec);
    std::ranges::for_each(check_feasibility(spec), log_warning);
    Store store(options.database, Store::Open::existing);
    const std::string name = options.study.empty() ? choose_study_name(store, source, spec)
                                                   : load_study(store, options.study).name;
    const StudyLock lock(store.path(), name);
    StudyRecord study = load_study(store, name);
    const File logs_lock = claim_logs_folder(store, study);
    const RescoreResult result = rescore(store, study, source);
    if (!result.error.empty()) {
        log_error("this objective gives no trial a value, so nothing was changed\n  " +
                  result.error);
        return exit_code::no_success;
    }
    log_progress(fmt::format("study {}: read the logs of {} job{} again; {} changed", name,
                             result.read, result.read == 1 ? "" : "s", result.changed));
    if (study.stop_reason.empty()) {
        log_progress("To continue: " + study_command_line("resume", store, study));
    }
    const StudySummary summary =
        summarize(study, store.trials(study.id), logs_folder(study, store.path()), false);
    print_result(write_text(summary, {}));
    return summary.count(RunState::complete) > 0 ? exit_code::success : exit_code::no_success;
}

} // namespace ztune
