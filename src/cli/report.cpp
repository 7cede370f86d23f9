#include "cli/commands.hpp"
#include "cli/drive.hpp"
#include "report/writers.hpp"
#include "store/study_lock.hpp"

#include <fcntl.h>

namespace ztune {

int report_command(const Options& options) {
    const Store store(options.database, Store::Open::to_read);
    const StudyRecord study = load_study(store, options.study);
    const Summary summary =
        summarize(study, store.trials(study.id), logs_folder(study, store.path()),
                  StudyLock::is_held(store.path(), study.name));
    const std::string text = options.format == "json" ? write_json(summary) : write_text(summary);
    if (options.output_file.empty() || options.output_file == "-") {
        print_result(text);
        return exit_code::done;
    }
    if (std::error_code ignored; fs::equivalent(options.output_file, store.path(), ignored)) {
        fail("-o {} would overwrite the database", options.output_file);
    }
    File(options.output_file, O_WRONLY | O_CREAT | O_TRUNC).write(text);
    return exit_code::done;
}

} // namespace ztune
