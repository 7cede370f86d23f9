#include "cli/commands.hpp"
#include "cli/run_study.hpp"
#include "study/hook.hpp"
#include "study/ownership.hpp"

namespace ztune {

int resume_command(const Options& options) {
    Store store(options.database, Store::Open::existing);
    const std::string name = load_study(store, options.study).name;
    const StudyLock lock(store.path(), name);
    StudyRecord study = load_study(store, name);
    study.trials = options.overrides.trials.value_or(study.trials);
    study.parallel = options.overrides.parallel.value_or(study.parallel);
    relocate_spec(store, study);
    const Spec spec = parse_spec(study.source);
    check_hooks(spec);
    return run_study(store, lock, study, spec, JobBuilder(spec, study, store.path()), options);
}

} // namespace ztune
