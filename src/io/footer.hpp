#pragma once

#include "util/non_copyable.hpp"
#include "util/strings.hpp"

namespace ztune {

/// What stderr's terminal can show.
struct TerminalInfo {
    int columns = 80;
    int rows = 24;
    bool unicode = false;
    bool colour = false;
};

/// Whether stderr is a terminal whose cursor can move, and no CI system's.
bool is_interactive_terminal();

/// Lines that stay at the bottom of stderr's terminal, below what is logged, and are erased with
/// this object. It changes no mode of the terminal and leaves the cursor on an empty line below
/// them, so a process that is killed has nothing to undo. There is one at a time.
class Footer : NonCopyable {
public:
    Footer();
    ~Footer();

    /// Carries out a Ctrl-Z, which only wakes the process up, so call this after each wait.
    void handle_suspend();
    /// Nothing while the terminal is someone else's, or takes no output.
    std::optional<TerminalInfo> terminal();
    /// Writes what has been logged since the last call, and these lines below it. They must fit the
    /// `screen` just given, and hold no escapes but colours.
    void draw(Strings lines);
    /// Writes what has been logged, and takes the lines away.
    void erase();

private:
    void buffer_log_line(std::string_view line);
    /// Forgets the lines if someone else may have written since. False while that can go on.
    bool owns_terminal();
    /// Counts the rows by which typing has moved the cursor.
    void track_typed_input();

    Strings shown_;
    int drawn_for_columns_ = 0;
    std::string pending_log_;
    /// The bytes of the whole lines that wait to be read from the terminal.
    int typed_bytes_ = 0;
    int typed_rows_ = 0;
};

/// While one lasts no footer shows, so that another program can use the terminal.
class FooterPause : NonCopyable {
public:
    FooterPause();
    ~FooterPause();
};

} // namespace ztune
