#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "report/writers.hpp"
#include "store/study_lock.hpp"

namespace ztune {

int report_command(const Options& options) {
    const Store store(options.database, Store::Open::to_read);
    const StudyRecord study = load_study(store, options.study);
    const Summary summary =
        summarize(study, store.trials(study.id), logs_folder(study, store.path()),
                  StudyLock::is_held(store.path(), study.name));
    write_result(options, options.format == "html"   ? write_html(summary)
                          : options.format == "json" ? write_json(summary)
                                                     : write_text(summary));
    return exit_code::done;
}

} // namespace ztune
