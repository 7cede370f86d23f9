#include "cli/advice.hpp"

#include "patch/shell/source_text.hpp"
#include "util/files.hpp"

namespace ztune {

std::string study_command_line(std::string_view command, const Store& store,
                               const StudyRecord& study) {
    return fmt::format("ztune {} --db {} --study {}", command,
                       quoted(display_path(store.path()), shell::Quote::bare),
                       quoted(study.name, shell::Quote::bare));
}

std::string resume_advice(const Store& store, const StudyRecord& study) {
    return "Nothing is lost, and running jobs keep running. To continue: " +
           study_command_line("resume", store, study);
}

std::string stop_advice(const Store& store, const StudyRecord& study) {
    return "Some jobs may still run. To stop them: " + study_command_line("stop", store, study);
}

Unavailable with_advice(const std::exception& error, const std::string& advice) {
    return Unavailable{fmt::format("{}\n  {}", error.what(), advice)};
}

} // namespace ztune
