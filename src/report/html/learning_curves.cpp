#include "report/html/learning_curves.hpp"

#include "extract/lines.hpp"
#include "extract/score.hpp"
#include "report/html/saved_logs.hpp"
#include "search/curves.hpp"
#include "study/standings.hpp"

#include <limits>

namespace ztune {
namespace {

using Series = LearningCurves::Series;
using Source = Series::Source;

constexpr std::size_t most_trials = 100;
constexpr std::size_t most_leaders = 10;
constexpr std::size_t most_metrics = 6;
constexpr std::size_t most_points = 200;
constexpr std::uint64_t most_of_one_log = std::uint64_t{32} << 20U;
constexpr std::uint64_t most_of_all_logs = std::uint64_t{256} << 20U;
constexpr std::size_t piece_size = std::size_t{256} << 10U;

/// Follows one pattern through a log, keeping fewer of its readings as they grow in number.
class Tracer {
public:
    Tracer(const Reading& reading, StudyUnit unit)
        : multiline_(reading.multiline), matcher_(taking_each(reading), {}, std::move(unit)) {}

    /// Of several readings in one line, the last is the point.
    void feed(std::string_view line, Redraws redraws) {
        if (!multiline_) {
            matcher_.feed(line, redraws);
            note();
            return;
        }
        held_.append(line);
        since_reading_ += line.size();
        // An unsettled match across lines is searched again at each feed, so those grow rarer.
        if (held_.size() >= since_reading_ / 16) {
            flush();
        }
    }
    [[nodiscard]] bool has_enough() const { return matcher_.tally().has_enough(); }
    /// A last line that has no end counts only if the log is `whole`.
    void finish(bool whole) {
        flush();
        if (whole) {
            matcher_.finish();
            note();
        }
    }
    [[nodiscard]] Curve curve() const {
        Curve whole = curve_;
        if (!whole.empty() && whole.back().step != last_.step) {
            whole.push_back(last_);
        }
        return whole;
    }

private:
    static Reading taking_each(Reading reading) {
        reading.take = Take::last;
        return reading;
    }

    void flush() {
        matcher_.feed(held_);
        held_.clear();
        note();
    }

    void note() {
        const Tally& tally = matcher_.tally();
        if (tally.kept() == last_.step) {
            return;
        }
        since_reading_ = 0;
        last_ = {tally.kept(), tally.result().value_or(0)};
        if (seen_++ % stride_ != 0) {
            return;
        }
        curve_.push_back(last_);
        if (curve_.size() == most_points) {
            for (std::size_t i = 0; i < most_points / 2; ++i) {
                curve_[i] = curve_[2 * i];
            }
            curve_.resize(most_points / 2);
            stride_ *= 2;
        }
    }

    bool multiline_;
    Matcher matcher_;
    std::string held_;
    std::uint64_t since_reading_ = 0;
    Curve curve_;
    Milestone last_;
    std::uint64_t seen_ = 0;
    std::uint64_t stride_ = 1;
};

/// The most telling first.
std::vector<const Trial*> chosen_trials(const Summary& summary) {
    std::vector<const Trial*> chosen;
    const auto choose = [&](const Trial* trial) {
        if (chosen.size() < most_trials && !has(chosen, trial)) {
            chosen.push_back(trial);
        }
    };
    for (const auto& index : {summary.best, summary.baseline}) {
        if (index) {
            choose(&summary.trials[*index]);
        }
    }
    std::vector<std::pair<double, const Trial*>> leaders;
    std::vector<const Trial*> started;
    for (const Trial& trial : summary.trials) {
        if (can_win(summary.spec, trial)) {
            leaders.emplace_back(loss_of(summary.spec, trial.run().value.value_or(0)), &trial);
        }
        if (trial.run().started) {
            started.push_back(&trial);
        }
    }
    std::ranges::sort(leaders);
    for (std::size_t i = 0; i < std::min(leaders.size(), most_leaders); ++i) {
        choose(leaders[i].second);
    }
    for (const Trial* trial : started) {
        if (trial->run().state == State::running && chosen.size() < most_trials / 2) {
            choose(trial);
        }
    }
    std::erase_if(started, [&](const Trial* trial) { return has(chosen, trial); });
    const std::size_t sample = std::min(started.size(), most_trials - chosen.size());
    for (std::size_t i = 0; i < sample; ++i) {
        choose(started[i * started.size() / sample]);
    }
    return chosen;
}

Source source_of_objective(const Spec& spec) {
    const bool needs_metrics = std::ranges::any_of(spec.metrics, [&](const Metric& metric) {
        return has(spec.objective.value.names(), metric.name);
    });
    if (spec.stop_early.follows_curves()) {
        return Source::stored;
    }
    return needs_metrics ? Source::readings : Source::values;
}

/// Feeds the log's start to the tracers, and says how many bytes that was.
std::uint64_t trace(const File& log, std::vector<Tracer>& tracers) {
    Cleaner cleaner;
    std::uint64_t read = 0;
    for (std::string piece; read < most_of_one_log && !(piece = log.read(piece_size)).empty();) {
        read += piece.size();
        for (std::string_view text = cleaner.clean(piece); !text.empty();) {
            const std::string_view line = text.substr(0, next_line(text, 0));
            text.remove_prefix(line.size());
            for (Tracer& tracer : tracers) {
                tracer.feed(line, cleaner.redraws());
            }
            if (tracers.front().has_enough()) {
                return read;
            }
        }
    }
    return read;
}

void add_line(const Spec& spec, const Trial& trial, Curve curve, bool cut, Series& series) {
    if (series.source == Source::stored) {
        curve = trial.run().curve;
        cut = false;
    } else if (series.source == Source::values) {
        for (Milestone& point : curve) {
            point.value = value_so_far(spec, trial.point, point.value, {})
                              .value_or(std::numeric_limits<double>::quiet_NaN());
        }
    }
    if (curve.size() > (trial.run().state == State::pruned ? 0U : 1U)) {
        series.lines.push_back({trial.number, std::move(curve), cut});
    }
}

/// The stopping rules compare a running average, and their notes quote it.
Series as_judged(Series series) {
    series.source = Source::judged;
    for (LearningCurves::Line& line : series.lines) {
        const Curve values = line.curve;
        for (Milestone& point : line.curve) {
            point.value = level_at(values, point.step).value_or(point.value);
        }
    }
    return series;
}

} // namespace

LearningCurves learning_curves_of(const Summary& summary) {
    const Spec& spec = summary.spec;
    LearningCurves curves;
    // The curves are in the study's units, whichever unit a log begins with.
    ReadingUnits units = summary.units;
    std::vector<std::pair<Reading, StudyUnit>> readings;
    if (spec.objective.reading) {
        curves.series.push_back({source_of_objective(spec), "", {}});
        readings.emplace_back(*spec.objective.reading, StudyUnit{&units, "reading", {}});
    }
    for (std::size_t i = 0; i < std::min(spec.metrics.size(), most_metrics); ++i) {
        curves.series.push_back({Source::metric, spec.metrics[i].name, {}});
        readings.emplace_back(spec.metrics[i].reading, StudyUnit{&units, spec.metrics[i].name, {}});
    }
    if (readings.empty()) {
        return curves;
    }
    const bool needs_logs = readings.size() > 1 || curves.series[0].source != Source::stored;
    std::uint64_t spent = 0;
    curves.sampled = summary.trials.size() > most_trials;
    for (const Trial* trial : chosen_trials(summary)) {
        std::vector<Tracer> tracers;
        tracers.reserve(readings.size());
        for (const auto& [reading, unit] : readings) {
            tracers.emplace_back(reading, unit);
        }
        bool cut = false;
        if (spent >= most_of_all_logs) {
            curves.sampled = true;
        } else if (needs_logs && summary.log_of(*trial, trial->run())) {
            const std::optional<File> log = open_log(summary, *trial, trial->run());
            const std::uint64_t read = log ? trace(*log, tracers) : 0;
            curves.missing_logs += log ? 0 : 1;
            spent += read;
            cut = log && read >= most_of_one_log && read < log->size();
        }
        // Any other run's last line may be cut short, within its number too.
        const bool whole = trial->run().value && !cut && !tracers.front().has_enough();
        for (std::size_t i = 0; i < tracers.size(); ++i) {
            tracers[i].finish(whole);
            add_line(spec, *trial, tracers[i].curve(), cut, curves.series[i]);
        }
    }
    std::erase_if(curves.series, [](const Series& series) { return series.lines.empty(); });
    if (!curves.series.empty() && curves.series[0].source == Source::stored) {
        curves.series.insert(curves.series.begin(), as_judged(curves.series[0]));
    }
    return curves;
}

} // namespace ztune
