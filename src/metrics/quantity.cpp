#include "metrics/quantity.hpp"

#include "util/strings.hpp"

#include <cmath>
#include <map>

namespace ztune {
namespace {

using UnitPointer = std::shared_ptr<const Unit>;

constexpr std::size_t max_unit_length = 40;
constexpr std::size_t max_blanks = 8;
constexpr double seconds_per_minute = 60;
constexpr double seconds_per_day = 86'400;
/// After a space, these words are as likely to label the next number as to be a unit.
constexpr std::string_view likely_labels = "min Min MIN m h d k K M G T B W J";
constexpr std::string_view unitless_metrics = "loss acc accuracy ppl perplexity auc bleu reward";

/// Parses a unit, or returns null. Results are cached, since a log repeats a few words.
UnitPointer cached_unit(std::string_view word) {
    constexpr std::size_t max_cached = 1024;
    static std::map<std::string, UnitPointer, std::less<>> cache;
    if (const auto found = cache.find(word); found != cache.end()) {
        return found->second;
    }
    if (cache.size() >= max_cached) {
        cache.clear();
    }
    const auto unit = parse_unit(word);
    return cache.emplace(word, unit ? std::make_shared<const Unit>(*unit) : nullptr).first->second;
}

bool is_integral(double number) {
    return number == std::floor(number) && std::isfinite(number);
}

/// A word after a number that can be a unit.
struct UnitWord {
    /// Null if the word is not a unit.
    UnitPointer unit;
    std::size_t end = 0;
    bool spaced = false;

    [[nodiscard]] bool is_time() const { return unit && unit->is_time(); }
};

/// Parses the suffix and unit after one number, and records how far ahead it had to look.
class UnitParser {
public:
    UnitParser(std::string_view text, std::size_t begin) : text_(text), begin_(begin) {}

    void read(Quantity& quantity) {
        quantity.suffix_end = quantity.end = quantity.number_end;
        if (!read_clock(quantity, quantity.number, quantity.end, 0) && !read_days(quantity)) {
            read_words(quantity);
        }
        quantity.lookahead_end = depends_on_number_ ? 0 : lookahead_ + 1;
    }

private:
    char at(std::size_t index) {
        lookahead_ = std::max(lookahead_, index);
        return index < text_.size() ? text_[index] : '\n';
    }

    bool has_at(std::size_t index, std::string_view part) {
        return std::ranges::all_of(part, [&](char c) { return at(index++) == c; });
    }

    std::size_t skip_blanks(std::size_t index) {
        for (const std::string_view space : {"\u00A0", "\u202F"}) {
            if (has_at(index, space)) {
                return index + space.size();
            }
        }
        const std::size_t limit = index + max_blanks;
        while (index < limit && (at(index) == ' ' || at(index) == '\t')) {
            ++index;
        }
        return index;
    }

    std::size_t skip_word(std::size_t index) {
        const std::size_t limit = index + max_unit_length;
        if (has_at(index, "\u00B5") || has_at(index, "\u03BC")) {
            index += 2;
        }
        while (index < limit &&
               (is_letter(at(index)) || (at(index) == '/' && is_letter(at(index + 1))))) {
            ++index;
        }
        return index;
    }

    /// Reads a unit such as `[ms]`. In `0.4 (min)`, the word is a remark and not a unit.
    UnitWord word_in_brackets(std::size_t bracket) {
        const std::size_t end = skip_word(bracket + 1);
        const std::string_view word = text_.substr(bracket + 1, end - bracket - 1);
        if (word.empty() || !is_any(at(end), ")]") ||
            (at(end) == ')' && in_word_list(word, likely_labels))) {
            return {};
        }
        return {cached_unit(word), end + 1, true};
    }

    UnitWord word_after(std::size_t number_end) {
        const std::size_t begin = skip_blanks(number_end);
        if (is_any(at(begin), "([")) {
            return word_in_brackets(begin);
        }
        const std::size_t end = skip_word(begin);
        const bool spaced = begin > number_end;
        if (end == begin || at(end) == '_' || (spaced && at(begin) == '/')) {
            return {};
        }
        const auto up_to = [&](std::size_t stop) {
            return UnitWord{cached_unit(text_.substr(begin, stop - begin)), stop, spaced};
        };
        for (const std::string_view per : {" per ", " / "}) {
            if (!has_at(end, per) || !is_letter(at(end + per.size()))) {
                continue;
            }
            // A slash between spaces may also separate fields, as in `5 s / loss 0.4`.
            const std::size_t stop = skip_word(end + per.size());
            const std::size_t next = skip_blanks(stop);
            const bool is_field = per == " / " && (is_digit(at(next)) || is_any(at(next), ":=_") ||
                                                   is_letter(at(next)));
            if (UnitWord longer = up_to(stop); longer.unit && !is_field) {
                return longer;
            }
        }
        return up_to(end);
    }

    std::optional<Numeral> numeral_at(std::size_t index) {
        if (!is_digit(at(index)) && !is_any(at(index), "+-.nNiI")) {
            return std::nullopt;
        }
        depends_on_number_ = depends_on_number_ || !is_letter(at(index));
        at(skip_word(index));
        return read_numeral(text_, index);
    }

    /// Returns whether a number explains itself without a label, as in `3 s`, `3/10` or `30%`.
    bool needs_no_label(std::size_t number_end) {
        const UnitWord word = word_after(number_end);
        return is_any(at(number_end), "/%:") || (word.unit && !is_any(at(word.end), ":=") &&
                                                 !in_word_list(word.unit->text, likely_labels));
    }

    /// Returns whether the number is followed by a word that is not a label, as in `3 epochs`.
    bool is_followed_by_noun(std::size_t number_end) {
        const std::size_t begin = skip_blanks(number_end);
        const std::size_t end = skip_word(begin);
        const std::size_t next = skip_blanks(end);
        return end > begin && !is_any(at(next), ":=_") && !numeral_at(next);
    }

    /// Returns whether only white space separates the quantity from its label, as in `loss 0.4`.
    bool label_has_no_colon() {
        depends_on_number_ = true;
        const std::size_t last = text_.substr(0, begin_).find_last_not_of(" \t");
        return last != std::string_view::npos && is_name_char(text_[last]);
    }

    /// Returns whether the quantity is a score such as a loss, which cannot have a speed as its
    /// unit.
    [[nodiscard]] bool follows_unitless_metric() const {
        const std::string_view before = text_.substr(0, begin_);
        return is_unitless_metric(before.substr(0, before.find_last_not_of(" \t:=") + 1));
    }

    /// Returns whether the word labels the next value, as in `0.9 s=3`, `5 m: 2` and `0.4 min 0.3`.
    bool is_label(const UnitWord& word) {
        if (is_digit(at(word.end))) {
            return true;
        }
        if (!word.spaced) {
            return false;
        }
        const bool likely = in_word_list(word.unit->text, likely_labels);
        if (at(word.end) == '=' ||
            (likely && is_any(at(word.end), "-.") && is_letter(at(word.end + 1)))) {
            return true;
        }
        const std::size_t next = skip_blanks(word.end);
        const bool has_colon = is_any(at(next), ":=");
        const auto value = numeral_at(has_colon ? skip_blanks(next + 1) : next);
        if (has_colon) {
            return likely || (value && (next == word.end || !needs_no_label(value->end)));
        }
        const bool is_item_speed = word.unit->is_speed() && word.unit->measure != Unit::size;
        if (!value || next == word.end || needs_no_label(value->end) ||
            !(likely || is_item_speed)) {
            return false;
        }
        return label_has_no_colon() || (is_item_speed && follows_unitless_metric()) ||
               (likely && !is_followed_by_noun(value->end));
    }

    static void set_seconds(Quantity& quantity, double seconds, std::size_t number_end,
                            std::size_t end) {
        quantity.number = scale_decimal(std::copysign(seconds, quantity.number) / 10, 10);
        quantity.unit = cached_unit("s");
        quantity.compound = true;
        quantity.suffix_end = quantity.number_end = number_end;
        quantity.end = end;
    }

    /// Reads `1:23` as minutes and seconds, and `1:23:45` as hours, minutes and seconds. The first
    /// part, `first`, ends at `index`. `earlier` is the number of seconds in any preceding days.
    bool read_clock(Quantity& quantity, double first, std::size_t index, double earlier) {
        double total = std::abs(first);
        int parts = 1;
        for (; parts < 3 && at(index) == ':' && is_digit(at(index + 1)) && at(index + 1) < '6' &&
               is_digit(at(index + 2)) && !is_digit(at(index + 3));
             ++parts) {
            const auto part = numeral_at(index + 1);
            if (!part || !is_integral(total)) {
                return false;
            }
            total = (total * seconds_per_minute) + part->number;
            index = part->end;
        }
        if (parts == 1) {
            return false;
        }
        const UnitWord word = word_after(index);
        const bool has_word = word.is_time() && !is_label(word);
        const bool in_hours = has_word && parts == 2 && word.unit->scale > 60;
        set_seconds(quantity, earlier + (total * (in_hours ? seconds_per_minute : 1)), index,
                    has_word ? word.end : index);
        return true;
    }

    /// Reads `1-02:03:04`, as Slurm writes a time of more than a day.
    bool read_days(Quantity& quantity) {
        const std::size_t dash = quantity.number_end;
        if (at(dash) != '-' || at(dash + 3) != ':' || at(dash + 6) != ':') {
            return false;
        }
        const auto hours = numeral_at(dash + 1);
        return hours && hours->end == dash + 3 && is_integral(quantity.number) &&
               read_clock(quantity, hours->number, hours->end,
                          std::abs(quantity.number) * seconds_per_day);
    }

    /// Reads `1m30s`, `1h30`, `2 min, 5 s` and `1 day, 2:03:04`. `word` is the first part's unit.
    bool read_compound_time(Quantity& quantity, UnitWord word) {
        double part = std::abs(quantity.number);
        double total = part * static_cast<double>(word.unit->scale);
        Quantity sum = quantity;
        for (;;) {
            std::size_t next = skip_blanks(word.end + (is_any(at(word.end), ",:") ? 1 : 0));
            next += has_at(next, "and ") ? 4U : 0U;
            const auto numeral = is_digit(at(next)) ? numeral_at(next) : std::nullopt;
            if (!numeral || !is_integral(part)) {
                break;
            }
            if (word.unit->scale > 3600 && read_clock(sum, numeral->number, numeral->end, total)) {
                break;
            }
            part = numeral->number;
            const UnitWord smaller = word_after(numeral->end);
            if (smaller.is_time() && smaller.unit->scale < word.unit->scale &&
                (!smaller.spaced || at(smaller.end) != '=')) {
                total += part * static_cast<double>(smaller.unit->scale);
                set_seconds(sum, total, numeral->end, smaller.end);
                word = smaller;
                continue;
            }
            if (!word.spaced && next == word.end && part < seconds_per_minute &&
                word.unit->scale >= 60 && word.unit->scale <= 3600 &&
                !is_name_char(at(numeral->end))) {
                total += part * static_cast<double>(word.unit->scale) / seconds_per_minute;
                set_seconds(sum, total, numeral->end, numeral->end);
            }
            break;
        }
        quantity = sum;
        return quantity.compound;
    }

    /// Guesses whether `B` means billions. Byte counts are integers, and models have few billions
    /// of parameters. So `512 B` and `512B` are bytes, but `1.5 B` and `7B` are billions.
    bool is_billions(const UnitWord& word, double number) {
        if (word.unit->text != "B") {
            return false;
        }
        depends_on_number_ = true;
        const UnitWord next = word_after(word.end);
        return !is_integral(number) || (!word.spaced && std::abs(number) < 100) ||
               (next.unit && next.unit->is_rate() && !is_label(next));
    }

    /// Returns the unit that a number shares with its deviation, as in `12.5 ± 0.3 ms`, or null.
    UnitPointer unit_after_deviation(std::size_t number_end) {
        const std::size_t begin = skip_blanks(number_end);
        for (const std::string_view sign : {"\u00B1", "+/-", "+-"}) {
            const auto deviation =
                has_at(begin, sign) ? numeral_at(skip_blanks(begin + sign.size())) : std::nullopt;
            if (deviation) {
                const UnitWord word = word_after(deviation->end);
                return word.unit && !word.unit->is_factor() && !is_label(word) ? word.unit
                                                                               : nullptr;
            }
        }
        return nullptr;
    }

    /// Returns the unit that a size shares with its total, as in `1.2/80 GB`, or null.
    UnitPointer unit_after_total(std::size_t number_end) {
        const std::size_t slash = skip_blanks(number_end);
        const auto total = at(slash) == '/' ? numeral_at(skip_blanks(slash + 1)) : std::nullopt;
        if (!total) {
            return nullptr;
        }
        const UnitWord word = word_after(total->end);
        const bool is_size = word.unit && word.unit->measure == Unit::size &&
                             !word.unit->is_speed() && word.unit->text != "B";
        return is_size && !is_label(word) ? word.unit : nullptr;
    }

    std::string unknown_unit_after(std::size_t number_end) {
        const std::size_t begin = skip_blanks(number_end);
        if (at(begin) == '%') {
            return "%";
        }
        const std::size_t end = skip_word(begin);
        const std::size_t next = skip_blanks(end);
        const bool ends_field =
            is_any(at(next), "\n,;|)]}") || (at(end) == '.' && is_any(at(end + 1), " \n"));
        return ends_field ? std::string(text_.substr(begin, end - begin)) : "";
    }

    void read_words(Quantity& quantity) {
        UnitWord word = word_after(quantity.number_end);
        if (!word.unit) {
            const UnitPointer shared = unit_after_deviation(quantity.number_end);
            quantity.unit = shared ? shared : unit_after_total(quantity.number_end);
            quantity.unknown_unit = unknown_unit_after(quantity.number_end);
            return;
        }
        if ((word.is_time() && read_compound_time(quantity, word)) || is_label(word)) {
            return;
        }
        if (word.unit->is_factor() || is_billions(word, quantity.number)) {
            quantity.suffix = suffix_for_word(word.unit->text);
            quantity.suffix_end = quantity.end = word.end;
            word = word_after(word.end);
            if (!word.unit || word.unit->is_factor() || is_label(word)) {
                return;
            }
        }
        quantity.unit = word.unit;
        quantity.end = word.end;
    }

    std::string_view text_;
    std::size_t begin_;
    std::size_t lookahead_ = 0;
    bool depends_on_number_ = false;
};

} // namespace

bool is_unitless_metric(std::string_view label) {
    std::size_t begin = label.size();
    while (begin > 0 && label.size() - begin < max_unit_length && is_letter(label[begin - 1])) {
        --begin;
    }
    return begin < label.size() && in_word_list(lower(label.substr(begin)), unitless_metrics);
}

void read_suffix_and_unit(std::string_view text, std::size_t begin, Quantity& quantity) {
    UnitParser(text, begin).read(quantity);
}

std::optional<Quantity> read_quantity(std::string_view text, std::size_t at) {
    const auto numeral = read_numeral(text, at);
    if (!numeral) {
        return std::nullopt;
    }
    Quantity quantity;
    quantity.number = numeral->number;
    quantity.style = numeral->style;
    quantity.number_end = numeral->end;
    read_suffix_and_unit(text, at, quantity);
    return quantity;
}

} // namespace ztune
