#include "io/log.hpp"

#include "util/masking.hpp"
#include "util/strings.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <set>

namespace ztune {
namespace {

Verbosity log_verbosity = Verbosity::normal;
std::uint64_t lines_logged = 0;
std::function<void(std::string_view)> log_redirect;

void emit_log(spdlog::level::level_enum level, const std::string& line) {
    static spdlog::logger logger = [] {
        spdlog::logger created("ztune", std::make_shared<spdlog::sinks::stderr_sink_mt>());
        created.set_pattern("%v");
        return created;
    }();
    if (log_verbosity == Verbosity::quiet && level <= spdlog::level::info) {
        return;
    }
    ++lines_logged;
    if (log_redirect) {
        log_redirect(line);
    } else {
        logger.log(level, spdlog::string_view_t(line));
    }
}

void emit_log_once(spdlog::level::level_enum level, const std::string& line) {
    static std::set<std::string> printed;
    if (printed.insert(line).second) {
        emit_log(level, line);
    }
}

} // namespace

void set_verbosity(Verbosity level) {
    log_verbosity = level;
}

Verbosity verbosity() {
    return log_verbosity;
}

std::uint64_t logged_line_count() {
    return lines_logged;
}

void redirect_log(std::function<void(std::string_view)> sink) {
    log_redirect = std::move(sink);
}

void log_verbose(std::string_view line) {
    if (log_verbosity == Verbosity::verbose) {
        emit_log(spdlog::level::info, safe_for_display(line));
    }
}

void log_advice(std::string_view line) {
    emit_log(spdlog::level::warn, safe_for_display(line));
}

void log_progress(std::string_view line) {
    emit_log(spdlog::level::info, safe_for_display(line));
}

void log_note(std::string_view line) {
    emit_log_once(spdlog::level::info, "note: " + safe_for_display(line));
}

void log_warning(std::string_view line) {
    emit_log_once(spdlog::level::warn, "warning: " + safe_for_display(line));
}

void log_error(std::string_view lines) {
    for (const std::string& line : split(lines, "\n")) {
        emit_log(spdlog::level::err,
                 (line.starts_with(' ') ? "" : "error: ") + safe_for_display(line));
    }
}

} // namespace ztune
