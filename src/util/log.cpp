#include "util/log.hpp"

#include "util/strings.hpp"
#include "util/unicode.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <set>

namespace ztune {
namespace {

bool muted = false;
Verbosity verbosity = Verbosity::normal;

void say(spdlog::level::level_enum level, const std::string& line) {
    static spdlog::logger logger = [] {
        spdlog::logger made("ztune", std::make_shared<spdlog::sinks::stderr_sink_mt>());
        made.set_pattern("%v");
        return made;
    }();
    if (!muted && (verbosity != Verbosity::quiet || level > spdlog::level::info)) {
        logger.log(level, spdlog::string_view_t(line));
    }
}

void say_once(spdlog::level::level_enum level, const std::string& line) {
    static std::set<std::string> said;
    if (!muted && said.insert(line).second) {
        say(level, line);
    }
}

} // namespace

void set_verbosity(Verbosity level) {
    verbosity = level;
}

void mute_log(bool mute) {
    muted = mute;
}

void log_progress(std::string_view line) {
    say(spdlog::level::info, printable(line));
}

void log_note(std::string_view line) {
    say_once(spdlog::level::info, "note: " + printable(line));
}

void log_warning(std::string_view line) {
    say_once(spdlog::level::warn, "warning: " + printable(line));
}

void log_error(std::string_view lines) {
    for (const std::string& line : split(lines, "\n")) {
        say(spdlog::level::err, (line.starts_with(' ') ? "" : "error: ") + printable(line));
    }
}

} // namespace ztune
