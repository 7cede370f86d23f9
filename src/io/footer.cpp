#include "io/footer.hpp"

#include "io/log.hpp"
#include "io/signals.hpp"
#include "util/environment.hpp"
#include "util/unicode.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

namespace ztune {
namespace {

constexpr std::string_view cursor_up = "\x1b[A";
constexpr std::string_view clear_row = "\x1b[2K";
/// Wrapping is disabled so that a line takes one row even if the terminal measures it as wider.
constexpr std::string_view disable_wrap = "\x1b[?7l";
constexpr std::string_view enable_wrap = "\x1b[?7h";
constexpr std::size_t max_buffered_log = std::size_t{1} << 20U;

Footer* active_footer = nullptr;
int footer_pauses = 0;
volatile std::sig_atomic_t got_sigtstp = 0;
volatile std::sig_atomic_t got_sigcont = 0;

extern "C" void on_job_control(int number) {
    const int saved = errno;
    (number == SIGTSTP ? got_sigtstp : got_sigcont) = 1;
    wake_up();
    errno = saved;
}

std::string lowercase_env(const char* name) {
    return lower(getenv_or_empty(name));
}

bool is_utf8_locale() {
    for (const char* const name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        if (const std::string locale = lowercase_env(name); !locale.empty()) {
            return contains(replace_all(locale, "-", ""), "utf8");
        }
    }
    return false;
}

/// Returns whether the terminal rewraps long rows when its window narrows. The Linux console and
/// xterm truncate the rows instead.
bool terminal_reflows() {
    const std::string kind = lowercase_env("TERM");
    return kind != "linux" &&
           (lowercase_env("XTERM_VERSION").empty() || !kind.starts_with("xterm"));
}

TerminalInfo query_terminal() {
    TerminalInfo terminal;
    if (winsize size{}; ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        terminal.columns = size.ws_col;
        terminal.rows = size.ws_row > 0 ? size.ws_row : terminal.rows;
    }
    terminal.unicode = is_utf8_locale();
    terminal.colour = lowercase_env("NO_COLOR").empty();
    return terminal;
}

int count_rows(std::string line, int columns) {
    for (std::size_t at = 0; (at = line.find('\x1b', at)) != std::string::npos;) {
        line.erase(at, line.find('m', at) + 1 - at);
    }
    int rows = 1;
    for (; display_width(line) > columns && terminal_reflows(); ++rows) {
        line.erase(0, std::max<std::size_t>(truncate_to_width(line, columns, "").size(), 1));
    }
    return rows;
}

std::string repeat_text(std::string_view text, std::ptrdiff_t times) {
    std::string out;
    for (; times > 0; --times) {
        out += text;
    }
    return out;
}

bool stderr_is_writable(int milliseconds) {
    pollfd entry{STDERR_FILENO, POLLOUT, 0};
    return ::poll(&entry, 1, milliseconds) > 0;
}

/// Write errors are ignored, because a closed terminal must not end a study.
void write_stderr(std::string_view text) {
    while (!text.empty()) {
        if (const ssize_t written = ::write(STDERR_FILENO, text.data(), text.size()); written > 0) {
            text.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno != EINTR && (errno != EAGAIN || !stderr_is_writable(1000))) {
            return;
        }
    }
}

} // namespace

bool is_interactive_terminal() {
    const auto is_set = [](const char* name) {
        return !one_of(lowercase_env(name), {"", "0", "false"});
    };
    return ::isatty(STDERR_FILENO) == 1 &&
           !one_of(lowercase_env("TERM"), {"", "dumb", "unknown"}) &&
           std::ranges::none_of(
               std::initializer_list{"CI", "JENKINS_URL", "TEAMCITY_VERSION", "TF_BUILD"}, is_set);
}

Footer::Footer() {
    active_footer = this;
    set_signal_handler({SIGTSTP, SIGCONT}, on_job_control);
    redirect_log([this](std::string_view line) { buffer_log_line(line); });
}

Footer::~Footer() {
    handle_suspend();
    erase();
    redirect_log({});
    set_signal_handler({SIGTSTP, SIGCONT}, SIG_DFL);
    active_footer = nullptr;
}

// Log lines wait for the next frame, so that many quick trials cause few redraws.
void Footer::buffer_log_line(std::string_view line) {
    pending_log_.append(line).append("\n");
    if (shown_.empty() || pending_log_.size() > max_buffered_log) {
        erase();
    }
}

bool Footer::owns_terminal() {
    // Non-canonical mode means that a pager or a shell prompt is reading from the terminal.
    termios modes{};
    const pid_t owner = ::tcgetpgrp(STDERR_FILENO);
    const bool ours = footer_pauses == 0 && (owner <= 0 || owner == ::getpgrp()) &&
                      ::tcgetattr(STDERR_FILENO, &modes) == 0 && (modes.c_lflag & ICANON) != 0;
    if (got_sigcont != 0 || !ours) {
        got_sigcont = 0;
        shown_.clear();
    }
    return ours;
}

void Footer::track_typed_input() {
    int typed = 0;
    termios modes{};
    ::ioctl(STDERR_FILENO, FIONREAD, &typed);
    ::tcgetattr(STDERR_FILENO, &modes);
    typed_rows_ +=
        std::exchange(typed_bytes_, typed) < typed && (modes.c_lflag & ECHO) != 0 ? 1 : 0;
}

void Footer::handle_suspend() {
    if (got_sigtstp != 0) {
        got_sigtstp = 0;
        erase();
        set_signal_handler({SIGTSTP, SIGCONT}, SIG_DFL);
        ::raise(SIGTSTP);
        set_signal_handler({SIGTSTP, SIGCONT}, on_job_control);
    }
}

std::optional<TerminalInfo> Footer::terminal() {
    if (!owns_terminal()) {
        erase();
        return std::nullopt;
    }
    track_typed_input();
    return stderr_is_writable(0) ? std::optional(query_terminal()) : std::nullopt;
}

void Footer::erase() {
    owns_terminal();
    draw({});
}

void Footer::draw(Strings lines) {
    if (shown_.empty() && lines.empty()) {
        write_stderr(std::exchange(pending_log_, {}));
        return;
    }
    track_typed_input();
    const int columns = query_terminal().columns;
    const bool in_place = pending_log_.empty() && typed_rows_ == 0 && columns == drawn_for_columns_;
    if (in_place && lines == shown_) {
        return;
    }
    const std::string clear_above = std::string(cursor_up).append(clear_row);
    std::string out = std::string("\r").append(clear_row);
    if (shown_.empty()) {
        // These spaces wrap to a new row only if another program left a line unfinished.
        out = repeat_text(" ", columns) + out;
    } else if (in_place) {
        const auto kept = std::min(std::ssize(shown_), std::ssize(lines));
        out += repeat_text(clear_above, std::ssize(shown_) - kept) + repeat_text(cursor_up, kept);
    } else {
        int rows = typed_rows_;
        for (const std::string& line : std::exchange(shown_, {})) {
            rows += count_rows(line, columns);
        }
        out += repeat_text(clear_above, rows);
    }
    out.append(std::exchange(pending_log_, {})).append(disable_wrap);
    for (std::size_t i = 0; i < lines.size(); ++i) {
        if (i >= shown_.size() || lines[i] != shown_[i]) {
            out.append(clear_row).append(lines[i]);
        }
        out += "\r\n";
    }
    write_stderr(out.append(enable_wrap));
    shown_ = std::move(lines);
    drawn_for_columns_ = columns;
    typed_rows_ = 0;
}

FooterPause::FooterPause() {
    if (active_footer != nullptr) {
        active_footer->erase();
    }
    ++footer_pauses;
}

FooterPause::~FooterPause() {
    --footer_pauses;
}

} // namespace ztune
