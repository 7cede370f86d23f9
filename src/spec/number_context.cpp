#include "spec/number_context.hpp"

#include "spec/pattern.hpp"
#include "util/strings.hpp"

namespace ztune {
namespace {

struct RegexToken {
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

using TokenKind = RegexToken::Kind;
using RegexTokens = std::vector<RegexToken>;

TokenKind classify_atom(std::string_view atom) {
    if (atom == number_placeholder) {
        return TokenKind::number;
    }
    if (atom[0] == '(' || atom[0] == ')') {
        return atom[0] == '(' ? TokenKind::open : TokenKind::close;
    }
    if (atom == "|") {
        return TokenKind::alternative;
    }
    if (one_of(atom, {" ", "\t", "\\ ", "\\s", "\\t", "\\h"})) {
        return TokenKind::blank;
    }
    if (one_of(atom, {".", "\\D", "\\S", "\\W", "\\w", "\\N"}) || atom.starts_with("[^")) {
        return TokenKind::wildcard;
    }
    if (contains(atom, "\\d") || contains(atom, "0-9")) {
        return TokenKind::digits;
    }
    const bool is_class = atom[0] == '[' || (atom[0] == '\\' && is_name_char(atom[1]));
    return is_class ? TokenKind::other_class : TokenKind::literal;
}

/// Splits a regex into tokens, leaving out anchors, flags, comments and lookarounds.
RegexTokens tokenize_regex(const std::string& regex) {
    // Specs are rarely parsed, so this regex is not cached.
    Regex next(R"(\G(?:([$^]|\\[bBAZzGK]|\(\?(?:#[^)]*|[a-zA-Z-]*)\))|)"
               R"((\{number\}|\[\^?+\]?+(?:\[:\w+:\]|\\.|[^\]])*+\]|\\[pPx]\{[^}]*\}|\\.|)"
               R"(\((?:\?(?:P?<\w+>|'\w+'|<?[=!]|[a-zA-Z-]*:|[>|]))?|(?s:.)))"
               R"(((?:[?*+]|\{\d+(?:,\d*)?\})[?+]?)?))");
    RegexTokens tokens;
    std::vector<std::pair<std::size_t, bool>> open; // Each group, and whether it is a lookaround.
    std::size_t groups = 0;
    for (std::size_t at = 0; at < regex.size() && next.search(regex, at);) {
        at = next.group(0).value_or(Span{}).end;
        const auto source = next.group(2);
        if (!source) {
            continue;
        }
        const std::string_view atom = source->slice(regex);
        RegexToken token{classify_atom(atom), std::string(atom.substr(atom[0] == '\\' ? 1 : 0)),
                         *source, next.group(3).has_value()};
        if (token.kind == TokenKind::open) {
            const bool named = atom.size() > 4 && is_any(atom.back(), ">'");
            open.emplace_back(atom == "(" || named ? ++groups : 0, is_any(atom.back(), "=!"));
        }
        const bool in_lookaround =
            std::ranges::any_of(open, [](const auto& one) { return one.second; });
        if (token.kind == TokenKind::number) {
            token.group = ++groups;
        } else if ((token.kind == TokenKind::open || token.kind == TokenKind::close) &&
                   !open.empty()) {
            token.group = open.back().first;
            open.resize(open.size() - (token.kind == TokenKind::close ? 1 : 0));
        }
        if (!in_lookaround) {
            tokens.push_back(std::move(token));
        }
    }
    return tokens;
}

/// Returns the range of indexes of a group's tokens. If the group is not found, both ends are
/// `tokens.size()`.
Span tokens_of_group(const RegexTokens& tokens, std::size_t group) {
    Span span{tokens.size(), tokens.size()};
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (tokens[i].group == group) {
            span = {std::min(span.begin, i), i + 1};
        }
    }
    return span;
}

/// `bracket` is the kind of parenthesis that can enclose the number on this side.
AdjacentText classify_neighbour(const auto& begin, const auto& end, TokenKind bracket) {
    const auto token = std::find_if(begin, end, [&](const RegexToken& one) {
        return one.kind != TokenKind::blank && one.kind != bracket;
    });
    if (token == end || token->kind == TokenKind::wildcard ||
        token->kind == TokenKind::alternative) {
        return AdjacentText::anything;
    }
    return token->kind == TokenKind::literal && !token->quantified ? AdjacentText::literal
                                                                   : AdjacentText::other;
}

std::optional<std::size_t> spaces_before(const RegexTokens& tokens, std::size_t at) {
    std::size_t count = 0;
    for (; at > 0 && tokens[at - 1].kind != TokenKind::literal; --at) {
        const RegexToken& token = tokens[at - 1];
        if (token.kind == TokenKind::blank && (token.quantified || token.text != " ")) {
            return std::nullopt;
        }
        count += token.kind == TokenKind::blank ? 1 : 0;
    }
    return count;
}

/// Returns an example of the text that the first `count` tokens match. A newline stands for unknown
/// text, and a tab stands for a number.
std::string sample_text(const RegexTokens& tokens, std::size_t count) {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) {
        const RegexToken& token = tokens[i];
        if (token.kind == TokenKind::literal) {
            text += token.text;
        } else if (token.kind == TokenKind::digits || token.kind == TokenKind::number) {
            text += '\t';
        } else if (token.kind == TokenKind::blank || contains(token.text, " ")) {
            text += text.ends_with(' ') ? "" : " ";
        } else if (token.text.size() == 4 && is_letter(token.text[1]) &&
                   lower(token.text.substr(1, 1)) == lower(token.text.substr(2, 1))) {
            text += lower(token.text.substr(1, 1)); // `[Ll]oss`
        } else if (token.kind != TokenKind::open && token.kind != TokenKind::close) {
            text += '\n';
        }
    }
    return text;
}

std::string find_label(const std::string& sample) {
    Regex label(R"((?<![\p{L}\w])(\p{L}[\p{L}\w/@.\- ]{0,80}?(?:\([\w/% ]+\))?))"
                R"((?:[^\p{L}\w\t]+(?:tensor|np\.float\d+)\()?[^\p{L}\w\t]*+\z)");
    return label.search(sample) ? std::string(label.group(1).value_or(Span{}).slice(sample)) : "";
}

void read_trailing_word(const RegexTokens& tokens, std::size_t at, NumberContext& context) {
    const auto is = [&](TokenKind kind) { return at < tokens.size() && tokens[at].kind == kind; };
    for (; is(TokenKind::blank) || is(TokenKind::close); ++at) {
        context.word_is_spaced = context.word_is_spaced || is(TokenKind::blank);
    }
    const std::size_t first = at;
    std::string word;
    for (; is(TokenKind::literal); ++at) {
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
    const bool has_colon = is(TokenKind::literal) && is_any(tokens[at].text[0], ":=_");
    while (is(TokenKind::blank) || is(TokenKind::open)) {
        ++at;
    }
    if (!word.empty() && !has_colon && !is(TokenKind::number) && !is(TokenKind::digits)) {
        context.word = word;
        context.word_source = {tokens[first].source.begin, tokens[last - 1].source.end};
    }
}

} // namespace

NumberContext number_context(const std::string& regex, std::size_t group) {
    const RegexTokens tokens = tokenize_regex(regex);
    const Span span = tokens_of_group(tokens, group);
    NumberContext context;
    if (span.begin == span.end) {
        return context;
    }
    const auto token = [&](std::size_t index) {
        return tokens.begin() + static_cast<std::ptrdiff_t>(index);
    };
    context.source = {tokens[span.begin].source.begin, tokens[span.end - 1].source.end};
    context.before = classify_neighbour(std::make_reverse_iterator(token(span.begin)),
                                        tokens.rend(), TokenKind::open);
    context.after = classify_neighbour(token(span.end), tokens.end(), TokenKind::close);
    if (context.before == AdjacentText::literal) {
        context.spaces_before = spaces_before(tokens, span.begin);
    }
    context.label = find_label(sample_text(tokens, span.begin));
    read_trailing_word(tokens, span.end, context);
    const auto is_placeholder = [](const RegexToken& one) { return one.kind == TokenKind::number; };
    context.precedes_placeholder =
        std::none_of(token(span.begin), token(span.end), is_placeholder) &&
        std::any_of(token(span.end), tokens.end(), is_placeholder);
    const auto takes_number = [](const RegexToken& one) {
        return one.kind == TokenKind::digits || one.group > 0;
    };
    context.has_other_numbers = std::any_of(tokens.begin(), token(span.begin), takes_number) ||
                                std::any_of(token(span.end), tokens.end(), takes_number);
    return context;
}

std::size_t group_after(const std::string& regex, std::size_t group) {
    const RegexTokens tokens = tokenize_regex(regex);
    const Span span = tokens_of_group(tokens, group);
    for (std::size_t i = span.begin; i < span.end; ++i) {
        group = std::max(group, tokens[i].group);
    }
    return group + 1;
}

} // namespace ztune
