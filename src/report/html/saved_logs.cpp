#include "report/html/saved_logs.hpp"

#include "extract/cleaner.hpp"
#include "util/unicode.hpp"

#include <fcntl.h>

namespace ztune {
namespace {

constexpr std::size_t end_size = std::size_t{64} << 10U;
constexpr std::size_t most_lines = 15;
constexpr std::size_t longest_line = 500;

} // namespace

std::optional<File> open_log(const Summary& summary, const Trial& trial, const Run& run) {
    const fs::path path = summary.logs / log_file_name(trial.number, run);
    try {
        return fs::is_regular_file(path) && summary.log_of(trial, run)
                   ? File::try_open(path, O_RDONLY)
                   : std::nullopt;
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

Strings last_lines(const File& log) {
    const std::uint64_t size = log.size();
    log.seek(size - std::min<std::uint64_t>(size, end_size));
    const std::string bytes = log.read(end_size);
    Strings lines = split(Cleaner().clean(bytes), "\n");
    if (size > end_size && !lines.empty()) {
        lines.front().insert(0, "...");
    }
    std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
    lines.erase(lines.begin(),
                lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), most_lines)));
    for (std::string& line : lines) {
        line = excerpt(replace_all(line, "\t", "    "), longest_line);
    }
    return lines;
}

} // namespace ztune
