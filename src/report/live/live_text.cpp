#include "report/live/live_text.hpp"

#include "analysis/confirmation/confirmation.hpp"
#include "metrics/objective.hpp"
#include "report/shared_text.hpp"
#include "util/masking.hpp"
#include "util/unicode.hpp"

#include <array>
#include <span>

namespace ztune {
namespace {

using namespace std::chrono_literals;
using Stage = RunActivity::Stage;

constexpr std::array<std::string_view, 7> stage_names{
    "submitting", "queued", "running", "cancelling", "collecting", "scoring", "cleaning up"};
constexpr int min_bar_width = 8;
constexpr int max_bar_width = 30;
/// A wait reason or a point is omitted if fewer columns than this are left for it.
constexpr int min_detail_width = 6;

constexpr std::string_view style_plain;
constexpr std::string_view style_bold = "1";
constexpr std::string_view style_faint = "2";
constexpr std::string_view style_green = "32";
constexpr std::string_view style_yellow = "33";

/// Builds one terminal line, and cuts off whatever does not fit.
class LineBuilder {
public:
    explicit LineBuilder(const TerminalInfo& terminal)
        : terminal_(terminal), columns_left_(terminal.columns - 1) {}

    [[nodiscard]] int columns_left() const { return columns_left_; }
    [[nodiscard]] const std::string& text() const { return text_; }

    LineBuilder& add(std::string_view words, std::string_view style = style_plain) {
        const std::string safe =
            terminal_.unicode ? safe_for_display(words) : ascii_only(safe_for_display(words));
        const std::string part =
            truncate_to_width(safe, columns_left_, terminal_.unicode ? "…" : "...");
        columns_left_ = part == safe ? columns_left_ - display_width(part) : 0;
        text_ += terminal_.colour && !style.empty() && !part.empty()
                     ? fmt::format("\x1b[{}m{}\x1b[m", style, part)
                     : part;
        return *this;
    }

    /// Adds the first wording that fits completely, if there is one.
    LineBuilder& add_first_fitting(const Strings& wordings, std::string_view style = style_plain) {
        const auto fits = [&](const std::string& words) {
            return display_width(words) <= columns_left_;
        };
        const auto found = std::ranges::find_if(wordings, fits);
        return found != wordings.end() ? add(*found, style) : *this;
    }

    LineBuilder& add_detail(const std::string& words, std::string_view style) {
        const bool fits = columns_left_ >= 2 + std::min(display_width(words), min_detail_width);
        return fits && !words.empty() ? add("  " + words, style) : *this;
    }

private:
    TerminalInfo terminal_;
    int columns_left_;
    std::string text_;
};

std::string format_elapsed(Duration time) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(std::max(time, Duration()));
    return seconds < 1min ? fmt::format("{}s", seconds.count()) : format_duration(seconds);
}

/// Formats an estimate, with less precision for longer times.
std::string format_eta(Duration time) {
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

/// `count` and `eta` each hold three wordings, from the longest to the shortest.
struct ProgressText {
    double fraction = 0;
    Strings count;
    Strings eta;
};

ProgressText progress_text(const Spec& spec, const StudySnapshot& snapshot, Time since, Time now) {
    const RepeatCount repeats = count_repeats(spec, snapshot);
    const Eta eta = estimate_eta(spec, snapshot, repeats, since, now);
    const auto done = std::ranges::count_if(snapshot.trials, &Trial::has_result);
    const auto failed = std::ranges::count(snapshot.trials, RunState::failed,
                                           [](const Trial* trial) { return trial->run().state; });
    const auto in_progress = std::ranges::count_if(
        snapshot.activities, [](const RunActivity& one) { return !one.run->ended(); });
    const auto expected = done + snapshot.to_start + (repeats.started ? 0 : in_progress);
    const auto repeated =
        repeats.started
            ? std::max<std::ptrdiff_t>(repeats.planned - repeats.to_start - in_progress, 0)
            : 0;
    const double trials_done = std::clamp(eta.budget_used * static_cast<double>(expected),
                                          static_cast<double>(done), static_cast<double>(expected));

    ProgressText progress;
    progress.fraction = (trials_done + static_cast<double>(repeated)) /
                        std::max(static_cast<double>(expected + repeats.planned), 1.0);
    const std::string count =
        fmt::format("{}/{}", done, std::max<std::ptrdiff_t>(snapshot.planned, expected));
    if (repeats.started && repeats.planned > 0) {
        const std::string confirming =
            repeats.limit > 0
                ? fmt::format("confirming, {} of at most {} jobs done", repeated, repeats.limit)
                : fmt::format("confirming {}/{}", repeated, repeats.planned);
        progress.count = {count + " trials, " + confirming, confirming,
                          repeats.limit > 0 ? "confirming" : confirming};
    } else {
        const std::string failures = failed > 0 ? fmt::format(", {} failed", failed) : "";
        progress.count = {count + " trials" + failures, count + failures, count};
    }
    if (snapshot.halting) {
        progress.eta = {"cancelling", "cancelling", "cancelling"};
    } else if (eta.remaining) {
        const std::string left = format_eta(*eta.remaining) + " left";
        const std::string long_form = (eta.is_upper_bound ? "up to " : "about ") + left;
        progress.eta = {long_form, long_form, (eta.is_upper_bound ? "<" : "~") + left};
    } else {
        progress.eta.resize(3);
    }
    return progress;
}

std::string progress_bar_line(const ProgressText& progress, const TerminalInfo& terminal) {
    LineBuilder line(terminal);
    std::string words;
    for (std::size_t i = 0; i < progress.count.size(); ++i) {
        words = progress.count[i] + (progress.eta[i].empty() ? "" : "  " + progress.eta[i]);
        if (display_width(words) + 2 + min_bar_width <= line.columns_left()) {
            break;
        }
    }
    const int cells = std::min({line.columns_left() - display_width(words) - 2, max_bar_width,
                                std::max(terminal.columns / 3, min_bar_width)});
    if (cells >= min_bar_width / 2) {
        const auto full = static_cast<int>(std::clamp(progress.fraction, 0.0, 1.0) * cells);
        const auto run = [](int length, std::string_view cell) {
            return replace_all(std::string(static_cast<std::size_t>(length), ' '), " ", cell);
        };
        line.add(run(full, terminal.unicode ? "█" : "#"), style_green);
        line.add(run(cells - full, terminal.unicode ? "░" : "-"), style_faint).add("  ");
    }
    return line.add(words).text();
}

/// Returns the wordings of the text that follows the best value, the longest first.
Strings best_suffixes(const Spec& spec, const StudySnapshot& snapshot, const Trial& best) {
    const std::string trial = fmt::format(" (trial {})", best.number);
    const Trial& first = *snapshot.trials.at(0);
    if (best.baseline) {
        return {fmt::format(" (trial {}, the baseline)", best.number), " (baseline)"};
    }
    if (make_finalist(spec, best, {}).rejected_in_repeat) {
        return {trial + ", disqualified by a repeat", ", disqualified"};
    }
    if (!first.baseline || !first.run().value) {
        return {trial};
    }
    const double before = first.run().value.value_or(0);
    const double after = best.run().value.value_or(0);
    const ValueChange change(before, after, objective_unit(spec, best.run().units));
    const std::string_view word = spec.ranking().is_better(before, after) ? "worse" : "better";
    // This gain comes from first runs, so `confirm` has not tested it.
    const std::string qualifier = spec.confirms() ? ", unconfirmed" : "";
    const std::string gain = ", " + change.brief(word) + qualifier;
    return {trial + ", " + change.against_baseline(word) + qualifier, trial + gain, gain, trial};
}

/// Returns, for example, `best latency 41.2 ms`.
std::string best_value_text(const Spec& spec, const StudySnapshot& snapshot, const Trial& best) {
    const int digits = distinguishing_digits(leading_values(spec, snapshot.trials));
    const std::string unit = objective_unit(spec, best.run().units);
    return "best " +
           with_objective_name(spec.objective, format_with_unit(best.run().value, unit, digits));
}

std::string best_line(const Spec& spec, const StudySnapshot& snapshot, const Trial& best,
                      const TerminalInfo& terminal) {
    return LineBuilder(terminal)
        .add(best_value_text(spec, snapshot, best), style_bold)
        .add_first_fitting(best_suffixes(spec, snapshot, best))
        .add_detail(best.point.describe(), style_faint)
        .text();
}

std::string activity_label(const RunActivity& one, bool narrow) {
    return fmt::format("{}{}{}", narrow ? "#" : "trial ", one.trial->number,
                       one.run->repeat > 0 ? fmt::format(".r{}", one.run->repeat) : "");
}

std::string activity_state(const RunActivity& one) {
    return std::string(stage_names.at(static_cast<std::size_t>(one.stage))) +
           (one.time ? " " + format_elapsed(*one.time) : "");
}

/// Returns the value that the run would have if it ended now.
std::string activity_value(const Spec& spec, const StudySnapshot& snapshot, const RunActivity& one,
                           bool narrow) {
    if (one.log == nullptr || one.run->ended()) {
        return "";
    }
    const auto reading = one.log->reading_so_far();
    if (!reading) {
        return "warm-up";
    }
    const auto value =
        intermediate_objective(spec, one.trial->point, *reading, one.log->metrics_so_far());
    if (!value) {
        return "reading " + format_value(reading);
    }
    const Run& with_units = snapshot.best != nullptr ? snapshot.best->run() : *one.run;
    const std::string text = format_with_unit(value, objective_unit(spec, with_units.units));
    return narrow ? text : with_objective_name(spec.objective, text);
}

/// Returns, for example, `3 running, 2 queued (<reason>)`.
std::string stage_counts(std::span<const RunActivity> activities) {
    const auto waits = std::ranges::find_if(
        activities, [](const RunActivity& one) { return !one.wait_reason.empty(); });
    Strings counts;
    Strings explained;
    for (std::size_t i = 0; i < stage_names.size(); ++i) {
        const auto stage = static_cast<Stage>(i);
        const auto count = std::ranges::count(activities, stage, &RunActivity::stage);
        const std::string words = fmt::format("{} {}", count, stage_names.at(i));
        if (waits != activities.end() && waits->stage == stage) {
            explained.push_back(words + " (" + waits->wait_reason + ")");
        } else if (count > 0) {
            counts.push_back(words);
        }
    }
    // The wait reason comes last, so that a narrow terminal cuts it off before any count.
    counts.insert(counts.end(), explained.begin(), explained.end());
    return join(counts, ", ");
}

Strings activity_lines(const Spec& spec, const StudySnapshot& snapshot,
                       std::span<const RunActivity> activities, const TerminalInfo& terminal) {
    const bool narrow = terminal.columns < 60;
    std::vector<std::array<std::string, 3>> cells;
    // The state column starts out wide, so that later columns do not shift as times grow.
    std::array<std::size_t, 3> widths{0, narrow ? 0U : 13U, 0};
    for (const RunActivity& one : activities) {
        cells.push_back({activity_label(one, narrow), activity_state(one),
                         activity_value(spec, snapshot, one, narrow)});
        for (std::size_t i = 0; i < widths.size(); ++i) {
            widths.at(i) = std::max(widths.at(i), cells.back().at(i).size());
        }
    }
    Strings lines;
    for (const RunActivity& one : activities) {
        const auto& [label, state, reading] = cells.at(lines.size());
        const auto padding = [](const std::string& cell, std::size_t width) {
            return std::string(width - cell.size(), ' ');
        };
        LineBuilder line(terminal);
        line.add(narrow ? "" : "  ").add(label + padding(label, widths[0]) + "  ");
        line.add(state, one.stage == Stage::queued ? style_yellow : style_plain);
        if (!one.wait_reason.empty()) {
            line.add_detail(padding(state, widths[1]) + one.wait_reason, style_yellow);
        } else {
            const std::string cell =
                padding(state, widths[1]) +
                (widths[2] > 0 ? "  " + reading + padding(reading, widths[2]) : "");
            line.add_first_fitting({cell, reading.empty() ? "" : "  " + reading});
        }
        lines.push_back(line.add_detail(one.trial->point.describe(), style_faint).text());
    }
    return lines;
}

} // namespace

Strings live_lines(const Spec& spec, const StudySnapshot& snapshot, const TerminalInfo& terminal,
                   Time since, Time now) {
    // Use half of the rows. The rest is left for the lines about finished trials, and for lines
    // that wrap when the window gets narrower.
    const auto max_lines = static_cast<std::size_t>(
        std::clamp(std::max(terminal.rows / 2, 4), 0, std::max(terminal.rows - 1, 0)));
    Strings lines{progress_bar_line(progress_text(spec, snapshot, since, now), terminal)};
    if (snapshot.best != nullptr) {
        lines.push_back(best_line(spec, snapshot, *snapshot.best, terminal));
    }
    // If not all runs fit, the runs that are only being cleaned up are hidden first.
    std::vector<RunActivity> all = snapshot.activities;
    const std::size_t free_lines = max_lines - std::min(max_lines, lines.size());
    std::size_t visible = all.size();
    if (visible > free_lines) {
        std::ranges::stable_partition(all,
                                      [](const RunActivity& one) { return !one.run->ended(); });
        visible = std::max<std::size_t>(free_lines, 1) - 1;
    }
    std::ranges::move(activity_lines(spec, snapshot, std::span(all).first(visible), terminal),
                      std::back_inserter(lines));
    if (visible < all.size()) {
        lines.push_back(
            LineBuilder(terminal)
                .add(terminal.columns < 60 ? "" : "  ")
                .add((visible > 0 ? "and " : "") + stage_counts(std::span(all).subspan(visible)))
                .text());
    }
    lines.resize(std::min(lines.size(), max_lines));
    return lines;
}

std::string progress_line(const Spec& spec, const Trial& trial, const Run& run, const Trial* best,
                          std::optional<double> earlier_best, const fs::path& logs) {
    std::string result(name_of(run.state));
    if (run.value) {
        const int digits = distinguishing_digits({*run.value, earlier_best.value_or(*run.value)});
        result = with_objective_name(
            spec.objective, format_with_unit(run.value, objective_unit(spec, run.units), digits));
    }
    Strings parts{fmt::format("{}: {}", run_label(trial, run), result), trial.point.describe()};
    if (run.state == RunState::pruned) {
        parts.push_back(run.prune_reason);
    } else if (const std::string line = run_problem(spec, trial, run, logs); !line.empty()) {
        parts.push_back(line);
    } else if (best == &trial && run.repeat == 0) {
        parts.emplace_back(trial.baseline ? "(baseline)" : "(best so far)");
    }
    return join(parts, "  ");
}

std::string status_line(const Spec& spec, const StudySnapshot& snapshot, Time since, Time now) {
    const ProgressText progress = progress_text(spec, snapshot, since, now);
    Strings parts{progress.count[0], progress.eta[0]};
    if (const Trial* const best = snapshot.best) {
        parts.push_back(best_value_text(spec, snapshot, *best) +
                        best_suffixes(spec, snapshot, *best)[0]);
    }
    if (snapshot.activities.size() == 1) {
        const RunActivity& one = snapshot.activities[0];
        const std::string detail =
            one.wait_reason.empty() ? activity_value(spec, snapshot, one, false) : one.wait_reason;
        parts.push_back(activity_label(one, false) + " " + activity_state(one) +
                        (detail.empty() ? "" : " (" + detail + ")"));
    } else {
        parts.push_back(stage_counts(snapshot.activities));
    }
    std::erase(parts, "");
    return "status: " + join(parts, "; ");
}

} // namespace ztune
