#include "spec/regex_text.hpp"

#include "spec/pattern.hpp"
#include "util/strings.hpp"

namespace ztune {
namespace {

struct Token {
    enum class Kind : std::uint8_t {
        literal,
        blank,
        wildcard,
        digits,
        other_class,
        number,
        open,
        close,
        alternative,
    };

    Kind kind = Kind::literal;
    /// For a literal, the character that it stands for.
    std::string text;
    Span source;
    bool quantified = false;
    /// For `number`, `open` and `close`: the number of the group, or 0 if it captures nothing.
    std::size_t group = 0;
};

using Kind = Token::Kind;
using Tokens = std::vector<Token>;

Kind kind_of(std::string_view atom) {
    if (atom == number_placeholder) {
        return Kind::number;
    }
    if (atom[0] == '(' || atom[0] == ')') {
        return atom[0] == '(' ? Kind::open : Kind::close;
    }
    if (atom == "|") {
        return Kind::alternative;
    }
    if (one_of(atom, {" ", "\t", "\\ ", "\\s", "\\t", "\\h"})) {
        return Kind::blank;
    }
    if (one_of(atom, {".", "\\D", "\\S", "\\W", "\\w", "\\N"}) || atom.starts_with("[^")) {
        return Kind::wildcard;
    }
    if (contains(atom, "\\d") || contains(atom, "0-9")) {
        return Kind::digits;
    }
    const bool is_class = atom[0] == '[' || (atom[0] == '\\' && is_name_char(atom[1]));
    return is_class ? Kind::other_class : Kind::literal;
}

/// Leaves out what takes no text: anchors, flags, comments and lookarounds.
Tokens tokens_of(const std::string& regex) {
    // Specs are parsed rarely, so this need not be kept.
    Regex next(R"(\G(?:([$^]|\\[bBAZzGK]|\(\?(?:#[^)]*|[a-zA-Z-]*)\))|)"
               R"((\{number\}|\[\^?+\]?+(?:\[:\w+:\]|\\.|[^\]])*+\]|\\[pPx]\{[^}]*\}|\\.|)"
               R"(\((?:\?(?:P?<\w+>|'\w+'|<?[=!]|[a-zA-Z-]*:|[>|]))?|(?s:.)))"
               R"(((?:[?*+]|\{\d+(?:,\d*)?\})[?+]?)?))");
    Tokens tokens;
    std::vector<std::pair<std::size_t, bool>> open; // Each group, and whether it is a lookaround.
    std::size_t groups = 0;
    for (std::size_t at = 0; at < regex.size() && next.search(regex, at);) {
        at = next.group(0).value_or(Span{}).end;
        const auto source = next.group(2);
        if (!source) {
            continue;
        }
        const std::string_view atom = source->of(regex);
        Token token{kind_of(atom), std::string(atom.substr(atom[0] == '\\' ? 1 : 0)), *source,
                    next.group(3).has_value()};
        if (token.kind == Kind::open) {
            const bool named = atom.size() > 4 && is_any(atom.back(), ">'");
            open.emplace_back(atom == "(" || named ? ++groups : 0, is_any(atom.back(), "=!"));
        }
        const bool hidden = std::ranges::any_of(open, [](const auto& one) { return one.second; });
        if (token.kind == Kind::number) {
            token.group = ++groups;
        } else if ((token.kind == Kind::open || token.kind == Kind::close) && !open.empty()) {
            token.group = open.back().first;
            open.resize(open.size() - (token.kind == Kind::close ? 1 : 0));
        }
        if (!hidden) {
            tokens.push_back(std::move(token));
        }
    }
    return tokens;
}

/// The indexes of the group's first token and of the token after its last. Both are the size of
/// `tokens` if the group is not among them.
Span tokens_of_group(const Tokens& tokens, std::size_t group) {
    Span span{tokens.size(), tokens.size()};
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (tokens[i].group == group) {
            span = {std::min(span.begin, i), i + 1};
        }
    }
    return span;
}

/// `bracket` is the kind of parenthesis that can enclose the number on this side.
Neighbour neighbour(const auto& begin, const auto& end, Kind bracket) {
    const auto token = std::find_if(begin, end, [&](const Token& one) {
        return one.kind != Kind::blank && one.kind != bracket;
    });
    if (token == end || token->kind == Kind::wildcard || token->kind == Kind::alternative) {
        return Neighbour::anything;
    }
    return token->kind == Kind::literal && !token->quantified ? Neighbour::literal
                                                              : Neighbour::other;
}

std::optional<std::size_t> spaces_before(const Tokens& tokens, std::size_t at) {
    std::size_t count = 0;
    for (; at > 0 && tokens[at - 1].kind != Kind::literal; --at) {
        const Token& token = tokens[at - 1];
        if (token.kind == Kind::blank && (token.quantified || token.text != " ")) {
            return std::nullopt;
        }
        count += token.kind == Kind::blank ? 1 : 0;
    }
    return count;
}

/// A text like those that the first `count` tokens match. A line end stands for unknown text, and
/// a tab for a number.
std::string sample_text(const Tokens& tokens, std::size_t count) {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) {
        const Token& token = tokens[i];
        if (token.kind == Kind::literal) {
            text += token.text;
        } else if (token.kind == Kind::digits || token.kind == Kind::number) {
            text += '\t';
        } else if (token.kind == Kind::blank || contains(token.text, " ")) {
            text += text.ends_with(' ') ? "" : " ";
        } else if (token.text.size() == 4 && is_letter(token.text[1]) &&
                   lower(token.text.substr(1, 1)) == lower(token.text.substr(2, 1))) {
            text += lower(token.text.substr(1, 1)); // `[Ll]oss`
        } else if (token.kind != Kind::open && token.kind != Kind::close) {
            text += '\n';
        }
    }
    return text;
}

std::string label_in(const std::string& sample) {
    Regex label(R"((?<![\p{L}\w])(\p{L}[\p{L}\w/@.\- ]{0,80}?(?:\([\w/% ]+\))?))"
                R"((?:[^\p{L}\w\t]+(?:tensor|np\.float\d+)\()?[^\p{L}\w\t]*+\z)");
    return label.search(sample) ? std::string(label.group(1).value_or(Span{}).of(sample)) : "";
}

void read_word(const Tokens& tokens, std::size_t at, NumberPlace& place) {
    const auto is = [&](Kind kind) { return at < tokens.size() && tokens[at].kind == kind; };
    for (; is(Kind::blank) || is(Kind::close); ++at) {
        place.word_is_spaced = place.word_is_spaced || is(Kind::blank);
    }
    const std::size_t first = at;
    std::string word;
    for (; is(Kind::literal); ++at) {
        const std::string& text = tokens[at].text;
        if (!is_letter(text[0]) && text != "/" && text.size() == 1) {
            break;
        }
        if (tokens[at].quantified) {
            return;
        }
        word += text;
    }
    const std::size_t last = at;
    const bool has_colon = is(Kind::literal) && is_any(tokens[at].text[0], ":=_");
    while (is(Kind::blank) || is(Kind::open)) {
        ++at;
    }
    if (!word.empty() && !has_colon && !is(Kind::number) && !is(Kind::digits)) {
        place.word = word;
        place.word_source = {tokens[first].source.begin, tokens[last - 1].source.end};
    }
}

} // namespace

NumberPlace number_place(const std::string& regex, std::size_t group) {
    const Tokens tokens = tokens_of(regex);
    const Span span = tokens_of_group(tokens, group);
    NumberPlace place;
    if (span.begin == span.end) {
        return place;
    }
    const auto token = [&](std::size_t index) {
        return tokens.begin() + static_cast<std::ptrdiff_t>(index);
    };
    place.source = {tokens[span.begin].source.begin, tokens[span.end - 1].source.end};
    place.before =
        neighbour(std::make_reverse_iterator(token(span.begin)), tokens.rend(), Kind::open);
    place.after = neighbour(token(span.end), tokens.end(), Kind::close);
    if (place.before == Neighbour::literal) {
        place.spaces_before = spaces_before(tokens, span.begin);
    }
    place.label = label_in(sample_text(tokens, span.begin));
    read_word(tokens, span.end, place);
    const auto is_placeholder = [](const Token& one) { return one.kind == Kind::number; };
    place.precedes_placeholder = std::none_of(token(span.begin), token(span.end), is_placeholder) &&
                                 std::any_of(token(span.end), tokens.end(), is_placeholder);
    const auto takes_number = [](const Token& one) {
        return one.kind == Kind::digits || one.group > 0;
    };
    place.has_other_numbers = std::any_of(tokens.begin(), token(span.begin), takes_number) ||
                              std::any_of(token(span.end), tokens.end(), takes_number);
    return place;
}

std::size_t group_after(const std::string& regex, std::size_t group) {
    const Tokens tokens = tokens_of(regex);
    const Span span = tokens_of_group(tokens, group);
    for (std::size_t i = span.begin; i < span.end; ++i) {
        group = std::max(group, tokens[i].group);
    }
    return group + 1;
}

} // namespace ztune
