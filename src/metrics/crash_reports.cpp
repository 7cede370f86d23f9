#include "metrics/crash_reports.hpp"

#include "util/strings.hpp"

#include <fmt/core.h>

#include <array>

namespace ztune {
namespace {

constexpr std::size_t max_report_length = 160;
constexpr std::size_t max_failures = 64;

/// The signals whose numbers are the same on every system.
constexpr std::array<std::pair<int, std::string_view>, 8> signal_names{{{1, "SIGHUP"},
                                                                        {2, "SIGINT"},
                                                                        {4, "SIGILL"},
                                                                        {6, "SIGABRT"},
                                                                        {8, "SIGFPE"},
                                                                        {9, "SIGKILL"},
                                                                        {11, "SIGSEGV"},
                                                                        {15, "SIGTERM"}}};

int parse_digit_words(std::string_view text) {
    static const Strings digits = split(crash_report::digits, " ");
    int number = 0;
    for (const std::string& word : split(text, " ")) {
        if (const auto digit = std::ranges::find(digits, word);
            digit != digits.end() && number < 100) {
            number = (10 * number) + static_cast<int>(digit - digits.begin());
        }
    }
    return number;
}

bool may_start_report(std::string_view text) {
    return crash_report::prefix.starts_with(text.substr(0, crash_report::prefix.size()));
}

} // namespace

void CrashReportParser::feed(std::string_view text) {
    if (const std::string cut = std::exchange(unfinished_, {}); !cut.empty()) {
        read_lines(cut + std::string(text.substr(0, max_report_length)), cut.size());
    }
    if (unfinished_.empty()) {
        read_lines(text, text.size());
    }
}

void CrashReportParser::read_lines(std::string_view text, std::size_t limit) {
    constexpr char first = crash_report::prefix[0];
    for (std::size_t at = text.find(first); at < limit; at = text.find(first, at + 1)) {
        const std::string_view line = text.substr(at, max_report_length);
        if (!may_start_report(line)) {
            continue;
        }
        if (const std::size_t end = line.find('\n'); end != std::string_view::npos) {
            read_line(line.substr(0, end));
        } else if (line.size() < max_report_length) {
            unfinished_ = line;
            return;
        }
    }
}

void CrashReportParser::read_line(std::string_view line) {
    line.remove_prefix(crash_report::prefix.size());
    const std::string program(line.substr(0, line.find(' ')));
    const std::string_view event = trim(line.substr(program.size()));
    if (event == crash_report::retried) {
        std::erase_if(failures_, [&](const auto& failure) { return failure.first == program; });
        retried_ = true;
    } else if (event.starts_with(crash_report::failed) && failures_.size() < max_failures) {
        failures_.emplace_back(program, parse_digit_words(event));
    }
}

std::string CrashReportParser::failure() const {
    if (failures_.empty()) {
        return "";
    }
    const auto& [label, status] = failures_.front();
    // The part after a colon only distinguishes two commands with the same name.
    const std::string name = label.substr(0, label.find(':'));
    const std::string program = name == "program" ? "the program" : name;
    for (const auto& [number, signal] : signal_names) {
        if (status == 128 + number) {
            return fmt::format("{} was killed by {} (exit code {})", program, signal, status);
        }
    }
    return status == 0 ? program + " failed"
                       : fmt::format("{} failed with exit code {}", program, status);
}

} // namespace ztune
