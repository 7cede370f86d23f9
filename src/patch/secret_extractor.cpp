#include "patch/secret_extractor.hpp"

#include "patch/shell/trace.hpp"
#include "util/error.hpp"
#include "util/secrets.hpp"
#include "util/unicode.hpp"

#include <ranges>

namespace ztune {
namespace {

using shell::Quote;

/// Maps the offset of each placeholder in the script to the quoting that applies there.
std::map<std::size_t, Quote> placeholder_quotes(const std::string& script) {
    ProcessSpec process;
    process.is_script = true;
    process.command = {script};
    std::map<std::size_t, Quote> quotes;
    const shell::Trace trace = shell::trace_process(process);
    for (const shell::SourceRange& range : trace.arena->placeholders) {
        if (range.source->depth == 1 && range.source->text.size() == script.size()) {
            quotes.emplace(range.begin, range.quote);
        }
    }
    return quotes;
}

} // namespace

bool is_secret(std::string_view name, std::string_view value) {
    return may_be_secret(name, value) || has_secret_shape(value);
}

std::string mask_script(std::string_view text) {
    std::string shown = valid_utf8(text);
    const std::vector<SecretMatch> matches = secrets_in_script(shown);
    for (const SecretMatch& match : std::views::reverse(matches)) {
        shown.replace(match.span.begin, match.span.end - match.span.begin, secret_mask);
    }
    return shown;
}

Json mask_job(Json job) {
    const auto hide = [](std::string_view name, Json& value) {
        value = value.is_string() && may_be_secret(name, value.text()) ? Json(secret_mask)
                                                                       : mask_job(std::move(value));
    };
    if (job.is_string()) {
        return mask_script(job.text());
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

std::string SecretExtractor::expansion_for(std::string_view name, const std::string& value) {
    constexpr std::size_t shortest_distinct = 8;
    std::string stem = upper(join(split_name(name), "_"));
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

Strings SecretExtractor::quote_words(const Strings& words) {
    Strings quoted;
    std::string option;
    for (const std::string& word : words) {
        const std::string name = word.substr(0, word.find('='));
        const std::string value = word.substr(std::min(name.size() + 1, word.size()));
        if (may_be_secret(option, word)) {
            quoted.push_back('"' + expansion_for(option, word) + '"');
        } else if (!contains(name, " ") && may_be_secret(name, value)) {
            quoted.push_back(shell::quoted(name, Quote::bare) + "=\"" + expansion_for(name, value) +
                             '"');
        } else {
            quoted.push_back(shell::quoted(word, Quote::bare));
        }
        option = shell::is_option(word) && name == word ? word : "";
    }
    return quoted;
}

std::string SecretExtractor::replace_secrets(const std::string& script) {
    const std::vector<SecretMatch> matches = secrets_in_script(script);
    std::string marked = script;
    for (const auto& [span, name] : matches) {
        marked.replace(span.begin, span.end - span.begin, span.end - span.begin,
                       shell::placeholder_start);
    }
    std::map<std::size_t, Quote> quotes = placeholder_quotes(marked);
    std::string hidden;
    std::size_t at = 0;
    for (const auto& [span, name] : matches) {
        hidden.append(script, at, span.begin - at);
        at = span.end;
        const Quote quote = quotes[span.begin];
        if (quote == Quote::comment) {
            hidden += "...";
            continue;
        }
        const std::string expansion =
            expansion_for(name.empty() ? "secret" : name, std::string(span.slice(script)));
        if (quote == Quote::bare) {
            hidden += '"' + expansion + '"';
        } else if (quote == Quote::single) {
            hidden += "'\"" + expansion + "\"'";
        } else if (quote == Quote::double_ || quote == Quote::heredoc ||
                   quote == Quote::restricted) {
            hidden += expansion;
        } else {
            fail("line {} holds a credential that the spec would show; change that line to read it "
                 "from a variable",
                 1 + std::ranges::count(std::string_view(script).substr(0, at), '\n'));
        }
    }
    return hidden.append(script, at);
}

Strings SecretExtractor::warnings() const {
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

} // namespace ztune
