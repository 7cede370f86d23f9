#include "util/secrets.hpp"

#include "util/numbers.hpp"
#include "util/strings.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

constexpr std::string_view password_endings =
    "secret password passwd passphrase apikey credential credentials authtoken";
/// These words indicate a secret only in some names: compare `DB_PASS` with `BACKWARD_PASS`.
constexpr std::string_view ambiguous_words =
    "token key pass pwd pw pat jwt auth authorization dsn webhook";
/// One of these words before an ambiguous word indicates a secret, as in `API_KEY`.
constexpr std::string_view issuer_words =
    "api access secret private license auth account session bearer refresh registry db database "
    "mysql smtp hf hub wandb github gitlab slurm";
/// These words indicate an ordinary setting: `--pad-token` is a vocabulary entry, and `SORT_KEY` is
/// a field.
constexpr std::string_view harmless_words =
    "eos bos pad unk mask sep cls stop special start end image placeholder initializer per max "
    "min first num n batch new class instance prompt sort metric monitor label text input target "
    "cache partition primary public experiment column";
/// A name that ends in one of these words only describes a secret, as `TOKEN_FILE` does.
constexpr std::string_view metadata_words =
    "file path dir name names id ids arn ref type mode len length size count ttl version endpoint";

/// Group 1 is a secret that is part of a URL, follows a word such as `Bearer`, or starts with a
/// known issuer's prefix.
constexpr const char* shape_pattern =
    R"((?|://[^\s/:@'"]*:([^\s/'"$`]+)@(?!sha256:)|\bhttps?://([\w-]{20,})@)"
    R"(|(?:\bBearer|\bwandb login(?: --relogin)?|\b(?i:authorization)\W{1,4}(?i:basic|token)))"
    R"( +([\w.~+/=-]{16,}))"
    R"(|(?:\blogin\b[^\n;&|]{0,200}? -p +|\bcurl\b[^\n;&|]{0,200}? (?:-u|--user) +['"]?[^\s:]+:)([^\s'"$`;&|]+))"
    R"(|[?&](?i:sig|token|X-Amz-Signature|X-Amz-Security-Token|X-Goog-Signature)=([\w%.~+/=-]{8,}))"
    R"(|://hooks\.slack\.com/services/([\w/]{20,}))"
    R"(|(?<![\w-])(hf_[A-Za-z0-9]{20,}|sk-(?=[\w-]{0,80}?[A-Za-z0-9]{16})[\w-]{20,})"
    R"(|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|A[KS]IA[A-Z0-9]{16})"
    R"(|wandb_v1_\w{20,}|nvapi-[\w-]{30,}|pypi-AgE[\w-]{30,}|dapi[0-9a-f]{32}|xox[abprs]-[\w-]{20,})"
    R"(|AIza[\w-]{35}|ya29\.[\w.-]{20,}|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*|eyJ[\w+/=-]{40,})))";

// In the next two patterns, group 1 is a name and group 2 is its value without quotes.

/// Matches `NAME=value`, `--name value` or `${NAME:-value}`.
constexpr const char* shell_pattern =
    R"re((?<![\w.-])(?=(?|(-[\w.-]{1,80})(?:=|(?:[ \t]|\\\n)+)|([\w.]{1,80})(?:=|:[-=])))re"
    R"re((?|'([^']+)'|\\?"([^"$`\\]+)\\?"|([^\s'"$`\\;&|<>(){}]++)(?![$`]))))re";

/// Matches `name: value`, `"name": "value"` or `name = 'value'`.
constexpr const char* config_pattern =
    R"re((?<![\w.-])(?=([\w.-]{1,80}+)(?:\\?['"]\]?)?(?::[ \t]*|[ \t]+=[ \t]+|(?<=\])=))re"
    R"re((?|'([^'\n]+)'|\\?"([^"\\\n]+)\\?"|([^\s'"$`\\;&|<>(){}\[\],]++)(?![$`(\[]))))re";

/// How strongly a name alone suggests that its value is a secret.
enum class SecretHint : std::uint8_t { none, weak, medium, strong };

SecretHint secret_hint(std::string_view name) {
    static const Strings endings = split(password_endings, " ");
    const Strings words = split_identifier(name);
    if (words.empty()) {
        return SecretHint::none;
    }
    const std::string& last = words.back();
    if (std::ranges::any_of(endings, [&](const auto& ending) { return last.ends_with(ending); })) {
        return SecretHint::strong;
    }
    const bool capitals = upper(name) == name;
    if (in_word_list(last, ambiguous_words) && words.size() > 1 &&
        std::any_of(words.begin(), words.end() - 1,
                    [](const auto& word) { return in_word_list(word, issuer_words); })) {
        return last == "auth" ? SecretHint::weak : SecretHint::strong;
    }
    if (last == "token" && !any_in_word_list(words, harmless_words)) {
        return capitals || words.size() == 1 ? SecretHint::strong : SecretHint::medium;
    }
    if (last == "key" || last == "pass" || last == "pw") {
        const bool is_likely =
            (capitals || last == "pw") && !any_in_word_list(words, harmless_words);
        return is_likely ? SecretHint::medium : SecretHint::none;
    }
    const bool mentions =
        any_in_word_list(words, password_endings) || any_in_word_list(words, ambiguous_words);
    return lower(name).ends_with("access_key_id") || last.ends_with("token") ||
                   (mentions && !in_word_list(last, metadata_words))
               ? SecretHint::weak
               : SecretHint::none;
}

/// Returns whether the value is a switch, a path or already masked, and so is never a secret.
bool is_harmless_value(std::string_view value) {
    // The lookahead excludes base64 keys, which can also start with a slash.
    thread_local Regex path(
        R"(\A(?:\.{1,2}|~)/|\A/(?!(?=.*[A-Z].*[A-Z])(?=.*\d)[A-Za-z\d/+=]{19,}$))"
        R"(|\A[\w./-]+\.(?:json|ya?ml|txt|pem|csv|pt|parquet)\z)");
    return value.empty() || value.starts_with("--") || value.starts_with(secret_mask) ||
           in_word_list(lower(value), "true false none null 0 1") || path.search(valid_utf8(value));
}

Regex& secret_shape_regex() {
    thread_local Regex regex(shape_pattern);
    return regex;
}

using SecretMatches = std::vector<SecretMatch>;

/// Adds each match for which `accepts(name, separator, value)` returns true.
template <typename Test>
void find_named_secrets(Regex& regex, std::string_view text, SecretMatches& secrets, Test accepts) {
    for (std::size_t at = 0; regex.search(text, at);) {
        const Span name = regex.group(1).value_or(Span{});
        const Span value = regex.group(2).value_or(Span{});
        at = name.end;
        if (accepts(name.slice(text), Span{name.end, value.begin}.slice(text), value.slice(text))) {
            secrets.push_back({value, std::string(name.slice(text))});
            at = value.end;
        }
    }
}

/// Adds the secrets that are found by shape, and merges overlapping matches.
SecretMatches add_shape_matches(std::string_view text, SecretMatches secrets) {
    for (Span found; secret_shape_regex().search(text, found.end);) {
        found = secret_shape_regex().group(1).value_or(Span{});
        if (found.slice(text) != secret_mask) {
            secrets.push_back({found, ""});
        }
    }
    std::ranges::stable_sort(secrets, {},
                             [](const SecretMatch& match) { return match.span.begin; });
    SecretMatches merged;
    for (SecretMatch& match : secrets) {
        if (!merged.empty() && match.span.begin < merged.back().span.end) {
            merged.back().span.end = std::max(merged.back().span.end, match.span.end);
        } else {
            merged.push_back(std::move(match));
        }
    }
    return merged;
}

Regex& shell_setting_regex() {
    thread_local Regex regex(shell_pattern);
    return regex;
}

} // namespace

bool looks_random(std::string_view text) {
    constexpr std::size_t shortest_mixed = 7;
    constexpr std::size_t longest_word = 15;
    for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
        for (end = begin; end < text.size() && (is_letter(text[end]) || is_digit(text[end]));) {
            ++end;
        }
        const std::string_view run = Span{begin, end}.slice(text);
        if (run.size() > longest_word ||
            (run.size() >= shortest_mixed && std::ranges::any_of(run, is_letter) &&
             std::ranges::any_of(run, is_digit))) {
            return !parse_decimal(text);
        }
    }
    return false;
}

bool may_be_secret(std::string_view name, std::string_view value) {
    return secret_hint(name) >= SecretHint::medium ? !is_harmless_value(value)
                                                   : is_likely_secret(name, value);
}

bool is_likely_secret(std::string_view name, std::string_view value) {
    constexpr std::size_t shortest_password = 4;
    constexpr std::size_t shortest_key = 13;
    const SecretHint hint = value.size() < shortest_password ? SecretHint::none : secret_hint(name);
    if (hint == SecretHint::none || is_harmless_value(value) || contains(value, "${{")) {
        return false;
    }
    if (parse_decimal(value)) {
        constexpr std::size_t shortest_number = 6;
        return hint == SecretHint::strong && is_digits(value) && value.size() >= shortest_number;
    }
    const bool is_long = value.size() >= shortest_key;
    return hint == SecretHint::strong ||
           (hint == SecretHint::medium ? is_long || looks_random(value)
                                       : is_long && looks_random(value));
}

bool has_secret_shape(std::string_view text) {
    return secret_shape_regex().search(valid_utf8(text));
}

std::vector<SecretMatch> secrets_in_script(std::string_view script) {
    SecretMatches secrets;
    find_named_secrets(
        shell_setting_regex(), script, secrets,
        [](auto name, auto /*separator*/, auto value) { return may_be_secret(name, value); });
    return add_shape_matches(script, std::move(secrets));
}

std::vector<SecretMatch> secrets_in_text(std::string_view text) {
    thread_local Regex config_settings(config_pattern);
    const auto accepts = [](auto name, std::string_view separator, std::string_view value) {
        // `NAME=value` and `"name": "value"` do not occur in prose.
        const bool is_setting = separator.starts_with('=') ||
                                (is_any(separator[0], "'\"") && is_any(separator.back(), "'\""));
        return is_likely_secret(name, value) &&
               (is_setting || (looks_random(value) && !contains(value, "://")));
    };
    SecretMatches secrets;
    find_named_secrets(shell_setting_regex(), text, secrets, accepts);
    find_named_secrets(config_settings, text, secrets, accepts);
    return add_shape_matches(text, std::move(secrets));
}

} // namespace ztune
