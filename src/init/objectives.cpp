#include "init/objectives.hpp"

#include "init/log_labels.hpp"
#include "metrics/objective.hpp"

#include <cmath>
#include <tuple>

namespace ztune::init {
namespace {

using Kind = ObjectiveCandidate::Kind;
using Unit = LogLabel::UnitKind;

constexpr std::size_t sample_size = std::size_t{1} << 20U;
constexpr std::size_t max_candidates = 6;

constexpr std::string_view loss_words =
    "loss ppl perplexity mse rmse mae nll wer cer fid logloss bpc bpb";
constexpr std::string_view score_words =
    "acc acc1 acc5 accuracy top1 top5 f1 auc auroc bleu rouge rouge1 rouge2 rougel map map50 miou "
    "iou dice psnr ssim ndcg mrr reward rew score recall correlation r2";
constexpr std::string_view rate_words = "throughput goodput tflops tflop gflops flops mfu fps qps "
                                        "tps ips wps sps speed bandwidth busbw";
constexpr std::string_view time_words =
    "time elapsed runtime duration took walltime seconds dt finished completed done";
constexpr std::string_view step_words =
    "step steps it iter iters iteration iterations batch batches dt";
/// A name with one of these words is an echoed setting, or is unrelated to the job's main work.
constexpr std::string_view ignored_words =
    "scale scaler weight weights coef coeff factor threshold target interval lambda alpha grad "
    "gradient limit eta remaining left timeout load loading loaded download downloading fetching "
    "init initialize initialization setup startup compile compilation save saving saved checkpoint "
    "data start end seed port "
    "token_id secret password key not";
/// These progress bars look like a training bar, but do not measure training.
constexpr std::string_view ignored_progress_bars =
    "map filter generating tokenizing tokenizer resolving extracting sanity capturing casting";

/// The categories of labels, from the most to the least likely to be the objective.
enum class Tier : std::uint8_t {
    running_rate,
    validation_score,
    validation_loss,
    test_score,
    test_loss,
    final_rate,
    step_speed,
    score,
    total_time,
    loss,
    progress_bar,
    uncertain,
    unknown,
};

struct LabelGuess {
    Tier tier = Tier::unknown;
    Kind kind = Kind::unknown;
    Direction direction = Direction::minimize;
};

bool is_rate_name(const LogLabel& label, const Strings& words) {
    const std::string joined = "_" + join(words, "_") + "_";
    const std::string name = lower(label.name) + " ";
    return any_in_word_list(words, rate_words) || contains(joined, "_per_s_") ||
           contains(joined, "_per_sec") || contains(name, "/sec") ||
           std::ranges::any_of(std::string_view(" )/"),
                               [&](char end) { return contains(name, std::string("/s") + end); });
}

LabelGuess guess_rate(const LogLabel& label, const Strings& words) {
    const Kind kind = any_in_word_list(split_name(label.unit_text), step_words) ||
                              (label.unit == Unit::none && any_in_word_list(words, step_words) &&
                               !any_in_word_list(words, "samples tokens images"))
                          ? Kind::step_speed
                          : Kind::speed;
    Tier tier = label.count > 2 ? Tier::running_rate : Tier::final_rate;
    tier = kind == Kind::step_speed ? Tier::step_speed : tier;
    // Bytes per second are usually the speed of a download.
    const bool bytes = contains(label.unit_text, "B/s") && !any_in_word_list(words, rate_words);
    return {bytes ? Tier::uncertain : tier, kind, Direction::maximize};
}

LabelGuess guess_time(const LogLabel& label, const Strings& words) {
    const Strings all = split_name(label.name + " " + label.unit_text);
    if (any_in_word_list(words, "latency ttft tpot itl")) {
        return {Tier::step_speed, Kind::speed};
    }
    if (any_in_word_list(all, step_words)) {
        return {Tier::step_speed, Kind::step_speed};
    }
    if (label.unit == Unit::time_per_step || any_in_word_list(words, "epoch")) {
        return {Tier::progress_bar, Kind::speed};
    }
    // Each rank may print the total.
    const bool total =
        label.count == 1 || (label.count > 3 && label.non_decreasing) ||
        (label.count <= 16 && any_in_word_list(words, "elapsed total training runtime"));
    const bool named =
        any_in_word_list(words, time_words) || any_in_word_list(words, "training total");
    return {total && named ? Tier::total_time : Tier::uncertain,
            total ? Kind::total_time : Kind::speed};
}

LabelGuess guess_quality(const LogLabel& label, const Strings& words, bool held_out) {
    const bool is_loss =
        any_in_word_list(words, loss_words) || any_in_word_list(words, "error err");
    Tier tier = is_loss ? Tier::loss : Tier::score;
    if (any_in_word_list(split_name(label.phase + " " + label.name), "test testing")) {
        tier = is_loss ? Tier::test_loss : Tier::test_score;
    } else if (held_out || any_in_word_list(words, "final best")) {
        tier = is_loss ? Tier::validation_loss : Tier::validation_score;
    }
    const bool negated = any_in_word_list(words, "neg") && !any_in_word_list(words, "likelihood");
    return {label.per_batch ? Tier::uncertain : tier, Kind::quality,
            is_loss && !negated ? Direction::minimize : Direction::maximize};
}

/// Returns true for a score that is printed only before training, which is an initial value or a
/// setting. Also returns true for a time whose unit changes, because only some of its readings
/// would match.
bool is_misleading(const LogLabel& label, Kind kind, const std::vector<LogLabel>& all) {
    return std::ranges::any_of(all, [&](const LogLabel& other) {
        if (kind == Kind::quality) {
            return label.count == 1 && other.count > 1 && other.first_at > label.last_at &&
                   any_in_word_list(split_name(other.name), loss_words);
        }
        return label.unit == Unit::time && other.unit == Unit::time && other.name == label.name &&
               trim(other.unit_text)[0] != trim(label.unit_text)[0];
    });
}

std::optional<LabelGuess> classify_label(const LogLabel& label) {
    constexpr double timestamps = 1e9;
    const Strings words = split_name(label.name);
    const bool held_out = !label.phase.empty() || any_in_word_list(words, validation_words);
    if (any_in_word_list(words, ignored_words) ||
        (label.progress_bar && any_in_word_list(words, ignored_progress_bars))) {
        return std::nullopt;
    }
    LabelGuess guess;
    if (label.unit == Unit::rate || (label.unit == Unit::none && is_rate_name(label, words))) {
        guess = guess_rate(label, words);
    } else if (label.unit == Unit::none &&
               (any_in_word_list(words, loss_words) || any_in_word_list(words, score_words) ||
                (held_out && any_in_word_list(words, "error err precision")))) {
        const bool counts = in_word_list(words.back(), step_words) ||
                            in_word_list(words.back(), "epoch epochs samples");
        return counts ? std::nullopt : std::optional(guess_quality(label, words, held_out));
    } else if (label.unit != Unit::none || any_in_word_list(words, "latency ttft tpot itl ms") ||
               (any_in_word_list(words, time_words) &&
                !any_in_word_list(words, "finished completed done") &&
                label.max_value < timestamps)) {
        guess = guess_time(label, words);
    } else if (is_never_tuned(words) || label.name.size() < 3 ||
               trim(label.separators[0]).empty() ||
               suggest_tunable({PatchTarget::option, join(words, "_"), "1"})
                       .value_or(Tunable{})
                       .priority != Priority::unknown) {
        return std::nullopt;
    }
    guess.tier = label.progress_bar ? std::max(guess.tier, Tier::progress_bar) : guess.tier;
    guess.tier = held_out ? std::max(guess.tier, Tier::uncertain) : guess.tier;
    return guess;
}

/// Returns the first and last lines of the log, without ANSI escapes.
std::string sample_log(const LogSource& log) {
    std::string head;
    std::string tail;
    bool cut = false;
    log([&](std::string_view piece) {
        const std::size_t fitting = std::min(sample_size - head.size(), piece.size());
        head += piece.substr(0, fitting);
        tail += piece.substr(fitting);
        if (tail.size() > 2 * sample_size) {
            tail.erase(0, tail.size() - sample_size);
            cut = true;
        }
    });
    if (cut) {
        head.erase(head.find_last_of("\r\n") + 1);
        // The last line may be longer than the sample.
        const std::size_t line_end = tail.find_first_of("\r\n");
        tail.erase(0, line_end < tail.size() / 2 ? line_end : tail.find(' '));
    }
    head += tail + "\n";
    AnsiStripper stripper;
    return std::string(stripper.strip(head));
}

/// Returns the pattern for a label. A speed uses the median after a warm-up. The warm-up is short,
/// because a trial with a larger batch may print fewer readings.
MetricPattern make_metric_pattern(const LogLabel& label, const std::vector<LogLabel>& all,
                                  Kind kind) {
    MetricPattern pattern{label_regex(label, all)};
    if ((kind == Kind::speed || kind == Kind::step_speed) && label.count > 2) {
        pattern.aggregation = Aggregation::median;
        pattern.skip = static_cast<std::int64_t>(std::min<std::size_t>((label.count + 12) / 20, 5));
    }
    return pattern;
}

/// Keeps the best candidate of each tier, and the second best while the list is below its limit.
/// Uncertain candidates are only used to fill a short list.
std::vector<ObjectiveCandidate>
shortlist(const std::vector<std::pair<Tier, ObjectiveCandidate>>& ranked) {
    std::map<Tier, std::size_t> taken;
    for (const auto& [tier, candidate] : ranked) {
        taken.emplace(candidate.uncertain ? ranked[0].first : tier, 0);
    }
    std::size_t spare = max_candidates - std::min(taken.size(), max_candidates);
    std::vector<ObjectiveCandidate> list;
    std::set<std::string> regexes;
    for (const auto& [tier, candidate] : ranked) {
        if (!regexes.insert(candidate.pattern.regex).second) {
            continue;
        }
        const std::size_t rank = candidate.uncertain ? 0 : taken[tier]++;
        if (candidate.uncertain ? list.size() < 3 : rank == 0 || (rank == 1 && spare > 0)) {
            list.push_back(candidate);
            spare -= rank;
        }
    }
    return list;
}

} // namespace

void read_candidate_values(std::vector<ObjectiveCandidate>& candidates,
                           const std::vector<LogSource>& logs) {
    Spec spec;
    for (const ObjectiveCandidate& candidate : candidates) {
        spec.metrics.push_back({std::to_string(spec.metrics.size()), candidate.pattern, {}, {}});
    }
    std::vector<ParsedLog> parsed_logs;
    for (const LogSource& log : logs) {
        LogReader reader(spec);
        log([&](std::string_view piece) { reader.feed(piece); });
        parsed_logs.push_back(reader.finish());
    }
    order_logs(spec, parsed_logs);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        const auto log = std::ranges::find_if(
            parsed_logs, [&](const ParsedLog& one) { return one.metrics[i].count > 0; });
        if (log != parsed_logs.end()) {
            candidates[i].value = log->metrics[i].value;
            candidates[i].reading_count = log->metrics[i].count;
        }
    }
}

ObjectiveCandidates propose_objectives(const std::vector<LogSource>& logs) {
    ObjectiveCandidates candidates;
    std::vector<std::pair<Tier, ObjectiveCandidate>> ranked;
    for (const LogSource& log : logs) {
        const std::vector<LogLabel> labels = find_labels(sample_log(log));
        std::vector<std::pair<LabelGuess, const LogLabel*>> guesses;
        for (const LogLabel& label : labels) {
            if (auto guess = classify_label(label)) {
                guess->tier =
                    is_misleading(label, guess->kind, labels) ? Tier::uncertain : guess->tier;
                guesses.emplace_back(*guess, &label);
            } else if (split_name(label.name) == Strings{"epoch"}) {
                candidates.epochs = std::max(candidates.epochs, label.max_value);
            }
        }
        // Within a tier, prefer a measure to its variants, such as top-5 accuracy. Then prefer the
        // label that is printed last, because it is likely to be a summary.
        std::ranges::stable_sort(guesses, {}, [](const auto& one) {
            const Strings words = split_name(one.second->name);
            const bool variant = any_in_word_list(words, "5 top5 acc5 ppl prompt peak aux");
            const bool usual = !words.empty() && in_word_list(words.back(), "loss acc accuracy");
            return std::tuple(one.first.tier, variant, !usual, ~one.second->last_at);
        });
        guesses.resize(std::min(guesses.size(), 4 * max_candidates));
        for (const auto& [guess, label] : guesses) {
            ObjectiveCandidate candidate;
            candidate.pattern = make_metric_pattern(*label, labels, guess.kind);
            candidate.direction = guess.direction;
            candidate.kind = guess.kind;
            candidate.uncertain = guess.tier >= Tier::uncertain;
            ranked.emplace_back(guess.tier, candidate);
        }
    }
    std::ranges::stable_sort(ranked, {}, &std::pair<Tier, ObjectiveCandidate>::first);
    std::vector<ObjectiveCandidate> list = shortlist(ranked);
    read_candidate_values(list, logs);
    for (ObjectiveCandidate& one : list) {
        const double value = one.value.value_or(0);
        one.uncertain =
            one.uncertain || !std::isfinite(value) || (one.kind != Kind::quality && value <= 0);
        const auto repeats = [&](const ObjectiveCandidate& other) {
            return other.kind == one.kind && other.value == one.value &&
                   other.reading_count == one.reading_count;
        };
        if (one.value && std::ranges::none_of(candidates.list, repeats)) {
            candidates.list.push_back(one);
        }
    }
    return candidates;
}

} // namespace ztune::init
