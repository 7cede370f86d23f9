#include "draft/labels.hpp"

#include "draft/words.hpp"
#include "util/numbers.hpp"

#include <fmt/core.h>

#include <map>

namespace ztune::draft {
namespace {

using Unit = Label::Unit;

constexpr std::size_t most_labels = 2000;
constexpr std::size_t most_qualifiers = 8;
constexpr std::size_t longest_word = 60;
constexpr std::string_view time_units =
    "s sec secs second seconds ms msec milliseconds us ns min mins minutes hours";
/// A program that prints one of these is likely to choose among them by the size of the time.
constexpr std::string_view short_time_units = "ns us ms s min";
constexpr std::string_view any_short_time_unit = "(?:[nu\u00B5m]?s|min)";
constexpr std::string_view log_levels = "INFO DEBUG WARNING WARN ERROR root";

template <typename Test> std::string_view leading(std::string_view text, Test test) {
    const auto end = std::ranges::find_if_not(text.substr(0, longest_word), test);
    return text.substr(0, static_cast<std::size_t>(end - text.begin()));
}

template <typename Test> std::string_view trailing(std::string_view text, Test test) {
    std::size_t length = 0;
    while (length < std::min(text.size(), longest_word) && test(text[text.size() - length - 1])) {
        ++length;
    }
    return text.substr(text.size() - length);
}

std::string_view without(std::string_view text, std::string_view end) {
    return text.substr(0, text.size() - end.size());
}

bool is_word_char(char c) {
    return is_name_char(c) || is_any(c, "/@-.");
}

Unit unit_of(std::string_view word) {
    const Strings parts = split(lower(word), "/");
    if (parts.empty()) {
        return Unit::none;
    }
    if (listed(parts[0], time_units)) {
        return parts.size() > 1 ? Unit::time_per_step : Unit::time;
    }
    const bool rate = (parts.size() > 1 && listed(parts[1], "s sec second")) ||
                      contains(parts[0], "flop") || listed(parts[0], "fps qps tps rps");
    return rate ? Unit::rate : Unit::none;
}

/// False where what follows makes the number a part of something else: `1:30`, `12k`, `2 min 3 s`.
bool read_unit(std::string_view after, Label& label) {
    std::size_t space = after.starts_with(' ') ? 1 : 0;
    for (const std::string_view adjective : {" total ", " output "}) {
        space = after.starts_with(adjective) ? adjective.size() : space;
    }
    const std::string_view word =
        leading(after.substr(space), [](char c) { return is_letter(c) || c == '/'; });
    const std::string_view rest = after.substr(space + word.size());
    const std::string_view per = rest.starts_with(" per second") ? " per second" : "";
    const Unit unit = per.empty() || word.empty() ? unit_of(word) : Unit::rate;
    const bool number_follows = rest.size() > 1 && rest[0] == ' ' && is_digit(rest[1]);
    const bool names_next = (!rest.empty() && (is_any(rest[0], ":=") || is_name_char(rest[0]))) ||
                            (number_follows && label.gaps[0] == " " && space > 0);
    if (unit == Unit::time && (number_follows || (!rest.empty() && is_digit(rest[0])))) {
        return false;
    }
    if (unit != Unit::none && !names_next) {
        label.unit = unit;
        label.unit_text = after.substr(0, space + word.size() + per.size());
        return true;
    }
    return after.empty() || !(is_name_char(after[0]) || after.starts_with("%|") ||
                              (is_any(after[0], ":.-") && after.size() > 1 && is_digit(after[1])));
}

/// The words that `text` ends with, less a log level, a value or a unit before them.
std::string_view name_before(std::string_view text) {
    std::string_view rest = text;
    if (rest.ends_with(')')) {
        const std::string_view inside =
            trailing(without(rest, ")"), [](char c) { return is_word_char(c) || is_any(c, " %"); });
        rest = without(without(rest, ")"), inside);
        if (!rest.ends_with('(')) {
            return "";
        }
        rest = without(rest, rest.ends_with(" (") ? " (" : "(");
    }
    const std::string_view last = trailing(rest, is_word_char);
    if (last.empty() || !is_letter(last[0]) || last.size() == longest_word) {
        return "";
    }
    rest = without(rest, last);
    for (int words = 1; words < 5 && rest.ends_with(' '); ++words) {
        const std::string_view word = trailing(without(rest, " "), is_word_char);
        const std::string_view before = without(without(rest, " "), word);
        if (word.empty() || !std::ranges::all_of(word, is_letter) || listed(word, log_levels) ||
            before.ends_with('=') || listed(word, "nan inf") ||
            (unit_of(word) == Unit::time && !before.empty())) {
            break;
        }
        rest = before;
    }
    const std::string_view name = text.substr(rest.size());
    // The quote before a key of JSON or Python belongs to it.
    return rest.ends_with('"') || rest.ends_with('\'') ? text.substr(rest.size() - 1) : name;
}

void read_name(std::string_view before, Label& label) {
    // A reading goes through these, so the regex need not name them.
    for (const std::string_view call : {"tensor(", "tensor([", "array(", "array([", "Array(",
                                        "np.float64(", "np.float32(", "np.float16("}) {
        before = before.ends_with(call) ? without(before, call) : before;
    }
    std::string_view rest = before;
    rest = without(rest, trailing(rest, [](char c) { return is_any(c, " \t:=\"'"); }));
    label.name = rest.size() < before.size() ? name_before(rest) : "";
    label.gaps = {label.name.empty() ? "" : std::string(before.substr(rest.size()))};
}

/// As tqdm ends a bar: `[00:10<00:00,  9.51it/s]`.
void read_bar(std::string_view before, Label& label) {
    const std::string_view times =
        trailing(before, [](char c) { return is_digit(c) || is_any(c, ":<?, "); });
    if (label.unit != Unit::none && contains(times, ":") && contains(times, ",") &&
        without(before, times).ends_with('[')) {
        label.bar = true;
        // A slow bar shows the inverse of its speed. A regex that spells out one reads both.
        if (label.unit == Unit::time_per_step && label.unit_text.starts_with("s/")) {
            label.unit = Unit::rate;
            label.unit_text = label.unit_text.substr(2) + "/s";
        }
        label.name = trim(leading(before, [](char c) { return is_letter(c) || c == ' '; }));
        label.gaps = {label.name.empty() && is_digit(trim(before)[0]) ? " " : ""};
    }
}

std::string_view phase_in(std::string_view line) {
    for (std::size_t at = 0; at < line.size(); ++at) {
        const std::string_view word = leading(line.substr(at), is_word_char);
        if (!word.empty() && is_any(word[0], "vVeEtT") && listed(lower(word), held_out_words)) {
            return word;
        }
        at += word.size();
    }
    return {};
}

/// The label's unit as a regex. A short unit of time is not spelled out, so that a trial which
/// prints another is still read, and converted.
std::string unit_pattern(const Label& label) {
    const std::string& text = label.unit_text;
    const std::size_t begin = text.starts_with(' ') ? 1 : 0;
    const std::size_t end = std::min(text.find('/'), text.size());
    if (label.bar || end <= begin || !listed(text.substr(begin, end - begin), short_time_units)) {
        return text;
    }
    return text.substr(0, begin) + std::string(any_short_time_unit) + text.substr(end);
}

std::string punctuation(const std::string& gap) {
    return join(split(gap, " \t"), "");
}

std::size_t length_of_number(std::string_view text) {
    std::size_t length = number_length(text);
    while (length > 0 && length + 1 < text.size() && text[length] == ',' &&
           is_digit(text[length + 1])) {
        length += 1 + number_length(text.substr(length + 1));
    }
    return length;
}

bool starts_with_a_mean(std::string_view text) {
    const std::string_view inside =
        trim(text.substr(std::min<std::size_t>(2, text.size()), longest_word));
    const std::size_t length = number_length(inside);
    return text.starts_with(" (") && length > 0 && inside.substr(length).starts_with(')');
}

class Collector {
public:
    void read_line(std::string_view line, std::size_t offset) {
        const std::string_view phase = phase_in(line);
        for (std::size_t at = 0; at < line.size(); ++at) {
            const bool may_start = at == 0 || is_any(line[at - 1], " \t:=\"'([|");
            const std::size_t length = may_start ? length_of_number(line.substr(at)) : 0;
            if (length == 0) {
                continue;
            }
            Label label;
            read_name(line.substr(0, at), label);
            if (read_unit(line.substr(at + length), label)) {
                read_bar(line.substr(0, at), label);
                label.of_one_batch = starts_with_a_mean(line.substr(at + length));
                if (!phase.empty() && phase.data() < line.data() + at && !label.bar &&
                    !any_listed(words_of(label.name), held_out_words)) {
                    label.phase = phase;
                }
                add(label, leading_decimal(line.substr(at)).number, offset + at);
            }
            at += length;
        }
    }

    std::vector<Label> finish() { return std::move(labels_); }

private:
    void add(Label seen, double number, std::size_t at) {
        // In `at 512 samples/s` the unit says it all.
        if (seen.unit > Unit::time && !seen.bar && punctuation(seen.gaps[0]).empty()) {
            seen.name.clear();
            seen.gaps = {""};
        }
        const std::string key =
            join({seen.phase, seen.name, punctuation(seen.gaps[0]), unit_pattern(seen)}, "\n") +
            (seen.bar ? "\n" : "");
        if ((seen.name.empty() && seen.unit <= Unit::time) ||
            (labels_.size() == most_labels && !places_.contains(key))) {
            return;
        }
        const auto [place, is_new] = places_.try_emplace(key, labels_.size());
        Label& label = is_new ? labels_.emplace_back(seen) : labels_[place->second];
        if (label.gaps.size() < 3 && !has(label.gaps, seen.gaps[0])) {
            label.gaps.push_back(seen.gaps[0]);
        }
        label.rising = is_new || (label.rising && number >= label.highest);
        label.highest = is_new ? number : std::max(label.highest, number);
        label.of_one_batch = seen.of_one_batch;
        label.first_at = is_new ? at : label.first_at;
        label.last_at = at;
        ++label.count;
    }

    std::vector<Label> labels_;
    std::map<std::string, std::size_t> places_;
};

std::string escaped(std::string_view text) {
    std::string pattern;
    for (const char c : text) {
        pattern.append(is_any(c, "\\^$.|?*+()[]{}") ? "\\" : "").push_back(c);
    }
    return pattern;
}

/// Padding changes with the number's length.
std::string gap_pattern(const Strings& gaps) {
    if (gaps.size() == 1 && !contains(gaps[0], "  ") && !contains(gaps[0], "\t")) {
        return escaped(gaps[0]);
    }
    const std::string& widest = *std::ranges::max_element(gaps, {}, &std::string::size);
    Strings marks = split(widest, " \t");
    std::ranges::transform(marks, marks.begin(), escaped);
    return marks.empty() ? "\\s+"
                         : (is_space(widest[0]) ? "\\s*" : "") + join(marks, "\\s*") + "\\s*";
}

} // namespace

std::vector<Label> find_labels(std::string_view text) {
    Collector collector;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(text.find('\n', at), text.size());
        collector.read_line(text.substr(at, end - at), at);
        at = end + 1;
    }
    return collector.finish();
}

std::string regex_for(const Label& label, const std::vector<Label>& all) {
    const std::string number =
        "{number}" + unit_pattern(label) + (label.unit_text.empty() ? "" : "\\b");
    if (label.bar) {
        const std::string start = label.gaps[0].empty() ? "" : "^ *\\d.*";
        return (label.name.empty() ? start : "^ *" + label.name + "\\b.*") + "\\d, +" + number;
    }
    Strings phases;
    Strings qualifiers;
    for (const Label& other : all) {
        if (other.bar || unit_pattern(other) != unit_pattern(label) ||
            punctuation(other.gaps[0]) != punctuation(label.gaps[0])) {
            continue;
        }
        if (other.name == label.name && !other.phase.empty()) {
            phases.push_back(other.phase);
        } else if (other.name != label.name && other.name.ends_with(label.name) &&
                   !label.name.empty() && !is_name_char(without(other.name, label.name).back())) {
            const std::string_view front = without(other.name, label.name);
            const std::string word =
                escaped(front.substr(front.substr(0, front.size() - 1).rfind(' ') + 1));
            if (!has(qualifiers, word) && qualifiers.size() < most_qualifiers) {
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
    return regex + escaped(label.name) + gap_pattern(label.gaps) + number;
}

} // namespace ztune::draft
