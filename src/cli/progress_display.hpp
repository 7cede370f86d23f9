#pragma once

#include "io/footer.hpp"
#include "study/study.hpp"

namespace ztune {

/// Shows a study that is under way: live on a terminal, and elsewhere by a line after a long
/// silence.
class ProgressDisplay {
public:
    /// Both must outlive this.
    ProgressDisplay(const Spec& spec, const Study& study);

    /// Says how soon it should be called again. Calling it sooner costs next to nothing.
    Duration refresh();

private:
    void log_status_if_due(Time now);

    const Spec* spec_;
    const Study* study_;
    std::optional<Footer> footer_;
    Clock::time_point next_frame_;
    /// The process has not been suspended or asleep since then.
    Time awake_since_ = current_time();
    Time last_refresh_ = awake_since_;
    std::uint64_t lines_logged_ = 0;
    Clock::time_point status_due_;
};

/// Returns a listener that prints a line for each result. `spec` must outlive the listener.
Study::Listener make_progress_listener(const Spec& spec, const fs::path& logs);

} // namespace ztune
