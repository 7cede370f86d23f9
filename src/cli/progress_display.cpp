#include "cli/progress_display.hpp"

#include "io/log.hpp"
#include "report/live/live_text.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration min_frame_interval = 100ms;
/// The pause after a frame is this many times the time it took to draw, which limits the CPU that a
/// large study uses.
constexpr int frame_cost_factor = 50;
constexpr Duration max_frame_interval = 1s;
constexpr Duration suspend_threshold = 10s;
constexpr Duration first_status_delay = 1min;
/// Some CI systems end a job that is silent for ten minutes.
constexpr Duration status_interval = 5min;

} // namespace

ProgressDisplay::ProgressDisplay(const Spec& spec, const Study& study)
    : spec_(&spec), study_(&study) {
    if (verbosity() != Verbosity::quiet && is_interactive_terminal()) {
        footer_.emplace();
    }
}

Duration ProgressDisplay::refresh() {
    if (footer_) {
        footer_->handle_suspend();
    }
    const Time now = current_time();
    if (now - std::exchange(last_refresh_, now) > suspend_threshold) {
        awake_since_ = now;
    }
    if (!footer_) {
        log_status_if_due(now);
        return first_status_delay;
    }
    if (const auto start = Clock::now(); start >= next_frame_) {
        if (const auto screen = footer_->terminal()) {
            footer_->draw(live_lines(*spec_, study_->snapshot(now), *screen, awake_since_, now));
        }
        next_frame_ = start + std::clamp(frame_cost_factor *
                                             std::chrono::ceil<Duration>(Clock::now() - start),
                                         min_frame_interval, max_frame_interval);
    }
    return std::max(std::chrono::ceil<Duration>(next_frame_ - Clock::now()), Duration());
}

void ProgressDisplay::log_status_if_due(Time now) {
    if (logged_line_count() != lines_logged_) {
        status_due_ = Clock::now() + first_status_delay;
    } else if (Clock::now() >= status_due_) {
        log_progress(status_line(*spec_, study_->snapshot(now), awake_since_, now));
        status_due_ = Clock::now() + status_interval;
    }
    lines_logged_ = logged_line_count();
}

Study::Listener make_progress_listener(const Spec& spec, const fs::path& logs) {
    return [&spec, logs, earlier_best = std::optional<double>()](const Trial& trial, const Run& run,
                                                                 const Trial* best) mutable {
        log_progress(progress_line(spec, trial, run, best, earlier_best, logs));
        earlier_best = best != nullptr ? best->run().value : std::nullopt;
        if (run.failure && run.failure->reason == FailureReason::no_match && !spec.objective.exec) {
            log_note("to fix the objective, test it with 'ztune check SPEC --log FILE'; then "
                     "'ztune rescore SPEC' reads the saved logs again");
        }
    };
}

} // namespace ztune
