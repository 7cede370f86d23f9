#include "backend/batch/directives.hpp"

#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune::batch {
namespace {

std::string_view prefix_of(Kind kind) {
    return kind == Kind::slurm ? "#SBATCH" : "#PBS";
}

/// Only Slurm has comments in a directive, and escapes inside quotes.
Strings words_of(Kind kind, std::string_view text) {
    const bool slurm = kind == Kind::slurm;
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

std::string quoted_for(Kind kind, const std::string& word) {
    constexpr std::string_view special = " \t\v\f'\"\\#";
    if (contains_any(word, "\r\n")) {
        fail("the value '{}' has a line end, which a directive cannot hold", excerpt(word));
    }
    if (word.empty()) {
        return "\"\"";
    }
    const bool in_quotes = kind == Kind::slurm && contains_any(word, special);
    std::string text;
    for (const char c : word) {
        text.append(is_any(c, in_quotes ? "\"\\" : special) ? "\\" : "").push_back(c);
    }
    return in_quotes ? '"' + text + '"' : text;
}

Strings read_interpreter(std::string_view line) {
    line = trim(line.substr(2));
    const std::size_t blank = line.find_first_of(" \t");
    if (blank == std::string_view::npos) {
        return line.empty() ? Strings{} : Strings{std::string(line)};
    }
    return {std::string(line.substr(0, blank)), std::string(trim(line.substr(blank)))};
}

} // namespace

Header read_header(Kind kind, std::string_view script) {
    Header header;
    const std::string_view prefix = prefix_of(kind);
    for (std::size_t at = 0, number = 0; at < script.size(); ++number) {
        const std::string_view line = script.substr(at, script.find('\n', at) - at);
        at = std::min(at + line.size() + 1, script.size());
        const std::string_view bare = trim(line);
        const std::string_view text = kind == Kind::pbs ? bare : line;
        if (number == 0 && line.starts_with("#!")) {
            header.interpreter = read_interpreter(line);
            header.end = at;
        } else if (text.starts_with(prefix)) {
            if (kind == Kind::pbs && bare.ends_with('\\')) {
                fail("line {} is a directive that goes on in the next line; join the two",
                     number + 1);
            }
            header.directives.push_back({number, words_of(kind, text.substr(prefix.size()))});
            header.end = at;
        } else if (!bare.empty() && !is_any(bare[0], kind == Kind::pbs ? "#:" : "#")) {
            break;
        }
    }
    return header;
}

std::string directive_line(Kind kind, const Strings& words) {
    std::string line(words.empty() ? "#" : prefix_of(kind));
    for (const std::string& word : words) {
        line += " " + quoted_for(kind, word);
    }
    return line;
}

Asked::Asked(Kind kind, const Json& job) {
    for (const Header header = read_header(kind, job["script"].text());
         const Directive& directive : header.directives) {
        std::ranges::copy(directive.words, std::back_inserter(words_));
    }
    directive_words_ = std::ssize(words_);
    std::ranges::copy(job["options"].texts(), std::back_inserter(words_));
}

Asked Asked::options_only() const {
    Asked options = *this;
    options.words_.erase(options.words_.begin(), options.words_.begin() + directive_words_);
    options.directive_words_ = 0;
    return options;
}

Strings Asked::values(std::string_view names, std::string_view letter) const {
    Strings found;
    for (std::size_t i = 0; i < words_.size(); ++i) {
        const std::string& word = words_[i];
        const std::size_t equals = word.find('=');
        const bool is_named = word.starts_with("--") && listed(word.substr(0, equals), names);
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

std::optional<std::string> Asked::last(std::string_view names, std::string_view letter) const {
    const Strings found = values(names, letter);
    return found.empty() ? std::nullopt : std::optional(found.back());
}

bool Asked::has_any(std::string_view names) const {
    return std::ranges::any_of(words_, [&](const std::string& word) {
        return !word.empty() && listed(word.substr(0, word.find('=')), names);
    });
}

} // namespace ztune::batch
