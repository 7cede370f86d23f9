#include "cli/commands.hpp"
#include "cli/drive.hpp"

namespace ztune {

int stop_command(const Options& options) {
    Store store(options.database, Store::Open::existing);
    const std::string name = load_study(store, options.study).name;
    const StudyLock lock(store.path(), name, StudyLock::IfInUse::ask_holder_to_leave);
    StudyRecord study = load_study(store, name);
    return stop_study(store, study, parse_spec(study.source));
}

} // namespace ztune
