#include "util/log.hpp"

#include "util/masking.hpp"
#include "util/strings.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <set>

namespace ztune {
namespace {

bool muted = false;
Verbosity chosen = Verbosity::normal;
std::uint64_t said_so_far = 0;
std::function<void(std::string_view)> diversion;

void say(spdlog::level::level_enum level, const std::string& line) {
    static spdlog::logger logger = [] {
        spdlog::logger made("ztune", std::make_shared<spdlog::sinks::stderr_sink_mt>());
        made.set_pattern("%v");
        return made;
    }();
    if (muted || (chosen == Verbosity::quiet && level <= spdlog::level::info)) {
        return;
    }
    ++said_so_far;
    if (diversion) {
        diversion(line);
    } else {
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
    chosen = level;
}

Verbosity verbosity() {
    return chosen;
}

std::uint64_t lines_said() {
    return said_so_far;
}

void divert_log(std::function<void(std::string_view)> taker) {
    diversion = std::move(taker);
}

void mute_log(bool mute) {
    muted = mute;
}

void log_detail(std::string_view line) {
    if (chosen == Verbosity::verbose) {
        say(spdlog::level::info, displayed(line));
    }
}

void log_advice(std::string_view line) {
    say(spdlog::level::warn, displayed(line));
}

void log_progress(std::string_view line) {
    say(spdlog::level::info, displayed(line));
}

void log_note(std::string_view line) {
    say_once(spdlog::level::info, "note: " + displayed(line));
}

void log_warning(std::string_view line) {
    say_once(spdlog::level::warn, "warning: " + displayed(line));
}

void log_error(std::string_view lines) {
    for (const std::string& line : split(lines, "\n")) {
        say(spdlog::level::err, (line.starts_with(' ') ? "" : "error: ") + displayed(line));
    }
}

} // namespace ztune
