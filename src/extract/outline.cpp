#include "extract/outline.hpp"

#include "spec/pattern.hpp"
#include "util/unicode.hpp"

#include <fmt/core.h>

#include <functional>

namespace ztune {
namespace {

constexpr std::size_t most_words = 8;

struct Words {
    Strings any;
    ByteSet lead;
    bool follows_number = false;

    [[nodiscard]] std::size_t shortest() const {
        return std::ranges::min(any, {}, &std::string::size).size();
    }
};

/// A part of a regex.
struct Part {
    /// The text that it stands for, if it is plain.
    std::string plain;
    /// The bytes that it can take.
    ByteSet bytes;
    std::vector<Words> required;
    /// It takes only white space.
    bool blank = false;
    bool is_number = false;
    /// `^` or `$`, if it is one.
    char anchor = 0;
};

using Sequence = std::vector<Part>;

Part one_of_bytes(const ByteSet& bytes, bool blank = false) {
    return {{}, bytes, {}, blank, false};
}

ByteSet bytes_in_any_mode(std::string_view one_character) {
    return bytes_of(fmt::format("{0}|(?is){0}", one_character));
}

Part joined(const Sequence& parts) {
    const auto number = std::ranges::find_if(parts, &Part::is_number);
    Part whole;
    for (auto at = parts.begin(); at != parts.end(); ++at) {
        const Part& part = *at;
        // A number that stands in for a near miss can bring these with it.
        if (part.plain.find_first_not_of(" .,+-eE") != std::string::npos) {
            whole.required.push_back({{part.plain}, whole.bytes, at > number});
        }
        for (Words words : part.required) {
            words.lead.add(whole.bytes);
            words.follows_number = words.follows_number || at > number;
            whole.required.push_back(std::move(words));
        }
        whole.bytes.add(part.bytes);
    }
    std::ranges::stable_sort(whole.required, std::greater{}, &Words::shortest);
    return whole;
}

Part either(const std::vector<Sequence>& branches) {
    if (branches.size() == 1) {
        return joined(branches[0]);
    }
    Part whole;
    Words words;
    bool each_has_words = true;
    for (const Sequence& branch : branches) {
        const Part part = joined(branch);
        whole.bytes.add(part.bytes);
        each_has_words = each_has_words && !part.required.empty();
        if (each_has_words) {
            const Words& best = part.required[0];
            words.any.insert(words.any.end(), best.any.begin(), best.any.end());
            words.lead.add(best.lead);
        }
    }
    if (each_has_words && words.any.size() <= most_words) {
        whole.required.push_back(words);
    }
    return whole;
}

/// Reads the usual syntax of PCRE2, and stops at any other.
class Parser {
public:
    Parser(std::string_view regex, std::size_t group) : rest_(regex), number_group_(group) {}

    [[nodiscard]] bool understood() const { return understood_; }

    std::vector<Sequence> branches() {
        std::vector<Sequence> all(1);
        while (!rest_.empty() && !rest_.starts_with(')')) {
            if (skip("|")) {
                all.emplace_back();
                continue;
            }
            Part part = atom();
            if (skip_quantifier()) {
                part = one_of_bytes(part.bytes, part.blank);
            }
            if (!part.plain.empty() && !all.back().empty() && !all.back().back().plain.empty()) {
                all.back().back().plain += part.plain;
                all.back().back().bytes.add(part.bytes);
                all.back().back().blank = all.back().back().blank && part.blank;
            } else {
                all.back().push_back(std::move(part));
            }
        }
        return all;
    }

private:
    std::string_view take(std::size_t length) {
        const std::string_view taken = rest_.substr(0, length);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    bool skip(std::string_view text) {
        return rest_.starts_with(text) && !take(text.size()).empty();
    }

    /// Takes what the regex matches here, if anything.
    std::string_view take(Regex& regex) {
        return take(regex.search(rest_) ? regex.group(0).value_or(Span{}).end : 0);
    }

    Part stop() {
        understood_ = false;
        rest_ = {};
        return {};
    }

    bool skip_quantifier() {
        static Regex quantifier(R"(\A(?:[?*+]|\{\d+(?:,\d*)?\})[?+]?)");
        return !take(quantifier).empty();
    }

    Part atom() {
        static Regex character_class(
            R"(\A(?:\.|\\[dDsSwWhHvVtnrfea]|\[\^?+\]?+(?:\\[^QEc]|\[(?![:.=])|[^\]\[\\])*+\]))");
        // PCRE2's versions differ on whether `{,2}` and `{ 2}` are quantifiers.
        static Regex other_syntax(R"(\A(?:\\[A-Za-z0-9]|\[|\{[\d,\s]))");
        static Regex assertion(R"(\A(?:[$^]|\\[bBAZz]))");
        if (skip(number_placeholder)) {
            return captured(one_of_bytes(ByteSet("0123456789+-.,eEnNaAiIfFtTyY")), ++groups_);
        }
        if (skip("(")) {
            return group();
        }
        if (const std::string_view text = take(character_class); !text.empty()) {
            return contains(text, number_placeholder)
                       ? stop()
                       : one_of_bytes(bytes_in_any_mode(text), one_of(text, {"\\s", "\\t", "\\n"}));
        }
        if (const std::string_view text = take(assertion); !text.empty()) {
            return {{}, {}, {}, true, false, text.size() == 1 ? text[0] : '\0'};
        }
        if (other_syntax.search(rest_)) {
            return stop();
        }
        skip("\\");
        return character(take(utf8_length(rest_)));
    }

    [[nodiscard]] Part character(std::string_view text) const {
        // Without case, `k` also takes the Kelvin sign, and `s` the long s.
        if (caseless_ && (text.size() > 1 || is_any(text[0], "kKsS"))) {
            return one_of_bytes(bytes_in_any_mode(text));
        }
        const bool plain = !is_digit(text[0]) && text != "\n" && text[0] != '\0';
        const ByteSet bytes = text.size() > 1 ? bytes_of(text) : ByteSet(lower(text) + upper(text));
        return {std::string(plain ? text : ""), bytes, {}, is_space(text[0]), false};
    }

    Part group() {
        static Regex flags(R"(\A\?(?:[ims-]*[:)]|>))");
        static Regex lookaround(R"(\A\?<?[=!])");
        static Regex name(R"(\A\?P?<\w+>)");
        const std::string_view options = take(flags);
        caseless_ = caseless_ || contains(options, "i");
        if (options.ends_with(')')) {
            return one_of_bytes({}, true);
        }
        const bool looks = options.empty() && !take(lookaround).empty();
        const bool captures = options.empty() && !looks;
        if (captures && take(name).empty() && (rest_.starts_with('?') || rest_.starts_with('*'))) {
            return stop();
        }
        const std::size_t number = captures ? ++groups_ : 0;
        const Part inner = either(branches());
        skip(")");
        return looks ? one_of_bytes({}, true) : captured(inner, number);
    }

    [[nodiscard]] Part captured(const Part& inner, std::size_t number) const {
        return number == number_group_ ? Part{{}, inner.bytes, {}, false, true} : inner;
    }

    std::string_view rest_;
    std::size_t number_group_;
    std::size_t groups_ = 0;
    bool caseless_ = false;
    bool understood_ = true;
};

/// The plain text that comes first among the parts, white space aside, or `\n` for that `anchor`.
std::string first_text(const auto& begin, const auto& end, char anchor) {
    const auto part = std::find_if(
        begin, end, [&](const Part& one) { return !one.blank || one.anchor == anchor; });
    if (part == end) {
        return "";
    }
    return part->anchor == anchor ? "\n" : lower(trim(part->plain));
}

} // namespace

Outline outline_of(const std::string& regex, std::size_t group) {
    Parser parser(regex, group);
    const std::vector<Sequence> branches = parser.branches();
    Outline outline;
    if (parser.understood()) {
        outline.frame = Frame::of(regex);
        if (outline.frame) {
            outline.clues.push_back({Finder({outline.frame->prefix()}), {}});
        }
        for (const Words& words : either(branches).required) {
            outline.clues.push_back({Finder(words.any), words.lead, words.follows_number});
        }
        const Sequence& parts = branches[0];
        const auto number = std::ranges::find_if(parts, &Part::is_number);
        if (branches.size() == 1 && number != parts.end()) {
            outline.before = first_text(std::make_reverse_iterator(number), parts.rend(), '^');
            outline.after = first_text(number + 1, parts.end(), '$');
        }
    }
    if (outline.clues.empty()) {
        outline.clues.push_back({Finder({""}), {}});
    }
    return outline;
}

} // namespace ztune
