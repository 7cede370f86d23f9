#pragma once

#include "util/strings.hpp"

namespace ztune {

/// What stderr's terminal can show.
struct Screen {
    int columns = 80;
    int rows = 24;
    bool unicode = false;
    bool colour = false;
};

/// Whether stderr is a terminal whose cursor can move, and no CI system's.
bool is_watched_terminal();

/// Lines that stay at the bottom of stderr's terminal, below what is logged, and are erased with
/// this object. It changes no mode of the terminal and leaves the cursor on an empty line below
/// them, so a process that is killed has nothing to undo. There is one at a time.
class Footer {
public:
    Footer();
    Footer(const Footer&) = delete;
    Footer& operator=(const Footer&) = delete;
    Footer(Footer&&) = delete;
    Footer& operator=(Footer&&) = delete;
    ~Footer();

    /// Carries out a Ctrl-Z, which only wakes the process up, so call this after each wait.
    void attend();
    /// Nothing while the terminal is someone else's, or takes no output.
    std::optional<Screen> screen();
    /// Writes what has been logged since the last call, and these lines below it. They must fit the
    /// `screen` just given, and hold no escapes but colours.
    void draw(Strings lines);
    /// Writes what has been logged, and takes the lines away.
    void erase();

private:
    void take(std::string_view line);
    /// Forgets the lines if someone else may have written since. False while that can go on.
    bool is_ours();
    /// Counts the rows by which typing has moved the cursor.
    void notice_typing();

    Strings shown_;
    int drawn_for_columns_ = 0;
    std::string logged_;
    /// The bytes of the whole lines that wait to be read from the terminal.
    int typed_ = 0;
    int typed_rows_ = 0;
};

/// While one lasts no footer shows, so that another program can use the terminal.
class TerminalLoan {
public:
    TerminalLoan();
    TerminalLoan(const TerminalLoan&) = delete;
    TerminalLoan& operator=(const TerminalLoan&) = delete;
    TerminalLoan(TerminalLoan&&) = delete;
    TerminalLoan& operator=(TerminalLoan&&) = delete;
    ~TerminalLoan();
};

} // namespace ztune
