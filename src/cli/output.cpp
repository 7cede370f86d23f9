#include "cli/output.hpp"

#include "study/setup/study_files.hpp"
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

} // namespace ztune
