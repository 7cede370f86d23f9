#include "extract/log_reader.hpp"

#include "util/unicode.hpp"

namespace ztune {
namespace {

/// Room for what a launcher prints about every rank after the error itself.
constexpr std::size_t tail_size = std::size_t{32} << 10U;

bool mentions_out_of_memory(std::string_view line) {
    const std::string lowered = lower(line);
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{
            "cuda out of memory", "cuda error: out of memory", "hip out of memory",
            "cuda_error_out_of_memory", "cudaerrormemoryallocation", "cublas_status_alloc_failed",
            "torch.cuda.outofmemoryerror", "torch.outofmemoryerror", "oom when allocating tensor",
            "resource_exhausted: out of memory"},
        [&](std::string_view words) { return contains(lowered, words); });
}

/// A run that recovered from the error and later died of another did not end with it.
bool ends_out_of_memory(const Strings& lines) {
    static Regex other_error(R"(^(?:Assertion|Attribute|FileNotFound|Import|Index|Key|)"
                             R"(ModuleNotFound|Name|Permission|Type|Value|ZeroDivision)Error\b)");
    bool ends_so = false;
    for (const std::string& line : lines) {
        ends_so = mentions_out_of_memory(line) || (ends_so && !other_error.search(line));
    }
    return ends_so;
}

} // namespace

LogReader::LogReader(const Spec& spec) {
    if (spec.objective.reading) {
        objective_.emplace(*spec.objective.reading, spec.stop_early);
    }
    for (const Metric& metric : spec.metrics) {
        metrics_.emplace_back(metric.reading);
    }
}

void LogReader::feed(std::string_view bytes) {
    const std::string_view text = cleaner_.clean(bytes);
    const std::size_t counted = objective_ ? objective_->feed(text) : text.size();
    for (Matcher& metric : metrics_) {
        metric.feed(text.substr(0, counted));
    }
    tail_.append(text.substr(text.size() - std::min(text.size(), tail_size)));
    if (tail_.size() > 2 * tail_size) {
        tail_.erase(0, tail_.size() - tail_size);
    }
}

std::int64_t LogReader::readings() const {
    return objective_ ? objective_->tally().count() : 0;
}

bool LogReader::has_enough() const {
    return objective_ && objective_->tally().has_enough();
}

const Curve& LogReader::curve() const {
    static const Curve none;
    return objective_ ? objective_->tally().curve() : none;
}

std::vector<std::optional<double>> LogReader::metrics_so_far() {
    std::vector<std::optional<double>> values;
    values.reserve(metrics_.size());
    for (Matcher& metric : metrics_) {
        values.push_back(metric.value());
    }
    return values;
}

LogFindings LogReader::finish() {
    LogFindings findings;
    if (objective_) {
        findings.objective = objective_->finish();
    }
    for (Matcher& metric : metrics_) {
        findings.metrics.push_back(metric.finish());
    }
    tail_.erase(0, tail_.size() - std::min(tail_.size(), tail_size));
    const Strings lines = split(trim(valid_utf8(tail_)), "\n");
    findings.last_line = lines.empty() ? "" : excerpt(trim(lines.back()));
    findings.out_of_memory = ends_out_of_memory(lines);
    return findings;
}

} // namespace ztune
