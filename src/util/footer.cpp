#include "util/footer.hpp"

#include "util/columns.hpp"
#include "util/log.hpp"
#include "util/signals.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

namespace ztune {
namespace {

constexpr std::string_view up = "\x1b[A";
constexpr std::string_view clear_row = "\x1b[2K";
/// A line that the terminal finds wider than ztune does must still take one row.
constexpr std::string_view stop_wrapping = "\x1b[?7l";
constexpr std::string_view wrap_again = "\x1b[?7h";
constexpr std::size_t most_held_back = std::size_t{1} << 20U;

Footer* current = nullptr;
int loans = 0;
volatile std::sig_atomic_t suspending = 0;
volatile std::sig_atomic_t continued = 0;

extern "C" void on_job_control(int number) {
    const int saved = errno;
    (number == SIGTSTP ? suspending : continued) = 1;
    wake_up();
    errno = saved;
}

void handle_job_control(void (*handler)(int)) {
    for (const int number : {SIGTSTP, SIGCONT}) {
        struct sigaction action{};
        ::sigaction(number, nullptr, &action);
        if (action.sa_handler != SIG_IGN) {
            action.sa_handler = handler;
            action.sa_flags = SA_RESTART;
            ::sigaction(number, &action, nullptr);
        }
    }
}

std::string variable(const char* name) {
    const char* const value = std::getenv(name);
    return value != nullptr ? lower(value) : "";
}

bool is_utf8_locale() {
    for (const char* const name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        if (const std::string locale = variable(name); !locale.empty()) {
            return contains(replace_all(locale, "-", ""), "utf8");
        }
    }
    return false;
}

/// Most terminals fold the rows that a narrower window has no room for; these two cut them.
bool folds_rows() {
    const std::string kind = variable("TERM");
    return kind != "linux" && (variable("XTERM_VERSION").empty() || !kind.starts_with("xterm"));
}

Screen current_screen() {
    Screen screen;
    if (winsize size{}; ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        screen.columns = size.ws_col;
        screen.rows = size.ws_row > 0 ? size.ws_row : screen.rows;
    }
    screen.unicode = is_utf8_locale();
    screen.colour = variable("NO_COLOR").empty();
    return screen;
}

int rows_taken(std::string line, int columns) {
    for (std::size_t at = 0; (at = line.find('\x1b', at)) != std::string::npos;) {
        line.erase(at, line.find('m', at) + 1 - at);
    }
    int rows = 1;
    for (; columns_of(line) > columns && folds_rows(); ++rows) {
        line.erase(0, std::max<std::size_t>(clipped(line, columns, "").size(), 1));
    }
    return rows;
}

std::string repeated(std::string_view text, std::ptrdiff_t times) {
    std::string out;
    for (; times > 0; --times) {
        out += text;
    }
    return out;
}

bool takes_output(int milliseconds) {
    pollfd entry{STDERR_FILENO, POLLOUT, 0};
    return ::poll(&entry, 1, milliseconds) > 0;
}

/// A terminal that is gone is no reason to end a study.
void put(std::string_view text) {
    while (!text.empty()) {
        if (const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size()); written > 0) {
            text.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno != EINTR && (errno != EAGAIN || !takes_output(1000))) {
            return;
        }
    }
}

} // namespace

bool is_watched_terminal() {
    const auto is_set = [](const char* name) {
        return !one_of(variable(name), {"", "0", "false"});
    };
    return ::isatty(STDERR_FILENO) == 1 && !one_of(variable("TERM"), {"", "dumb", "unknown"}) &&
           std::ranges::none_of(
               std::initializer_list{"CI", "JENKINS_URL", "TEAMCITY_VERSION", "TF_BUILD"}, is_set);
}

Footer::Footer() {
    current = this;
    handle_job_control(on_job_control);
    divert_log([this](std::string_view line) { take(line); });
}

Footer::~Footer() {
    attend();
    erase();
    divert_log({});
    handle_job_control(SIG_DFL);
    current = nullptr;
}

// A line waits for the next frame, so that many quick trials cost few redraws.
void Footer::take(std::string_view line) {
    logged_.append(line).append("\n");
    if (shown_.empty() || logged_.size() > most_held_back) {
        erase();
    }
}

bool Footer::is_ours() {
    // A pager, or the prompt of a shell that this process has left, reads key by key.
    termios modes{};
    const pid_t owner = ::tcgetpgrp(STDERR_FILENO);
    const bool ours = loans == 0 && (owner <= 0 || owner == ::getpgrp()) &&
                      ::tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) != 0;
    if (continued != 0 || !ours) {
        continued = 0;
        shown_.clear();
    }
    return ours;
}

void Footer::notice_typing() {
    int typed = 0;
    termios modes{};
    ::ioctl(STDERR_FILENO, FIONREAD, &typed);
    ::tcgetattr(STDERR_FILENO, &modes);
    typed_rows_ += std::exchange(typed_, typed) < typed && (modes.c_lflag & ECHO) != 0 ? 1 : 0;
}

void Footer::attend() {
    if (suspending != 0) {
        suspending = 0;
        erase();
        handle_job_control(SIG_DFL);
        ::raise(SIGTSTP);
        handle_job_control(on_job_control);
    }
}

std::optional<Screen> Footer::screen() {
    if (!is_ours()) {
        erase();
        return std::nullopt;
    }
    notice_typing();
    return takes_output(0) ? std::optional(current_screen()) : std::nullopt;
}

void Footer::erase() {
    is_ours();
    draw({});
}

void Footer::draw(Strings lines) {
    if (shown_.empty() && lines.empty()) {
        put(std::exchange(logged_, {}));
        return;
    }
    notice_typing();
    const int columns = current_screen().columns;
    const bool in_place = logged_.empty() && typed_rows_ == 0 && columns == drawn_for_columns_;
    if (in_place && lines == shown_) {
        return;
    }
    const std::string clear_above = std::string(up).append(clear_row);
    std::string out = std::string("\r").append(clear_row);
    if (shown_.empty()) {
        // These wrap exactly if another program has left a line unfinished.
        out = repeated(" ", columns) + out;
    } else if (in_place) {
        const auto kept = std::min(std::ssize(shown_), std::ssize(lines));
        out += repeated(clear_above, std::ssize(shown_) - kept) + repeated(up, kept);
    } else {
        int rows = typed_rows_;
        for (const std::string& line : std::exchange(shown_, {})) {
            rows += rows_taken(line, columns);
        }
        out += repeated(clear_above, rows);
    }
    out.append(std::exchange(logged_, {})).append(stop_wrapping);
    for (std::size_t i = 0; i < lines.size(); ++i) {
        if (i >= shown_.size() || lines[i] != shown_[i]) {
            out.append(clear_row).append(lines[i]);
        }
        out += "\r\n";
    }
    put(out.append(wrap_again));
    shown_ = std::move(lines);
    drawn_for_columns_ = columns;
    typed_rows_ = 0;
}

TerminalLoan::TerminalLoan() {
    if (current != nullptr) {
        current->erase();
    }
    ++loans;
}

TerminalLoan::~TerminalLoan() {
    --loans;
}

} // namespace ztune
