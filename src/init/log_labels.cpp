#include "init/log_labels.hpp"

#include "util/numbers.hpp"

#include <fmt/core.h>

#include <map>

namespace ztune::init {
namespace {

using UnitKind = LogLabel::UnitKind;

constexpr std::size_t max_labels = 2000;
constexpr std::size_t max_qualifiers = 8;
constexpr std::size_t max_word_length = 60;
constexpr std::string_view time_units =
    "s sec secs second seconds ms msec milliseconds us ns min mins minutes hours";
/// A program that prints one of these units is likely to switch between them as the time varies.
constexpr std::string_view short_time_units = "ns us ms s min";
constexpr std::string_view any_short_time_unit = "(?:[nu\u00B5m]?s|min)";
constexpr std::string_view log_levels = "INFO DEBUG WARNING WARN ERROR root";

template <typename Test> std::string_view prefix_while(std::string_view text, Test test) {
    const auto end = std::ranges::find_if_not(text.substr(0, max_word_length), test);
    return text.substr(0, static_cast<std::size_t>(end - text.begin()));
}

template <typename Test> std::string_view suffix_while(std::string_view text, Test test) {
    std::size_t length = 0;
    while (length < std::min(text.size(), max_word_length) &&
           test(text[text.size() - length - 1])) {
        ++length;
    }
    return text.substr(text.size() - length);
}

std::string_view drop_suffix(std::string_view text, std::string_view end) {
    return text.substr(0, text.size() - end.size());
}

bool is_word_char(char c) {
    return is_name_char(c) || is_any(c, "/@-.");
}

UnitKind classify_unit(std::string_view word) {
    const Strings parts = split(lower(word), "/");
    if (parts.empty()) {
        return UnitKind::none;
    }
    if (in_word_list(parts[0], time_units)) {
        return parts.size() > 1 ? UnitKind::time_per_step : UnitKind::time;
    }
    const bool rate = (parts.size() > 1 && in_word_list(parts[1], "s sec second")) ||
                      contains(parts[0], "flop") || in_word_list(parts[0], "fps qps tps rps");
    return rate ? UnitKind::rate : UnitKind::none;
}

/// Reads the unit that follows a number into `label`. Returns false if the number is only part of a
/// larger value, as in `1:30`, `12k` or `2 min 3 s`.
bool read_unit(std::string_view after, LogLabel& label) {
    std::size_t space = after.starts_with(' ') ? 1 : 0;
    for (const std::string_view adjective : {" total ", " output "}) {
        space = after.starts_with(adjective) ? adjective.size() : space;
    }
    const std::string_view word =
        prefix_while(after.substr(space), [](char c) { return is_letter(c) || c == '/'; });
    const std::string_view rest = after.substr(space + word.size());
    const std::string_view per = rest.starts_with(" per second") ? " per second" : "";
    const UnitKind unit = per.empty() || word.empty() ? classify_unit(word) : UnitKind::rate;
    const bool number_follows = rest.size() > 1 && rest[0] == ' ' && is_digit(rest[1]);
    const bool names_next = (!rest.empty() && (is_any(rest[0], ":=") || is_name_char(rest[0]))) ||
                            (number_follows && label.separators[0] == " " && space > 0);
    if (unit == UnitKind::time && (number_follows || (!rest.empty() && is_digit(rest[0])))) {
        return false;
    }
    if (unit != UnitKind::none && !names_next) {
        label.unit = unit;
        label.unit_text = after.substr(0, space + word.size() + per.size());
        return true;
    }
    return after.empty() || !(is_name_char(after[0]) || after.starts_with("%|") ||
                              (is_any(after[0], ":.-") && after.size() > 1 && is_digit(after[1])));
}

/// Returns the words at the end of `text`, without any log level, value or unit before them.
std::string_view name_before(std::string_view text) {
    std::string_view rest = text;
    if (rest.ends_with(')')) {
        const std::string_view inside = suffix_while(
            drop_suffix(rest, ")"), [](char c) { return is_word_char(c) || is_any(c, " %"); });
        rest = drop_suffix(drop_suffix(rest, ")"), inside);
        if (!rest.ends_with('(')) {
            return "";
        }
        rest = drop_suffix(rest, rest.ends_with(" (") ? " (" : "(");
    }
    const std::string_view last = suffix_while(rest, is_word_char);
    if (last.empty() || !is_letter(last[0]) || last.size() == max_word_length) {
        return "";
    }
    rest = drop_suffix(rest, last);
    for (int words = 1; words < 5 && rest.ends_with(' '); ++words) {
        const std::string_view word = suffix_while(drop_suffix(rest, " "), is_word_char);
        const std::string_view before = drop_suffix(drop_suffix(rest, " "), word);
        if (word.empty() || !std::ranges::all_of(word, is_letter) ||
            in_word_list(word, log_levels) || before.ends_with('=') ||
            in_word_list(word, "nan inf") ||
            (classify_unit(word) == UnitKind::time && !before.empty())) {
            break;
        }
        rest = before;
    }
    const std::string_view name = text.substr(rest.size());
    // The opening quote of a JSON or Python key is part of the name.
    return rest.ends_with('"') || rest.ends_with('\'') ? text.substr(rest.size() - 1) : name;
}

void read_name(std::string_view before, LogLabel& label) {
    // The log reader skips these wrappers, so the regex does not need to include them.
    for (const std::string_view call : {"tensor(", "tensor([", "array(", "array([", "Array(",
                                        "np.float64(", "np.float32(", "np.float16("}) {
        before = before.ends_with(call) ? drop_suffix(before, call) : before;
    }
    std::string_view rest = before;
    rest = drop_suffix(rest, suffix_while(rest, [](char c) { return is_any(c, " \t:=\"'"); }));
    label.name = rest.size() < before.size() ? name_before(rest) : "";
    label.separators = {label.name.empty() ? "" : std::string(before.substr(rest.size()))};
}

/// Recognizes the speed at the end of a tqdm progress bar, such as `[00:10<00:00, 9.51it/s]`.
void read_progress_bar(std::string_view before, LogLabel& label) {
    const std::string_view times =
        suffix_while(before, [](char c) { return is_digit(c) || is_any(c, ":<?, "); });
    if (label.unit != UnitKind::none && contains(times, ":") && contains(times, ",") &&
        drop_suffix(before, times).ends_with('[')) {
        label.progress_bar = true;
        // A slow bar shows `s/it` instead of `it/s`. A regex that has one of these units reads
        // both.
        if (label.unit == UnitKind::time_per_step && label.unit_text.starts_with("s/")) {
            label.unit = UnitKind::rate;
            label.unit_text = label.unit_text.substr(2) + "/s";
        }
        label.name = trim(prefix_while(before, [](char c) { return is_letter(c) || c == ' '; }));
        label.separators = {label.name.empty() && is_digit(trim(before)[0]) ? " " : ""};
    }
}

std::string_view find_validation_word(std::string_view line) {
    for (std::size_t at = 0; at < line.size(); ++at) {
        const std::string_view word = prefix_while(line.substr(at), is_word_char);
        if (!word.empty() && is_any(word[0], "vVeEtT") &&
            in_word_list(lower(word), validation_words)) {
            return word;
        }
        at += word.size();
    }
    return {};
}

/// Returns a regex for the label's unit. A short time unit becomes a pattern for all such units, so
/// that a trial that prints a different one is still read and converted.
std::string unit_pattern(const LogLabel& label) {
    const std::string& text = label.unit_text;
    const std::size_t begin = text.starts_with(' ') ? 1 : 0;
    const std::size_t end = std::min(text.find('/'), text.size());
    if (label.progress_bar || end <= begin ||
        !in_word_list(text.substr(begin, end - begin), short_time_units)) {
        return text;
    }
    return text.substr(0, begin) + std::string(any_short_time_unit) + text.substr(end);
}

std::string punctuation(const std::string& gap) {
    return join(split(gap, " \t"), "");
}

std::size_t grouped_number_length(std::string_view text) {
    std::size_t length = number_length(text);
    while (length > 0 && length + 1 < text.size() && text[length] == ',' &&
           is_digit(text[length + 1])) {
        length += 1 + number_length(text.substr(length + 1));
    }
    return length;
}

bool starts_with_running_mean(std::string_view text) {
    const std::string_view inside =
        trim(text.substr(std::min<std::size_t>(2, text.size()), max_word_length));
    const std::size_t length = number_length(inside);
    return text.starts_with(" (") && length > 0 && inside.substr(length).starts_with(')');
}

class LabelCollector {
public:
    void read_line(std::string_view line, std::size_t offset) {
        const std::string_view phase = find_validation_word(line);
        for (std::size_t at = 0; at < line.size(); ++at) {
            const bool may_start = at == 0 || is_any(line[at - 1], " \t:=\"'([|");
            const std::size_t length = may_start ? grouped_number_length(line.substr(at)) : 0;
            if (length == 0) {
                continue;
            }
            LogLabel label;
            read_name(line.substr(0, at), label);
            if (read_unit(line.substr(at + length), label)) {
                read_progress_bar(line.substr(0, at), label);
                label.per_batch = starts_with_running_mean(line.substr(at + length));
                if (!phase.empty() && phase.data() < line.data() + at && !label.progress_bar &&
                    !any_in_word_list(split_name(label.name), validation_words)) {
                    label.phase = phase;
                }
                add(label, parse_decimal_prefix(line.substr(at)).number, offset + at);
            }
            at += length;
        }
    }

    std::vector<LogLabel> finish() { return std::move(labels_); }

private:
    void add(LogLabel seen, double number, std::size_t at) {
        // In `at 512 samples/s`, the unit identifies the number, so the preceding words are
        // dropped.
        if (seen.unit > UnitKind::time && !seen.progress_bar &&
            punctuation(seen.separators[0]).empty()) {
            seen.name.clear();
            seen.separators = {""};
        }
        const std::string key =
            join({seen.phase, seen.name, punctuation(seen.separators[0]), unit_pattern(seen)},
                 "\n") +
            (seen.progress_bar ? "\n" : "");
        if ((seen.name.empty() && seen.unit <= UnitKind::time) ||
            (labels_.size() == max_labels && !index_by_key_.contains(key))) {
            return;
        }
        const auto [entry, is_new] = index_by_key_.try_emplace(key, labels_.size());
        LogLabel& label = is_new ? labels_.emplace_back(seen) : labels_[entry->second];
        if (label.separators.size() < 3 && !has(label.separators, seen.separators[0])) {
            label.separators.push_back(seen.separators[0]);
        }
        label.non_decreasing = is_new || (label.non_decreasing && number >= label.max_value);
        label.max_value = is_new ? number : std::max(label.max_value, number);
        label.per_batch = seen.per_batch;
        label.first_at = is_new ? at : label.first_at;
        label.last_at = at;
        ++label.count;
    }

    std::vector<LogLabel> labels_;
    std::map<std::string, std::size_t> index_by_key_;
};

std::string escape_regex(std::string_view text) {
    std::string pattern;
    for (const char c : text) {
        pattern.append(is_any(c, "\\^$.|?*+()[]{}") ? "\\" : "").push_back(c);
    }
    return pattern;
}

/// Returns a regex for the separator. It allows padding to vary with the length of the number.
std::string separator_pattern(const Strings& gaps) {
    if (gaps.size() == 1 && !contains(gaps[0], "  ") && !contains(gaps[0], "\t")) {
        return escape_regex(gaps[0]);
    }
    const std::string& widest = *std::ranges::max_element(gaps, {}, &std::string::size);
    Strings marks = split(widest, " \t");
    std::ranges::transform(marks, marks.begin(), escape_regex);
    return marks.empty() ? "\\s+"
                         : (is_space(widest[0]) ? "\\s*" : "") + join(marks, "\\s*") + "\\s*";
}

} // namespace

std::vector<LogLabel> find_labels(std::string_view text) {
    LabelCollector collector;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(text.find('\n', at), text.size());
        collector.read_line(text.substr(at, end - at), at);
        at = end + 1;
    }
    return collector.finish();
}

std::string label_regex(const LogLabel& label, const std::vector<LogLabel>& all) {
    const std::string number =
        "{number}" + unit_pattern(label) + (label.unit_text.empty() ? "" : "\\b");
    if (label.progress_bar) {
        const std::string start = label.separators[0].empty() ? "" : "^ *\\d.*";
        return (label.name.empty() ? start : "^ *" + label.name + "\\b.*") + "\\d, +" + number;
    }
    Strings phases;
    Strings qualifiers;
    for (const LogLabel& other : all) {
        if (other.progress_bar || unit_pattern(other) != unit_pattern(label) ||
            punctuation(other.separators[0]) != punctuation(label.separators[0])) {
            continue;
        }
        if (other.name == label.name && !other.phase.empty()) {
            phases.push_back(other.phase);
        } else if (other.name != label.name && other.name.ends_with(label.name) &&
                   !label.name.empty() &&
                   !is_name_char(drop_suffix(other.name, label.name).back())) {
            const std::string_view front = drop_suffix(other.name, label.name);
            const std::string word =
                escape_regex(front.substr(front.substr(0, front.size() - 1).rfind(' ') + 1));
            if (!has(qualifiers, word) && qualifiers.size() < max_qualifiers) {
                qualifiers.push_back(word);
            }
        }
    }
    std::string regex;
    if (!label.phase.empty()) {
        regex = "\\b" + label.phase + "\\b.*?";
    } else if (!phases.empty()) {
        regex = fmt::format("^(?:(?!\\b(?:{})\\b).)*?", join(phases, "|"));
    }
    if (!qualifiers.empty()) {
        regex += "(?<!" + join(qualifiers, "|") + ")";
    }
    regex += !label.name.empty() && is_letter(label.name[0]) ? "\\b" : "";
    return regex + escape_regex(label.name) + separator_pattern(label.separators) + number;
}

} // namespace ztune::init
