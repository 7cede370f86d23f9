#include "study/rescore.hpp"

#include "cli/advice.hpp"
#include "cli/output.hpp"
#include "report/writers.hpp"
#include "search/checks.hpp"
#include "store/study_lock.hpp"
#include "study/hook.hpp"
#include "study/logs_claim.hpp"
#include "util/log.hpp"
#include "util/yaml.hpp"

namespace ztune {
namespace {

/// The last run may be another spec's, whose objective must not be overwritten.
std::string study_for(const Store& store, const SpecSource& source, const Spec& spec) {
    const StudyRecord last = load_study(store, "");
    std::error_code ignored;
    return fs::equivalent(last.source.path, source.path, ignored) || !store.find_study(spec.name)
               ? last.name
               : spec.name;
}

} // namespace

int rescore_command(const Options& options) {
    const SpecSource source{fs::absolute(options.spec), read_yaml_text(options.spec)};
    const Spec spec = parse_spec(source);
    check_hooks(spec);
    std::ranges::for_each(check_search(spec), log_warning);
    Store store(options.database, Store::Open::existing);
    const std::string name = options.study.empty() ? study_for(store, source, spec)
                                                   : load_study(store, options.study).name;
    const StudyLock lock(store.path(), name);
    StudyRecord study = load_study(store, name);
    const File claim = claim_logs_folder(store, study);
    const Rescored result = rescore(store, study, source);
    if (!result.refusal.empty()) {
        log_error("this objective gives no trial a value, so nothing was changed\n  " +
                  result.refusal);
        return exit_code::no_success;
    }
    log_progress(fmt::format("study {}: read the logs of {} job{} again; {} changed", name,
                             result.read, result.read == 1 ? "" : "s", result.changed));
    if (study.ending.empty()) {
        log_progress("To go on: " + command_line("resume", store, study));
    }
    const Summary summary =
        summarize(study, store.trials(study.id), logs_folder(study, store.path()), false);
    print_result(write_text(summary));
    return summary.count(State::complete) > 0 ? exit_code::done : exit_code::no_success;
}

} // namespace ztune
