#include "draft/objectives.hpp"

#include "draft/labels.hpp"
#include "draft/words.hpp"
#include "extract/score.hpp"

#include <cmath>
#include <tuple>

namespace ztune::draft {
namespace {

using Kind = Proposal::Kind;
using Unit = Label::Unit;

constexpr std::size_t sample_size = std::size_t{1} << 20U;
constexpr std::size_t most_proposals = 6;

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
/// A name with one of these is a setting that the job echoes, or concerns no part of its work.
constexpr std::string_view other_words =
    "scale scaler weight weights coef coeff factor threshold target interval lambda alpha grad "
    "gradient limit eta remaining left timeout load loading loaded download downloading fetching "
    "init initialize initialization setup startup compile compilation save saving saved checkpoint "
    "data start end seed port "
    "token_id secret password key not";
/// Bars of the same shape as training's that tell nothing of it.
constexpr std::string_view other_bars =
    "map filter generating tokenizing tokenizer resolving extracting sanity capturing casting";

/// The likeliest objective first.
enum class Tier : std::uint8_t {
    running_rate,
    held_out_score,
    held_out_loss,
    test_score,
    test_loss,
    final_rate,
    step_speed,
    score,
    total_time,
    loss,
    bar,
    doubtful,
    unknown,
};

struct Guess {
    Tier tier = Tier::unknown;
    Kind kind = Kind::unknown;
    Direction direction = Direction::minimize;
};

bool names_a_rate(const Label& label, const Strings& words) {
    const std::string joined = "_" + join(words, "_") + "_";
    const std::string name = lower(label.name) + " ";
    return any_listed(words, rate_words) || contains(joined, "_per_s_") ||
           contains(joined, "_per_sec") || contains(name, "/sec") ||
           std::ranges::any_of(std::string_view(" )/"),
                               [&](char end) { return contains(name, std::string("/s") + end); });
}

Guess guess_rate(const Label& label, const Strings& words) {
    const Kind kind = any_listed(words_of(label.unit_text), step_words) ||
                              (label.unit == Unit::none && any_listed(words, step_words) &&
                               !any_listed(words, "samples tokens images"))
                          ? Kind::speed_of_steps
                          : Kind::speed;
    Tier tier = label.count > 2 ? Tier::running_rate : Tier::final_rate;
    tier = kind == Kind::speed_of_steps ? Tier::step_speed : tier;
    // A download's bytes.
    const bool bytes = contains(label.unit_text, "B/s") && !any_listed(words, rate_words);
    return {bytes ? Tier::doubtful : tier, kind, Direction::maximize};
}

Guess guess_time(const Label& label, const Strings& words) {
    const Strings all = words_of(label.name + " " + label.unit_text);
    if (any_listed(words, "latency ttft tpot itl")) {
        return {Tier::step_speed, Kind::speed};
    }
    if (any_listed(all, step_words)) {
        return {Tier::step_speed, Kind::speed_of_steps};
    }
    if (label.unit == Unit::time_per_step || any_listed(words, "epoch")) {
        return {Tier::bar, Kind::speed};
    }
    // Each rank may print the total.
    const bool total = label.count == 1 || (label.count > 3 && label.rising) ||
                       (label.count <= 16 && any_listed(words, "elapsed total training runtime"));
    const bool named = any_listed(words, time_words) || any_listed(words, "training total");
    return {total && named ? Tier::total_time : Tier::doubtful,
            total ? Kind::total_time : Kind::speed};
}

Guess guess_quality(const Label& label, const Strings& words, bool held_out) {
    const bool is_loss = any_listed(words, loss_words) || any_listed(words, "error err");
    Tier tier = is_loss ? Tier::loss : Tier::score;
    if (any_listed(words_of(label.phase + " " + label.name), "test testing")) {
        tier = is_loss ? Tier::test_loss : Tier::test_score;
    } else if (held_out || any_listed(words, "final best")) {
        tier = is_loss ? Tier::held_out_loss : Tier::held_out_score;
    }
    const bool negated = any_listed(words, "neg") && !any_listed(words, "likelihood");
    return {label.of_one_batch ? Tier::doubtful : tier, Kind::quality,
            is_loss && !negated ? Direction::minimize : Direction::maximize};
}

/// A score that is printed only before training is a start or a setting, and a time that changes
/// its unit is read only in part.
bool misleads(const Label& label, Kind kind, const std::vector<Label>& all) {
    return std::ranges::any_of(all, [&](const Label& other) {
        if (kind == Kind::quality) {
            return label.count == 1 && other.count > 1 && other.first_at > label.last_at &&
                   any_listed(words_of(other.name), loss_words);
        }
        return label.unit == Unit::time && other.unit == Unit::time && other.name == label.name &&
               trim(other.unit_text)[0] != trim(label.unit_text)[0];
    });
}

std::optional<Guess> guess_at(const Label& label) {
    constexpr double timestamps = 1e9;
    const Strings words = words_of(label.name);
    const bool held_out = !label.phase.empty() || any_listed(words, held_out_words);
    if (any_listed(words, other_words) || (label.bar && any_listed(words, other_bars))) {
        return std::nullopt;
    }
    Guess guess;
    if (label.unit == Unit::rate || (label.unit == Unit::none && names_a_rate(label, words))) {
        guess = guess_rate(label, words);
    } else if (label.unit == Unit::none &&
               (any_listed(words, loss_words) || any_listed(words, score_words) ||
                (held_out && any_listed(words, "error err precision")))) {
        const bool counts =
            listed(words.back(), step_words) || listed(words.back(), "epoch epochs samples");
        return counts ? std::nullopt : std::optional(guess_quality(label, words, held_out));
    } else if (label.unit != Unit::none || any_listed(words, "latency ttft tpot itl ms") ||
               (any_listed(words, time_words) && !any_listed(words, "finished completed done") &&
                label.highest < timestamps)) {
        guess = guess_time(label, words);
    } else if (is_never_tuned(words) || label.name.size() < 3 || trim(label.gaps[0]).empty() ||
               knob_for({Place::option, join(words, "_"), "1"}).value_or(Knob{}).worth !=
                   Worth::unknown) {
        return std::nullopt;
    }
    guess.tier = label.bar ? std::max(guess.tier, Tier::bar) : guess.tier;
    guess.tier = held_out ? std::max(guess.tier, Tier::doubtful) : guess.tier;
    return guess;
}

/// Its first and last lines, as matching sees them.
std::string sample_of(const LogSource& log) {
    std::string head;
    std::string tail;
    bool cut = false;
    log([&](std::string_view piece) {
        const std::size_t room = std::min(sample_size - head.size(), piece.size());
        head += piece.substr(0, room);
        tail += piece.substr(room);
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
    Cleaner cleaner;
    return std::string(cleaner.clean(head));
}

/// A speed is the median after a warm-up, which is short since a larger batch may print less.
Reading reading_for(const Label& label, const std::vector<Label>& all, Kind kind) {
    Reading reading{regex_for(label, all)};
    if ((kind == Kind::speed || kind == Kind::speed_of_steps) && label.count > 2) {
        reading.take = Take::median;
        reading.skip = static_cast<std::int64_t>(std::min<std::size_t>((label.count + 12) / 20, 5));
    }
    return reading;
}

/// The first of each tier, and seconds while there is room. Doubtful ones only fill a short list.
std::vector<Proposal> shortlist(const std::vector<std::pair<Tier, Proposal>>& ranked) {
    std::map<Tier, std::size_t> taken;
    for (const auto& [tier, proposal] : ranked) {
        taken.emplace(proposal.doubtful ? ranked[0].first : tier, 0);
    }
    std::size_t spare = most_proposals - std::min(taken.size(), most_proposals);
    std::vector<Proposal> list;
    std::set<std::string> regexes;
    for (const auto& [tier, proposal] : ranked) {
        if (!regexes.insert(proposal.reading.regex).second) {
            continue;
        }
        const std::size_t place = proposal.doubtful ? 0 : taken[tier]++;
        if (proposal.doubtful ? list.size() < 3 : place == 0 || (place == 1 && spare > 0)) {
            list.push_back(proposal);
            spare -= place;
        }
    }
    return list;
}

} // namespace

void read_values(std::vector<Proposal>& proposals, const std::vector<LogSource>& logs) {
    Spec spec;
    for (const Proposal& proposal : proposals) {
        spec.metrics.push_back({std::to_string(spec.metrics.size()), proposal.reading, {}, {}});
    }
    std::vector<LogFindings> findings;
    for (const LogSource& log : logs) {
        LogReader reader(spec);
        log([&](std::string_view piece) { reader.feed(piece); });
        findings.push_back(reader.finish());
    }
    order_logs(spec, findings);
    for (std::size_t i = 0; i < proposals.size(); ++i) {
        const auto log = std::ranges::find_if(
            findings, [&](const LogFindings& one) { return one.metrics[i].readings > 0; });
        if (log != findings.end()) {
            proposals[i].value = log->metrics[i].value;
            proposals[i].readings = log->metrics[i].readings;
        }
    }
}

Proposals propose_objectives(const std::vector<LogSource>& logs) {
    Proposals proposals;
    std::vector<std::pair<Tier, Proposal>> ranked;
    for (const LogSource& log : logs) {
        const std::vector<Label> labels = find_labels(sample_of(log));
        std::vector<std::pair<Guess, const Label*>> guesses;
        for (const Label& label : labels) {
            if (auto guess = guess_at(label)) {
                guess->tier = misleads(label, guess->kind, labels) ? Tier::doubtful : guess->tier;
                guesses.emplace_back(*guess, &label);
            } else if (words_of(label.name) == Strings{"epoch"}) {
                proposals.epochs = std::max(proposals.epochs, label.highest);
            }
        }
        // A summary comes last, and a variant of a measure after the measure.
        std::ranges::stable_sort(guesses, {}, [](const auto& one) {
            const Strings words = words_of(one.second->name);
            const bool variant = any_listed(words, "5 top5 acc5 ppl prompt peak aux");
            const bool usual = !words.empty() && listed(words.back(), "loss acc accuracy");
            return std::tuple(one.first.tier, variant, !usual, ~one.second->last_at);
        });
        guesses.resize(std::min(guesses.size(), 4 * most_proposals));
        for (const auto& [guess, label] : guesses) {
            Proposal proposal;
            proposal.reading = reading_for(*label, labels, guess.kind);
            proposal.direction = guess.direction;
            proposal.kind = guess.kind;
            proposal.doubtful = guess.tier >= Tier::doubtful;
            ranked.emplace_back(guess.tier, proposal);
        }
    }
    std::ranges::stable_sort(ranked, {}, &std::pair<Tier, Proposal>::first);
    std::vector<Proposal> list = shortlist(ranked);
    read_values(list, logs);
    for (Proposal& one : list) {
        const double value = one.value.value_or(0);
        one.doubtful =
            one.doubtful || !std::isfinite(value) || (one.kind != Kind::quality && value <= 0);
        const auto repeats = [&](const Proposal& other) {
            return other.kind == one.kind && other.value == one.value &&
                   other.readings == one.readings;
        };
        if (one.value && std::ranges::none_of(proposals.list, repeats)) {
            proposals.list.push_back(one);
        }
    }
    return proposals;
}

} // namespace ztune::draft
