#include "report/live_text.hpp"

#include "extract/score.hpp"
#include "report/number_text.hpp"
#include "study/confirmation_rules.hpp"
#include "study/standings.hpp"
#include "util/columns.hpp"
#include "util/masking.hpp"

#include <array>
#include <cmath>
#include <span>

namespace ztune {
namespace {

using namespace std::chrono_literals;
using Stage = Activity::Stage;

constexpr std::array<std::string_view, 7> stage_names{
    "submitting", "queued", "running", "cancelling", "collecting", "scoring", "cleaning up"};
constexpr int shortest_bar = 8;
constexpr int longest_bar = 30;
/// Less of a reason or of a point says nothing.
constexpr int shortest_detail = 6;

constexpr std::string_view plain;
constexpr std::string_view bold = "1";
constexpr std::string_view faint = "2";
constexpr std::string_view green = "32";
constexpr std::string_view yellow = "33";

/// A line that takes what it is given for as long as there is room.
class Line {
public:
    explicit Line(const Screen& screen) : screen_(screen), room_(screen.columns - 1) {}

    [[nodiscard]] int room() const { return room_; }
    [[nodiscard]] const std::string& text() const { return text_; }

    Line& add(std::string_view words, std::string_view style = plain) {
        const std::string safe = screen_.unicode ? displayed(words) : ascii_only(displayed(words));
        const std::string part = clipped(safe, room_, screen_.unicode ? "…" : "...");
        room_ = part == safe ? room_ - columns_of(part) : 0;
        text_ += screen_.colour && !style.empty() && !part.empty()
                     ? fmt::format("\x1b[{}m{}\x1b[m", style, part)
                     : part;
        return *this;
    }

    /// Adds the first that fits whole, if any does.
    Line& add_one_of(const Strings& wordings, std::string_view style = plain) {
        const auto fits = [&](const std::string& words) { return columns_of(words) <= room_; };
        const auto found = std::ranges::find_if(wordings, fits);
        return found != wordings.end() ? add(*found, style) : *this;
    }

    Line& add_detail(const std::string& words, std::string_view style) {
        const bool fits = room_ >= 2 + std::min(columns_of(words), shortest_detail);
        return fits && !words.empty() ? add("  " + words, style) : *this;
    }

private:
    Screen screen_;
    int room_;
    std::string text_;
};

std::string in_whole_seconds(Duration time) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(std::max(time, Duration()));
    return seconds < 1min ? fmt::format("{}s", seconds.count()) : format_duration(seconds);
}

/// No finer than an estimate deserves.
std::string roughly(Duration time) {
    const auto minutes = std::chrono::round<std::chrono::minutes>(time);
    if (time < 90s) {
        return fmt::format("{}s",
                           std::max(std::chrono::round<std::chrono::seconds>(time), 1s).count());
    }
    if (minutes >= 48h) {
        return fmt::format("{}d{:02}h", minutes / 24h, minutes / 1h % 24);
    }
    return minutes < 1h ? fmt::format("{}m", minutes.count()) : format_duration(minutes);
}

/// Each text comes in wordings from the longest to the shortest.
struct Progress {
    double share = 0;
    Strings count;
    Strings left;
};

Progress progress_of(const Spec& spec, const Glance& glance, Time since, Time now) {
    const RepeatCount repeats = count_repeats(spec, glance);
    const Outlook outlook = outlook_of(spec, glance, repeats, since, now);
    const auto done = std::ranges::count_if(glance.trials, &Trial::has_result);
    const auto failed = std::ranges::count(glance.trials, State::failed,
                                           [](const Trial* trial) { return trial->run().state; });
    const auto out = std::ranges::count_if(glance.activities,
                                           [](const Activity& one) { return !one.run->ended(); });
    const auto expected = done + glance.to_start + (repeats.begun ? 0 : out);
    const auto repeated =
        repeats.begun ? std::max<std::ptrdiff_t>(repeats.planned - repeats.to_start - out, 0) : 0;
    const double trials_done = std::clamp(outlook.spent * static_cast<double>(expected),
                                          static_cast<double>(done), static_cast<double>(expected));

    Progress progress;
    progress.share = (trials_done + static_cast<double>(repeated)) /
                     std::max(static_cast<double>(expected + repeats.planned), 1.0);
    const std::string count =
        fmt::format("{}/{}", done, std::max<std::ptrdiff_t>(glance.planned, expected));
    if (repeats.begun && repeats.planned > 0) {
        const std::string confirming =
            repeats.at_most > 0
                ? fmt::format("confirming, {} of at most {} jobs done", repeated, repeats.at_most)
                : fmt::format("confirming {}/{}", repeated, repeats.planned);
        progress.count = {count + " trials, " + confirming, confirming,
                          repeats.at_most > 0 ? "confirming" : confirming};
    } else {
        const std::string failures = failed > 0 ? fmt::format(", {} failed", failed) : "";
        progress.count = {count + " trials" + failures, count + failures, count};
    }
    if (glance.halting) {
        progress.left = {"cancelling", "cancelling", "cancelling"};
    } else if (outlook.left) {
        const std::string left = roughly(*outlook.left) + " left";
        const std::string whole = (outlook.at_most ? "up to " : "about ") + left;
        progress.left = {whole, whole, (outlook.at_most ? "<" : "~") + left};
    } else {
        progress.left.resize(3);
    }
    return progress;
}

std::string bar_line(const Progress& progress, const Screen& screen) {
    Line line(screen);
    std::string words;
    for (std::size_t i = 0; i < progress.count.size(); ++i) {
        words = progress.count[i] + (progress.left[i].empty() ? "" : "  " + progress.left[i]);
        if (columns_of(words) + 2 + shortest_bar <= line.room()) {
            break;
        }
    }
    const int cells = std::min({line.room() - columns_of(words) - 2, longest_bar,
                                std::max(screen.columns / 3, shortest_bar)});
    if (cells >= shortest_bar / 2) {
        const auto full = static_cast<int>(std::clamp(progress.share, 0.0, 1.0) * cells);
        const auto run = [](int length, std::string_view cell) {
            return replace_all(std::string(static_cast<std::size_t>(length), ' '), " ", cell);
        };
        line.add(run(full, screen.unicode ? "█" : "#"), green);
        line.add(run(cells - full, screen.unicode ? "░" : "-"), faint).add("  ");
    }
    return line.add(words).text();
}

/// What follows the best value.
Strings standing_of(const Spec& spec, const Glance& glance, const Trial& best) {
    const std::string trial = fmt::format(" (trial {})", best.number);
    const Trial& first = *glance.trials.at(0);
    if (best.baseline) {
        return {fmt::format(" (trial {}, the baseline)", best.number), " (baseline)"};
    }
    if (finalist_of(spec, best, {}).flawed_in_repeat) {
        return {trial + ", disqualified by a repeat", ", disqualified"};
    }
    if (!first.baseline || !first.run().value) {
        return {trial};
    }
    const double before = first.run().value.value_or(0);
    const double after = best.run().value.value_or(0);
    const Change change(before, after, objective_unit(spec, best.run().units));
    const std::string_view word =
        loss_of(spec, after) <= loss_of(spec, before) ? "better" : "worse";
    // These are first runs, so the gain is never the one that `confirm` has tested.
    const std::string doubt = spec.confirms() ? ", unconfirmed" : "";
    const std::string gain = ", " + change.brief(word) + doubt;
    return {trial + ", " + change.against_baseline(word) + doubt, trial + gain, gain, trial};
}

/// `best latency 41.2 ms`
std::string best_value(const Spec& spec, const Glance& glance, const Trial& best) {
    const int digits = digits_to_tell_apart(leading_values(spec, glance.trials));
    const std::string unit = objective_unit(spec, best.run().units);
    return "best " + named_value(spec.objective, with_unit(best.run().value, unit, digits));
}

std::string best_line(const Spec& spec, const Glance& glance, const Trial& best,
                      const Screen& screen) {
    return Line(screen)
        .add(best_value(spec, glance, best), bold)
        .add_one_of(standing_of(spec, glance, best))
        .add_detail(best.point.describe(), faint)
        .text();
}

std::string label_of(const Activity& one, bool narrow) {
    return fmt::format("{}{}{}", narrow ? "#" : "trial ", one.trial->number,
                       one.run->repeat > 0 ? fmt::format(".r{}", one.run->repeat) : "");
}

std::string state_of(const Activity& one) {
    return std::string(stage_names.at(static_cast<std::size_t>(one.stage))) +
           (one.time ? " " + in_whole_seconds(*one.time) : "");
}

/// The value that the run would have if it ended now.
std::string reading_of(const Spec& spec, const Glance& glance, const Activity& one, bool narrow) {
    if (one.log == nullptr || one.run->ended()) {
        return "";
    }
    const auto reading = one.log->reading_so_far();
    if (!reading) {
        return "warm-up";
    }
    const auto value = value_so_far(spec, one.trial->point, *reading, one.log->metrics_so_far());
    if (!value) {
        return "reading " + shown(reading);
    }
    const Run& with_units = glance.best != nullptr ? glance.best->run() : *one.run;
    const std::string text = with_unit(value, objective_unit(spec, with_units.units));
    return narrow ? text : named_value(spec.objective, text);
}

/// `3 running, 2 queued (why)`
std::string tally_of(std::span<const Activity> activities) {
    const auto waits =
        std::ranges::find_if(activities, [](const Activity& one) { return !one.waiting.empty(); });
    Strings counts;
    Strings explained;
    for (std::size_t i = 0; i < stage_names.size(); ++i) {
        const auto stage = static_cast<Stage>(i);
        const auto count = std::ranges::count(activities, stage, &Activity::stage);
        const std::string words = fmt::format("{} {}", count, stage_names.at(i));
        if (waits != activities.end() && waits->stage == stage) {
            explained.push_back(words + " (" + waits->waiting + ")");
        } else if (count > 0) {
            counts.push_back(words);
        }
    }
    // The reason comes last, where a narrow screen cuts the line.
    counts.insert(counts.end(), explained.begin(), explained.end());
    return join(counts, ", ");
}

Strings run_lines(const Spec& spec, const Glance& glance, std::span<const Activity> activities,
                  const Screen& screen) {
    const bool narrow = screen.columns < 60;
    std::vector<std::array<std::string, 3>> cells;
    // Columns that are wide enough from the start do not jump about.
    std::array<std::size_t, 3> widths{0, narrow ? 0U : 13U, 0};
    for (const Activity& one : activities) {
        cells.push_back(
            {label_of(one, narrow), state_of(one), reading_of(spec, glance, one, narrow)});
        for (std::size_t i = 0; i < widths.size(); ++i) {
            widths.at(i) = std::max(widths.at(i), cells.back().at(i).size());
        }
    }
    Strings lines;
    for (const Activity& one : activities) {
        const auto& [label, state, reading] = cells.at(lines.size());
        const auto padding = [](const std::string& cell, std::size_t width) {
            return std::string(width - cell.size(), ' ');
        };
        Line line(screen);
        line.add(narrow ? "" : "  ").add(label + padding(label, widths[0]) + "  ");
        line.add(state, one.stage == Stage::queued ? yellow : plain);
        if (!one.waiting.empty()) {
            line.add_detail(padding(state, widths[1]) + one.waiting, yellow);
        } else {
            const std::string cell =
                padding(state, widths[1]) +
                (widths[2] > 0 ? "  " + reading + padding(reading, widths[2]) : "");
            line.add_one_of({cell, reading.empty() ? "" : "  " + reading});
        }
        lines.push_back(line.add_detail(one.trial->point.describe(), faint).text());
    }
    return lines;
}

} // namespace

Strings live_lines(const Spec& spec, const Glance& glance, const Screen& screen, Time since,
                   Time now) {
    // The other half is for the ended trials, and for the rows that a narrower window folds.
    const auto most = static_cast<std::size_t>(
        std::clamp(std::max(screen.rows / 2, 4), 0, std::max(screen.rows - 1, 0)));
    Strings lines{bar_line(progress_of(spec, glance, since, now), screen)};
    if (glance.best != nullptr) {
        lines.push_back(best_line(spec, glance, *glance.best, screen));
    }
    // Where not all fit, a job that is only being removed gives way.
    std::vector<Activity> all = glance.activities;
    const std::size_t room = most - std::min(most, lines.size());
    std::size_t visible = all.size();
    if (visible > room) {
        std::ranges::stable_partition(all, [](const Activity& one) { return !one.run->ended(); });
        visible = std::max<std::size_t>(room, 1) - 1;
    }
    std::ranges::move(run_lines(spec, glance, std::span(all).first(visible), screen),
                      std::back_inserter(lines));
    if (visible < all.size()) {
        lines.push_back(
            Line(screen)
                .add(screen.columns < 60 ? "" : "  ")
                .add((visible > 0 ? "and " : "") + tally_of(std::span(all).subspan(visible)))
                .text());
    }
    lines.resize(std::min(lines.size(), most));
    return lines;
}

std::string status_line(const Spec& spec, const Glance& glance, Time since, Time now) {
    const Progress progress = progress_of(spec, glance, since, now);
    Strings parts{progress.count[0], progress.left[0]};
    if (const Trial* const best = glance.best) {
        parts.push_back(best_value(spec, glance, *best) + standing_of(spec, glance, *best)[0]);
    }
    if (glance.activities.size() == 1) {
        const Activity& one = glance.activities[0];
        const std::string detail =
            one.waiting.empty() ? reading_of(spec, glance, one, false) : one.waiting;
        parts.push_back(label_of(one, false) + " " + state_of(one) +
                        (detail.empty() ? "" : " (" + detail + ")"));
    } else {
        parts.push_back(tally_of(glance.activities));
    }
    std::erase(parts, "");
    return "status: " + join(parts, "; ");
}

} // namespace ztune
