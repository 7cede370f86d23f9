#include "cli/display.hpp"

#include "report/live_text.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_frames = 100ms;
/// However large the study, frames take at most one part in this many of the time.
constexpr int frames_share = 50;
constexpr Duration longest_between_frames = 1s;
constexpr Duration shortest_sleep = 10s;
constexpr Duration first_silence = 1min;
/// Some CI systems end a job that is silent for ten minutes.
constexpr Duration later_silence = 5min;

} // namespace

Display::Display(const Spec& spec, const Study& study) : spec_(&spec), study_(&study) {
    if (verbosity() != Verbosity::quiet && is_watched_terminal()) {
        footer_.emplace();
    }
}

Duration Display::refresh() {
    if (footer_) {
        footer_->attend();
    }
    const Time now = current_time();
    if (now - std::exchange(refreshed_, now) > shortest_sleep) {
        awake_since_ = now;
    }
    if (!footer_) {
        break_silence(now);
        return first_silence;
    }
    if (const auto start = Clock::now(); start >= due_) {
        if (const auto screen = footer_->screen()) {
            footer_->draw(live_lines(*spec_, study_->glance(now), *screen, awake_since_, now));
        }
        due_ = start + std::clamp(frames_share * std::chrono::ceil<Duration>(Clock::now() - start),
                                  between_frames, longest_between_frames);
    }
    return std::max(std::chrono::ceil<Duration>(due_ - Clock::now()), Duration());
}

void Display::break_silence(Time now) {
    if (lines_said() != lines_said_) {
        status_due_ = Clock::now() + first_silence;
    } else if (Clock::now() >= status_due_) {
        log_progress(status_line(*spec_, study_->glance(now), awake_since_, now));
        status_due_ = Clock::now() + later_silence;
    }
    lines_said_ = lines_said();
}

} // namespace ztune
