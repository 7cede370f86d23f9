#include "metrics/regex_prefilter.hpp"

#include "spec/pattern.hpp"
#include "util/unicode.hpp"

#include <fmt/core.h>

#include <functional>

namespace ztune {
namespace {

constexpr std::size_t max_literals = 8;

struct LiteralSet {
    Strings alternatives;
    ByteSet prefix_bytes;
    bool follows_number = false;

    [[nodiscard]] std::size_t min_length() const {
        return std::ranges::min(alternatives, {}, &std::string::size).size();
    }
};

/// A part of a regex.
struct RegexNode {
    /// The text that the node matches, if it is a literal.
    std::string literal;
    /// The bytes that the node can match.
    ByteSet bytes;
    std::vector<LiteralSet> required;
    /// The node matches only white space.
    bool blank = false;
    bool is_number = false;
    /// `^` or `$` if the node is an anchor, and otherwise 0.
    char anchor = 0;
};

using RegexSequence = std::vector<RegexNode>;

RegexNode byte_class_node(const ByteSet& bytes, bool blank = false) {
    return {{}, bytes, {}, blank, false};
}

ByteSet class_bytes_any_flags(std::string_view one_character) {
    return class_bytes(fmt::format("{0}|(?is){0}", one_character));
}

RegexNode concatenate_nodes(const RegexSequence& parts) {
    const auto number = std::ranges::find_if(parts, &RegexNode::is_number);
    RegexNode combined;
    for (auto at = parts.begin(); at != parts.end(); ++at) {
        const RegexNode& part = *at;
        // These characters can be part of the number that replaces a near miss, so they are not
        // required.
        if (part.literal.find_first_not_of(" .,+-eE") != std::string::npos) {
            combined.required.push_back({{part.literal}, combined.bytes, at > number});
        }
        for (LiteralSet words : part.required) {
            words.prefix_bytes.add(combined.bytes);
            words.follows_number = words.follows_number || at > number;
            combined.required.push_back(std::move(words));
        }
        combined.bytes.add(part.bytes);
    }
    std::ranges::stable_sort(combined.required, std::greater{}, &LiteralSet::min_length);
    return combined;
}

RegexNode alternate_nodes(const std::vector<RegexSequence>& branches) {
    if (branches.size() == 1) {
        return concatenate_nodes(branches[0]);
    }
    RegexNode combined;
    LiteralSet words;
    bool each_has_words = true;
    for (const RegexSequence& branch : branches) {
        const RegexNode part = concatenate_nodes(branch);
        combined.bytes.add(part.bytes);
        each_has_words = each_has_words && !part.required.empty();
        if (each_has_words) {
            const LiteralSet& best = part.required[0];
            words.alternatives.insert(words.alternatives.end(), best.alternatives.begin(),
                                      best.alternatives.end());
            words.prefix_bytes.add(best.prefix_bytes);
        }
    }
    if (each_has_words && words.alternatives.size() <= max_literals) {
        combined.required.push_back(words);
    }
    return combined;
}

/// Parses the common syntax of PCRE2. Any other syntax makes `supported()` false.
class RegexParser {
public:
    RegexParser(std::string_view regex, std::size_t group) : rest_(regex), number_group_(group) {}

    [[nodiscard]] bool supported() const { return supported_; }

    std::vector<RegexSequence> parse_branches() {
        std::vector<RegexSequence> all(1);
        while (!rest_.empty() && !rest_.starts_with(')')) {
            if (skip("|")) {
                all.emplace_back();
                continue;
            }
            RegexNode part = parse_atom();
            if (skip_quantifier()) {
                part = byte_class_node(part.bytes, part.blank);
            }
            if (!part.literal.empty() && !all.back().empty() &&
                !all.back().back().literal.empty()) {
                all.back().back().literal += part.literal;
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

    /// Consumes and returns the text that `regex` matches at the current position, if any.
    std::string_view take(Regex& regex) {
        return take(regex.search(rest_) ? regex.group(0).value_or(Span{}).end : 0);
    }

    RegexNode unsupported() {
        supported_ = false;
        rest_ = {};
        return {};
    }

    bool skip_quantifier() {
        static Regex quantifier(R"(\A(?:[?*+]|\{\d+(?:,\d*)?\})[?+]?)");
        return !take(quantifier).empty();
    }

    RegexNode parse_atom() {
        static Regex character_class(
            R"(\A(?:\.|\\[dDsSwWhHvVtnrfea]|\[\^?+\]?+(?:\\[^QEc]|\[(?![:.=])|[^\]\[\\])*+\]))");
        // PCRE2's versions differ on whether `{,2}` and `{ 2}` are quantifiers.
        static Regex other_syntax(R"(\A(?:\\[A-Za-z0-9]|\[|\{[\d,\s]))");
        static Regex assertion(R"(\A(?:[$^]|\\[bBAZz]))");
        if (skip(number_placeholder)) {
            return capture_node(byte_class_node(ByteSet("0123456789+-.,eEnNaAiIfFtTyY")),
                                ++groups_);
        }
        if (skip("(")) {
            return parse_group();
        }
        if (const std::string_view text = take(character_class); !text.empty()) {
            return contains(text, number_placeholder)
                       ? unsupported()
                       : byte_class_node(class_bytes_any_flags(text),
                                         one_of(text, {"\\s", "\\t", "\\n"}));
        }
        if (const std::string_view text = take(assertion); !text.empty()) {
            return {{}, {}, {}, true, false, text.size() == 1 ? text[0] : '\0'};
        }
        if (other_syntax.search(rest_)) {
            return unsupported();
        }
        skip("\\");
        return literal_node(take(utf8_length(rest_)));
    }

    [[nodiscard]] RegexNode literal_node(std::string_view text) const {
        // When case is ignored, `k` also matches the Kelvin sign, and `s` matches the long s.
        if (caseless_ && (text.size() > 1 || is_any(text[0], "kKsS"))) {
            return byte_class_node(class_bytes_any_flags(text));
        }
        const bool plain = !is_digit(text[0]) && text != "\n" && text[0] != '\0';
        const ByteSet bytes =
            text.size() > 1 ? class_bytes(text) : ByteSet(lower(text) + upper(text));
        return {std::string(plain ? text : ""), bytes, {}, is_space(text[0]), false};
    }

    RegexNode parse_group() {
        static Regex flags(R"(\A\?(?:[ims-]*[:)]|>))");
        static Regex lookaround(R"(\A\?<?[=!])");
        static Regex name(R"(\A\?P?<\w+>)");
        const std::string_view options = take(flags);
        caseless_ = caseless_ || contains(options, "i");
        if (options.ends_with(')')) {
            return byte_class_node({}, true);
        }
        const bool is_lookaround = options.empty() && !take(lookaround).empty();
        const bool captures = options.empty() && !is_lookaround;
        if (captures && take(name).empty() && (rest_.starts_with('?') || rest_.starts_with('*'))) {
            return unsupported();
        }
        const std::size_t number = captures ? ++groups_ : 0;
        const RegexNode inner = alternate_nodes(parse_branches());
        skip(")");
        return is_lookaround ? byte_class_node({}, true) : capture_node(inner, number);
    }

    [[nodiscard]] RegexNode capture_node(const RegexNode& inner, std::size_t number) const {
        return number == number_group_ ? RegexNode{{}, inner.bytes, {}, false, true} : inner;
    }

    std::string_view rest_;
    std::size_t number_group_;
    std::size_t groups_ = 0;
    bool caseless_ = false;
    bool supported_ = true;
};

/// Returns the literal text of the first node that is not white space, or `\n` if it is `anchor`.
std::string adjacent_literal(const auto& begin, const auto& end, char anchor) {
    const auto part = std::find_if(
        begin, end, [&](const RegexNode& node) { return !node.blank || node.anchor == anchor; });
    if (part == end) {
        return "";
    }
    return part->anchor == anchor ? "\n" : lower(trim(part->literal));
}

} // namespace

RegexPrefilter build_prefilter(const std::string& regex, std::size_t group) {
    RegexParser parser(regex, group);
    const std::vector<RegexSequence> branches = parser.parse_branches();
    RegexPrefilter prefilter;
    if (parser.supported()) {
        prefilter.simple = SimplePattern::parse(regex);
        if (prefilter.simple) {
            prefilter.literals.push_back({LiteralFinder({prefilter.simple->prefix()}), {}});
        }
        for (const LiteralSet& words : alternate_nodes(branches).required) {
            prefilter.literals.push_back(
                {LiteralFinder(words.alternatives), words.prefix_bytes, words.follows_number});
        }
        const RegexSequence& parts = branches[0];
        const auto number = std::ranges::find_if(parts, &RegexNode::is_number);
        if (branches.size() == 1 && number != parts.end()) {
            prefilter.before =
                adjacent_literal(std::make_reverse_iterator(number), parts.rend(), '^');
            prefilter.after = adjacent_literal(number + 1, parts.end(), '$');
        }
    }
    if (prefilter.literals.empty()) {
        prefilter.literals.push_back({LiteralFinder({""}), {}});
    }
    return prefilter;
}

} // namespace ztune
