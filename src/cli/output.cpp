#include "cli/output.hpp"

#include "util/files.hpp"

#include <cerrno>
#include <cstdio>
#include <fcntl.h>

namespace ztune {

void print_result(std::string_view text) {
    const bool written =
        std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
    if (!written && errno != EPIPE) {
        fail_on_file("write to", "stdout");
    }
}

void write_result(const Options& options, std::string_view text) {
    if (options.output_file.empty() || options.output_file == "-") {
        print_result(text);
        return;
    }
    if (std::error_code ignored; fs::equivalent(options.output_file, options.database, ignored)) {
        fail("-o {} would overwrite the database", options.output_file);
    }
    File(options.output_file, O_WRONLY | O_CREAT | O_TRUNC).write(text);
}

} // namespace ztune
