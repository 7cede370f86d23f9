#include "draft/secrets.hpp"

#include "draft/words.hpp"
#include "patch/shell/trace.hpp"
#include "util/error.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

#include <ranges>

namespace ztune::draft {
namespace {

using shell::Quote;

constexpr std::string_view mask = "***";
constexpr std::string_view secret_words =
    "secret password passwd passphrase apikey credential credentials authtoken pw";
/// `--pad-token` and the like name a word of a vocabulary.
constexpr std::string_view vocabulary_words =
    "eos bos pad unk mask sep cls stop special start end image placeholder initializer per max "
    "min first num n batch new";
constexpr std::string_view key_owners = "api access secret private license auth account wandb";

/// The group is the credential: in a URL, after a word that announces one, or by its issuer's mark.
constexpr const char* secret_shape =
    R"((?|://[^\s/:@'"]*:([^\s/@'"$`]+)@|(?:\bBearer|\bwandb login) +([\w.~+/=-]{16,}))"
    R"(|(?:\blogin\b[^\n;&|]{0,200}? -p +|\bcurl\b[^\n;&|]{0,200}? (?:-u|--user) +['"]?[^\s:]+:)([^\s'"$`;&|]+))"
    R"(|[?&](?i:sig|token|X-Amz-Signature)=([\w%.~+/=-]{8,}))"
    R"(|(?<![\w/-])(hf_[A-Za-z0-9]{20,}|sk-[\w-]{20,}|gh[pousr]_\w{20,}|github_pat_\w{20,})"
    R"(|glpat-[\w-]{20,}|A[KS]IA[A-Z0-9]{16})))";

/// Group 1 is the name of an option or variable, and group 2 its value without quotes.
constexpr const char* named_value =
    R"re((?<![\w.-])(?=(?|(-[\w.-]{1,80})(?:=|(?:[ \t]|\\\n)+)|([\w.]{1,80})(?:=|:[-=])))re"
    R"re((?|'([^']+)'|\\?"([^"$`\\]+)\\?"|([^\s'"$`\\;&|<>(){}]++)(?![$`]))))re";

bool has_secret_name(std::string_view name) {
    const Strings words = words_of(name);
    if (words.empty()) {
        return false;
    }
    if (words.back() == "token") {
        return !any_listed(words, vocabulary_words);
    }
    if (words.back() == "key") {
        return any_listed(words, key_owners) || name.ends_with("_KEY");
    }
    return listed(words.back(), secret_words) || name.ends_with("_PASS");
}

bool may_be_secret(std::string_view value) {
    // A key in base64 may start with a slash too.
    static Regex path(R"(^(?:\.|~)/|^/(?!(?=.*[A-Z].*[A-Z])(?=.*\d)[A-Za-z\d/+=]{19,}$))");
    return !value.empty() && !value.starts_with("--") &&
           !listed(lower(value), "true false none null 0 1") && !path.search(valid_utf8(value));
}

Regex& shape() {
    static Regex regex(secret_shape);
    return regex;
}

struct Place {
    Span span;
    std::string name;
};

/// In order, none inside another.
std::vector<Place> secrets_in(const std::string& script) {
    std::vector<Place> places;
    Regex named(named_value);
    for (std::size_t at = 0; named.search(script, at);) {
        const Span name = named.group(1).value_or(Span{});
        const Span value = named.group(2).value_or(Span{});
        at = name.end;
        if (has_secret_name(name.of(script)) && may_be_secret(value.of(script))) {
            places.push_back({value, std::string(name.of(script))});
            at = value.end;
        }
    }
    for (Span found; shape().search(script, found.end);) {
        found = shape().group(1).value_or(Span{});
        if (std::ranges::none_of(places, [&](const Place& one) {
                return one.span.begin < found.end && found.begin < one.span.end;
            })) {
            places.push_back({found, "secret"});
        }
    }
    std::ranges::sort(places, {}, [](const Place& one) { return one.span.begin; });
    return places;
}

/// The quoting in force where each placeholder of the script stands, by its offset.
std::map<std::size_t, Quote> quotes_in(const std::string& script) {
    Slot slot;
    slot.script = true;
    slot.command = {script};
    std::map<std::size_t, Quote> quotes;
    const shell::Trace trace = shell::trace_slot(slot);
    for (const shell::Place& place : trace.arena->placeholders) {
        if (place.source->depth == 1 && place.source->text.size() == script.size()) {
            quotes.emplace(place.begin, place.quote);
        }
    }
    return quotes;
}

} // namespace

bool is_secret(std::string_view name, std::string_view value) {
    return (has_secret_name(name) && may_be_secret(value)) || shape().search(valid_utf8(value));
}

std::string masked(std::string_view text) {
    std::string shown = valid_utf8(text);
    const std::vector<Place> places = secrets_in(shown);
    for (const Place& place : std::views::reverse(places)) {
        shown.replace(place.span.begin, place.span.end - place.span.begin, mask);
    }
    return shown;
}

Json masked_job(Json job) {
    const auto hide = [](std::string_view name, Json& value) {
        value = value.is_string() && has_secret_name(name) && may_be_secret(value.text())
                    ? Json(mask)
                    : masked_job(std::move(value));
    };
    if (job.is_string()) {
        return masked(job.text());
    }
    std::string option;
    for (Json& item : job.items()) {
        const std::string word = item.text();
        hide(option, item);
        option = shell::is_option(word) && !contains(word, "=") ? word : "";
    }
    const std::string variable = job["name"].text();
    for (auto& [key, value] : job.members()) {
        hide(key == "value" ? variable : key, value);
    }
    return job;
}

std::string Secrets::expansion_for(std::string_view name, const std::string& value) {
    constexpr std::size_t shortest_distinct = 8;
    std::string stem = upper(join(words_of(name), "_"));
    stem.insert(0, is_identifier(stem) ? "" : "_");
    const auto holds = [&](const auto& entry) {
        return entry.second == value && is_identifier(entry.first) &&
               (entry.first == stem || value.size() >= shortest_distinct);
    };
    std::string variable = stem;
    if (const auto held = std::ranges::find_if(environment_, holds); held != environment_.end()) {
        variable = held->first;
    }
    for (int number = 2; used_.try_emplace(variable, value).first->second != value; ++number) {
        variable = fmt::format("{}_{}", stem, number);
    }
    return "${" + variable + ":?}";
}

Strings Secrets::quote(const Strings& words) {
    Strings quoted;
    std::string option;
    for (const std::string& word : words) {
        const std::string name = word.substr(0, word.find('='));
        const std::string value = word.substr(std::min(name.size() + 1, word.size()));
        if (has_secret_name(option) && may_be_secret(word)) {
            quoted.push_back('"' + expansion_for(option, word) + '"');
        } else if (!contains(name, " ") && has_secret_name(name) && may_be_secret(value)) {
            quoted.push_back(shell::quoted(name, Quote::bare) + "=\"" + expansion_for(name, value) +
                             '"');
        } else {
            quoted.push_back(shell::quoted(word, Quote::bare));
        }
        option = shell::is_option(word) && name == word ? word : "";
    }
    return quoted;
}

std::string Secrets::hide(const std::string& script) {
    const std::vector<Place> places = secrets_in(script);
    std::string marked = script;
    for (const auto& [span, name] : places) {
        marked.replace(span.begin, span.end - span.begin, span.end - span.begin,
                       shell::placeholder_start);
    }
    std::map<std::size_t, Quote> quotes = quotes_in(marked);
    std::string hidden;
    std::size_t at = 0;
    for (const auto& [span, name] : places) {
        hidden.append(script, at, span.begin - at);
        at = span.end;
        const Quote quote = quotes[span.begin];
        if (quote == Quote::comment) {
            hidden += "...";
            continue;
        }
        const std::string expansion = expansion_for(name, std::string(span.of(script)));
        if (quote == Quote::bare) {
            hidden += '"' + expansion + '"';
        } else if (quote == Quote::single) {
            hidden += "'\"" + expansion + "\"'";
        } else if (quote == Quote::double_ || quote == Quote::heredoc ||
                   quote == Quote::restricted) {
            hidden += expansion;
        } else {
            fail("line {} holds a credential that the spec would show; have it read from a "
                 "variable there",
                 1 + std::ranges::count(std::string_view(script).substr(0, at), '\n'));
        }
    }
    return hidden.append(script, at);
}

Strings Secrets::warnings() const {
    if (used_.empty()) {
        return {};
    }
    Strings variables;
    bool all_set = true;
    for (const auto& entry : used_) {
        variables.push_back("$" + entry.first);
        all_set = all_set && has(environment_, entry);
    }
    return {fmt::format(
        "trials read credentials from {}, which {}; check that the spec shows no others",
        join(variables, ", "), all_set ? "must stay set" : "you must export before you run")};
}

} // namespace ztune::draft
