#pragma once

#include "util/non_copyable.hpp"
#include "util/strings.hpp"

namespace ztune {

/// The size and capabilities of the terminal on stderr.
struct TerminalInfo {
    int columns = 80;
    int rows = 24;
    bool unicode = false;
    bool colour = false;
};

/// Returns whether stderr is a terminal with cursor movement, outside a CI system.
bool is_interactive_terminal();

/// Keeps lines at the bottom of the terminal, below the log, and erases them when destroyed. It
/// changes no terminal mode and leaves the cursor on an empty line below them, so a killed process
/// leaves nothing to restore. Only one footer may exist at a time.
class Footer : NonCopyable {
public:
    Footer();
    ~Footer();

    /// Suspends the process after a Ctrl-Z. The signal only wakes the process, so call this after
    /// each wait.
    void handle_suspend();
    /// Returns nothing while another program uses the terminal or the terminal accepts no output.
    std::optional<TerminalInfo> terminal();
    /// Writes the pending log lines, and then `lines` below them. The lines must fit the size that
    /// `terminal` just returned, and may contain no escape codes except colours.
    void draw(Strings lines);
    /// Writes the pending log lines and removes the footer's lines.
    void erase();

private:
    void buffer_log_line(std::string_view line);
    /// Returns false while another program may write to the terminal. Forgets the shown lines if
    /// another program may have written since they were drawn.
    bool owns_terminal();
    /// Counts the rows by which typing has moved the cursor.
    void track_typed_input();

    Strings shown_;
    int drawn_for_columns_ = 0;
    std::string pending_log_;
    /// The size of the complete lines that were typed and have not been read yet.
    int typed_bytes_ = 0;
    int typed_rows_ = 0;
};

/// Hides the footer while this object exists, so that another program can use the terminal.
class FooterPause : NonCopyable {
public:
    FooterPause();
    ~FooterPause();
};

} // namespace ztune
