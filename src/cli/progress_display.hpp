#pragma once

#include "io/footer.hpp"
#include "study/study.hpp"

namespace ztune {

/// Shows the progress of a running study. A terminal gets a live footer, and any other output gets
/// a status line after a long silence.
class ProgressDisplay {
public:
    /// Both arguments must outlive this object.
    ProgressDisplay(const Spec& spec, const Study& study);

    /// Updates the display, and returns how soon to call this again. An earlier call is cheap.
    Duration refresh();

private:
    void log_status_if_due(Time now);

    const Spec* spec_;
    const Study* study_;
    std::optional<Footer> footer_;
    Clock::time_point next_frame_;
    /// The process has not been suspended, and the machine has not slept, since this time.
    Time awake_since_ = current_time();
    Time last_refresh_ = awake_since_;
    std::uint64_t lines_logged_ = 0;
    Clock::time_point status_due_;
};

/// Returns a listener that prints a line for each result. `spec` must outlive the listener.
Study::Listener make_progress_listener(const Spec& spec, const fs::path& logs);

} // namespace ztune
