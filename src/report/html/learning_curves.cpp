#include "report/html/learning_curves.hpp"

#include "metrics/ansi_stripper.hpp"
#include "metrics/lines.hpp"
#include "metrics/objective.hpp"
#include "search/curves.hpp"

#include <limits>

namespace ztune {
namespace {

using Series = LearningCurves::Series;
using SeriesSource = Series::Source;

constexpr std::size_t max_curve_trials = 100;
constexpr std::size_t max_curve_leaders = 10;
constexpr std::size_t max_curve_metrics = 6;
constexpr std::size_t max_curve_points = 200;
constexpr std::uint64_t max_bytes_per_log = std::uint64_t{32} << 20U;
constexpr std::uint64_t max_total_log_bytes = std::uint64_t{256} << 20U;
constexpr std::size_t log_chunk_bytes = std::size_t{256} << 10U;

/// Collects one pattern's readings from a log. Whenever the curve reaches `max_curve_points`, every
/// second point is dropped.
class CurveBuilder {
public:
    CurveBuilder(const MetricPattern& pattern, StudyUnit unit)
        : multiline_(pattern.multiline),
          matcher_(with_last_aggregation(pattern), {}, std::move(unit)) {}

    /// If a line has several readings, only the last becomes a point.
    void feed(std::string_view line, RedrawnLines redraws) {
        if (!multiline_) {
            matcher_.feed(line, redraws);
            record_reading();
            return;
        }
        buffer_.append(line);
        bytes_since_reading_ += line.size();
        // An incomplete multi-line match is searched again on every feed. Feeding larger batches as
        // the match grows keeps the total time linear.
        if (buffer_.size() >= bytes_since_reading_ / 16) {
            flush();
        }
    }
    [[nodiscard]] bool has_enough() const { return matcher_.aggregator().has_enough(); }
    /// A last line without a newline counts only if the log is `complete`.
    void finish(bool complete) {
        flush();
        if (complete) {
            matcher_.finish();
            record_reading();
        }
    }
    [[nodiscard]] Curve curve() const {
        Curve points = curve_;
        if (!points.empty() && points.back().step != last_.step) {
            points.push_back(last_);
        }
        return points;
    }

private:
    static MetricPattern with_last_aggregation(MetricPattern pattern) {
        pattern.aggregation = Aggregation::last;
        return pattern;
    }

    void flush() {
        matcher_.feed(buffer_);
        buffer_.clear();
        record_reading();
    }

    void record_reading() {
        const Aggregator& aggregator = matcher_.aggregator();
        if (aggregator.kept() == last_.step) {
            return;
        }
        bytes_since_reading_ = 0;
        last_ = {aggregator.kept(), aggregator.result().value_or(0)};
        if (reading_count_++ % stride_ != 0) {
            return;
        }
        curve_.push_back(last_);
        if (curve_.size() == max_curve_points) {
            for (std::size_t i = 0; i < max_curve_points / 2; ++i) {
                curve_[i] = curve_[2 * i];
            }
            curve_.resize(max_curve_points / 2);
            stride_ *= 2;
        }
    }

    bool multiline_;
    PatternMatcher matcher_;
    std::string buffer_;
    std::uint64_t bytes_since_reading_ = 0;
    Curve curve_;
    IntermediateValue last_;
    std::uint64_t reading_count_ = 0;
    std::uint64_t stride_ = 1;
};

/// Returns the trials whose curves are plotted, the most important first.
std::vector<const Trial*> trials_to_plot(const StudySummary& summary) {
    std::vector<const Trial*> chosen;
    const auto choose = [&](const Trial* trial) {
        if (chosen.size() < max_curve_trials && !has(chosen, trial)) {
            chosen.push_back(trial);
        }
    };
    for (const auto& index : {summary.best, summary.baseline}) {
        if (index) {
            choose(&summary.trials[*index]);
        }
    }
    std::vector<const Trial*> started;
    for (const Trial& trial : summary.trials) {
        if (trial.run().started) {
            started.push_back(&trial);
        }
    }
    for (const Trial* leader :
         summary.spec.ranking().best_first(trial_pointers(summary.trials), max_curve_leaders)) {
        choose(leader);
    }
    for (const Trial* trial : started) {
        if (trial->run().state == RunState::running && chosen.size() < max_curve_trials / 2) {
            choose(trial);
        }
    }
    std::erase_if(started, [&](const Trial* trial) { return has(chosen, trial); });
    const std::size_t sample = std::min(started.size(), max_curve_trials - chosen.size());
    for (std::size_t i = 0; i < sample; ++i) {
        choose(started[i * started.size() / sample]);
    }
    return chosen;
}

SeriesSource objective_source(const Spec& spec) {
    const bool needs_metrics = std::ranges::any_of(spec.metrics, [&](const Metric& metric) {
        return has(spec.objective.value.names(), metric.name);
    });
    if (spec.stop_early.uses_curves()) {
        return SeriesSource::stored;
    }
    return needs_metrics ? SeriesSource::readings : SeriesSource::values;
}

/// Feeds the start of the log to the builders, and returns the number of bytes read.
std::uint64_t feed_log(const File& log, std::vector<CurveBuilder>& builders) {
    AnsiStripper stripper;
    std::uint64_t read = 0;
    for (std::string piece;
         read < max_bytes_per_log && !(piece = log.read(log_chunk_bytes)).empty();) {
        read += piece.size();
        for (std::string_view text = stripper.strip(piece); !text.empty();) {
            const std::string_view line = text.substr(0, next_line(text, 0));
            text.remove_prefix(line.size());
            for (CurveBuilder& builder : builders) {
                builder.feed(line, stripper.redraws());
            }
            if (builders.front().has_enough()) {
                return read;
            }
        }
    }
    return read;
}

void add_curve(const Spec& spec, const Trial& trial, Curve curve, bool truncated, Series& series) {
    if (series.source == SeriesSource::stored) {
        curve = trial.run().curve;
        truncated = false;
    } else if (series.source == SeriesSource::values) {
        for (IntermediateValue& point : curve) {
            point.value = intermediate_objective(spec, trial.point, point.value, {})
                              .value_or(std::numeric_limits<double>::quiet_NaN());
        }
    }
    if (curve.size() > (trial.run().state == RunState::pruned ? 0U : 1U)) {
        series.lines.push_back({trial.number, std::move(curve), truncated});
    }
}

/// Returns the running average of a series. Pruners compare this average and quote it in notes.
Series smoothed_series(Series series) {
    series.source = SeriesSource::smoothed;
    for (LearningCurves::Line& line : series.lines) {
        const Curve values = line.curve;
        for (IntermediateValue& point : line.curve) {
            point.value = smoothed_loss(values, point.step).value_or(point.value);
        }
    }
    return series;
}

} // namespace

LearningCurves read_learning_curves(const StudySummary& summary) {
    const Spec& spec = summary.spec;
    LearningCurves curves;
    // All curves use the study's units, whichever unit a log starts with.
    ReadingUnits units = summary.units;
    std::vector<std::pair<MetricPattern, StudyUnit>> readings;
    if (spec.objective.pattern) {
        curves.series.push_back({objective_source(spec), "", {}});
        readings.emplace_back(*spec.objective.pattern, StudyUnit{&units, "reading", {}});
    }
    for (std::size_t i = 0; i < std::min(spec.metrics.size(), max_curve_metrics); ++i) {
        curves.series.push_back({SeriesSource::metric, spec.metrics[i].name, {}});
        readings.emplace_back(spec.metrics[i].pattern, StudyUnit{&units, spec.metrics[i].name, {}});
    }
    if (readings.empty()) {
        return curves;
    }
    const bool needs_logs = readings.size() > 1 || curves.series[0].source != SeriesSource::stored;
    std::uint64_t total_bytes = 0;
    curves.sampled = summary.trials.size() > max_curve_trials;
    for (const Trial* trial : trials_to_plot(summary)) {
        std::vector<CurveBuilder> builders;
        builders.reserve(readings.size());
        for (const auto& [pattern, unit] : readings) {
            builders.emplace_back(pattern, unit);
        }
        bool truncated = false;
        if (total_bytes >= max_total_log_bytes) {
            curves.sampled = true;
        } else if (needs_logs && summary.log_path(*trial, trial->run())) {
            const std::optional<File> log = summary.open_log(*trial, trial->run());
            const std::uint64_t read = log ? feed_log(*log, builders) : 0;
            curves.missing_logs += log ? 0 : 1;
            total_bytes += read;
            truncated = log && read >= max_bytes_per_log && read < log->size();
        }
        // If a run has no value or its log was not fully read, the last line may end in the middle
        // of a number.
        const bool complete = trial->run().value && !truncated && !builders.front().has_enough();
        for (std::size_t i = 0; i < builders.size(); ++i) {
            builders[i].finish(complete);
            add_curve(spec, *trial, builders[i].curve(), truncated, curves.series[i]);
        }
    }
    std::erase_if(curves.series, [](const Series& series) { return series.lines.empty(); });
    if (!curves.series.empty() && curves.series[0].source == SeriesSource::stored) {
        curves.series.insert(curves.series.begin(), smoothed_series(curves.series[0]));
    }
    return curves;
}

} // namespace ztune
