#include "cli/output.hpp"

#include "patch/shell/source_text.hpp"
#include "util/files.hpp"
#include "util/masking.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <fcntl.h>

namespace ztune {

void print_result(std::string_view text) {
    print_verbatim(masker().mask(text));
}

void print_verbatim(std::string_view text) {
    const bool written =
        std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
    if (!written && errno != EPIPE) {
        fail_on_file("write to", "stdout");
    }
}

void check_output_file(const Options& options, const Store& store) {
    if (options.writes_to_stdout()) {
        return;
    }
    if (const std::string role = describe_study_file(options.output_file, store); !role.empty()) {
        fail("-o {} would overwrite {}; choose another file", options.output_file, role);
    }
}

void write_result(const Options& options, std::string_view text, FileAccess readers) {
    if (options.writes_to_stdout()) {
        print_verbatim(text);
        return;
    }
    const File file(options.output_file, O_WRONLY | O_CREAT,
                    readers == FileAccess::owner ? File::owner_only : File::default_mode);
    if (struct stat status{}; ::fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode)) {
        // The file may already exist with a wider mode. That mode cannot be changed if another user
        // owns the file.
        if (readers == FileAccess::owner && (status.st_mode & (S_IRWXG | S_IRWXO)) != 0 &&
            ::fchmod(file.descriptor(), status.st_mode & S_IRWXU) != 0 &&
            masker().mask(text) != text) {
            fail_on_file("keep the job's secrets from other readers of", options.output_file);
        }
        file.truncate(0);
    }
    file.write(text);
}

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
