#include "cli/workplace.hpp"

#include "backend/factory.hpp"
#include "report/writers.hpp"
#include "util/log.hpp"

#include <fcntl.h>

namespace ztune {

std::unique_ptr<Backend> backend_of(const Store& store, const StudyRecord& study,
                                    const Spec& spec) {
    return open_backend(spec, study.base, study.id, jobs_folder(store.path()));
}

Study::Listener progress(const Spec& spec, const fs::path& logs) {
    return [&spec, logs, earlier_best = std::optional<double>()](const Trial& trial, const Run& run,
                                                                 const Trial* best) mutable {
        log_progress(progress_line(spec, trial, run, best, earlier_best, logs));
        earlier_best = best != nullptr ? best->run().value : std::nullopt;
        if (run.failure && run.failure->reason == Reason::no_match && !spec.objective.exec) {
            log_note("to mend the objective, try it with 'ztune check SPEC --log FILE'; then "
                     "'ztune rescore SPEC' reads the saved logs again");
        }
    };
}

File claim_logs_folder(const fs::path& logs, bool fresh) {
    make_folders(logs);
    File folder(logs, O_RDONLY);
    if (!folder.try_lock_inheritably()) {
        throw LogsInUse(fmt::format("another study is writing its logs to {}; wait for it or stop "
                                    "it, or give a new study another --name or --output",
                                    display_path(logs)));
    }
    if (fresh && fs::exists(logs / log_file_name(0, {}))) {
        log_warning(fmt::format("{} holds the logs of an earlier study, which this one overwrites",
                                display_path(logs)));
    }
    return folder;
}

} // namespace ztune
