#include "report/html/saved_logs.hpp"

#include "metrics/ansi_stripper.hpp"
#include "util/unicode.hpp"

#include <fcntl.h>

namespace ztune {
namespace {

constexpr std::size_t log_tail_bytes = std::size_t{64} << 10U;
constexpr std::size_t max_tail_lines = 15;
constexpr std::size_t max_tail_line_length = 500;

} // namespace

std::optional<File> open_saved_log(const StudySummary& summary, const Trial& trial,
                                   const Run& run) {
    const fs::path path = summary.logs / log_file_name(trial.number, run);
    try {
        return fs::is_regular_file(path) && summary.log_path(trial, run)
                   ? File::try_open(path, O_RDONLY)
                   : std::nullopt;
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

Strings read_log_tail(const File& log) {
    const std::uint64_t size = log.size();
    log.seek(size - std::min<std::uint64_t>(size, log_tail_bytes));
    const std::string bytes = log.read(log_tail_bytes);
    Strings lines = split(AnsiStripper().strip(bytes), "\n");
    if (size > log_tail_bytes && !lines.empty()) {
        lines.front().insert(0, "...");
    }
    std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
    lines.erase(lines.begin(),
                lines.end() - static_cast<std::ptrdiff_t>(std::min(lines.size(), max_tail_lines)));
    for (std::string& line : lines) {
        line = excerpt(replace_all(line, "\t", "    "), max_tail_line_length);
    }
    return lines;
}

} // namespace ztune
