#include "platform/batch/directives.hpp"

#include "util/unicode.hpp"

namespace ztune::batch {
namespace {

std::string_view directive_prefix(SchedulerKind kind) {
    return kind == SchedulerKind::slurm ? "#SBATCH" : "#PBS";
}

/// Splits a directive into words. Only Slurm allows comments, and escapes inside quotes.
Strings split_directive(SchedulerKind kind, std::string_view text) {
    const bool slurm = kind == SchedulerKind::slurm;
    Strings words;
    bool inside = false;
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (quote == 0 && slurm && c == '#') {
            break;
        }
        if (quote == 0 && is_space(c)) {
            inside = false;
            continue;
        }
        if (!std::exchange(inside, true)) {
            words.emplace_back();
        }
        if (c == '\\' && (slurm || quote == 0) && at + 1 < text.size()) {
            words.back() += text[++at];
        } else if (quote == 0 && is_any(c, "'\"")) {
            quote = c;
        } else if (quote != 0 && c == quote) {
            quote = 0;
        } else {
            words.back() += c;
        }
    }
    return words;
}

std::string quote_for_directive(SchedulerKind kind, const std::string& word) {
    constexpr std::string_view special = " \t\v\f'\"\\#";
    if (contains_any(word, "\r\n")) {
        fail("the value '{}' contains a line ending, which is not allowed in a directive",
             excerpt(word));
    }
    if (word.empty()) {
        return "\"\"";
    }
    const bool in_quotes = kind == SchedulerKind::slurm && contains_any(word, special);
    std::string text;
    for (const char c : word) {
        text.append(is_any(c, in_quotes ? "\"\\" : special) ? "\\" : "").push_back(c);
    }
    return in_quotes ? '"' + text + '"' : text;
}

Strings parse_shebang(std::string_view line) {
    line = trim(line.substr(2));
    const std::size_t blank = line.find_first_of(" \t");
    if (blank == std::string_view::npos) {
        return line.empty() ? Strings{} : Strings{std::string(line)};
    }
    return {std::string(line.substr(0, blank)), std::string(trim(line.substr(blank)))};
}

} // namespace

ScriptHeader parse_header(SchedulerKind kind, std::string_view script) {
    ScriptHeader header;
    const std::string_view prefix = directive_prefix(kind);
    for (std::size_t at = 0, number = 0; at < script.size(); ++number) {
        const std::string_view line = script.substr(at, script.find('\n', at) - at);
        at = std::min(at + line.size() + 1, script.size());
        const std::string_view bare = trim(line);
        const std::string_view text = kind == SchedulerKind::pbs ? bare : line;
        if (number == 0 && line.starts_with("#!")) {
            header.interpreter = parse_shebang(line);
            header.end = at;
        } else if (text.starts_with(prefix)) {
            if (kind == SchedulerKind::pbs && bare.ends_with('\\')) {
                fail("line {} is a directive that continues on the next line; join the two lines",
                     number + 1);
            }
            header.directives.push_back(
                {number, split_directive(kind, text.substr(prefix.size()))});
            header.end = at;
        } else if (!bare.empty() && !is_any(bare[0], kind == SchedulerKind::pbs ? "#:" : "#")) {
            break;
        }
    }
    return header;
}

std::string directive_line(SchedulerKind kind, const Strings& words) {
    std::string line(words.empty() ? "#" : directive_prefix(kind));
    for (const std::string& word : words) {
        line += " " + quote_for_directive(kind, word);
    }
    return line;
}

JobOptions::JobOptions(SchedulerKind kind, const Json& job) {
    for (const ScriptHeader header = parse_header(kind, job["script"].text());
         const Directive& directive : header.directives) {
        std::ranges::copy(directive.words, std::back_inserter(words_));
    }
    directive_word_count_ = std::ssize(words_);
    std::ranges::copy(job["options"].texts(), std::back_inserter(words_));
}

JobOptions JobOptions::without_directives() const {
    JobOptions options = *this;
    options.words_.erase(options.words_.begin(), options.words_.begin() + directive_word_count_);
    options.directive_word_count_ = 0;
    return options;
}

Strings JobOptions::values(std::string_view names, std::string_view letter) const {
    Strings found;
    for (std::size_t i = 0; i < words_.size(); ++i) {
        const std::string& word = words_[i];
        const std::size_t equals = word.find('=');
        const bool is_named = word.starts_with("--") && in_word_list(word.substr(0, equals), names);
        if (is_named ? equals == std::string::npos : !word.empty() && word == letter) {
            found.push_back(++i < words_.size() ? words_[i] : "");
        } else if (is_named) {
            found.push_back(word.substr(equals + 1));
        } else if (!letter.empty() && word.starts_with(letter)) {
            found.push_back(word.substr(letter.size()));
        }
    }
    return found;
}

std::optional<std::string> JobOptions::last_value(std::string_view names,
                                                  std::string_view letter) const {
    const Strings found = values(names, letter);
    return found.empty() ? std::nullopt : std::optional(found.back());
}

bool JobOptions::has_any(std::string_view names) const {
    return std::ranges::any_of(words_, [&](const std::string& word) {
        return !word.empty() && in_word_list(word.substr(0, word.find('=')), names);
    });
}

} // namespace ztune::batch
