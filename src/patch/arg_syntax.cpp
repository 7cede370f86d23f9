#include "patch/arg_syntax.hpp"

#include "util/numbers.hpp"
#include "util/regex.hpp"

#include <filesystem>
#include <fstream>
#include <span>

namespace ztune {
namespace {

/// Programs that take `key=value` and do not use Hydra.
constexpr std::string_view non_hydra_programs =
    "make gmake cmake ninja scons bazel yolo ultralytics lightgbm xgboost dd awk fio sysctl";

/// The options of Hydra that take no value, so that an override may follow them.
constexpr std::string_view hydra_switches = "--run --resolve --";

/// With these options, commas in a value define a Hydra sweep, which quoting would disable.
constexpr std::string_view hydra_sweep_options = "--multirun -m";

/// Checks text against Hydra 1.3's grammar for the value of an override.
class HydraParser {
public:
    explicit HydraParser(std::string_view text) : rest_(text) {}

    bool parse_all() { return element(0) && rest_.empty(); }

private:
    static constexpr int max_depth = 50;

    bool accept(char c) {
        const bool found = trim(rest_).starts_with(c);
        if (found) {
            rest_ = trim(trim(rest_).substr(1));
        }
        return found;
    }

    bool element(int depth) {
        if (depth > max_depth || rest_.empty()) {
            return false;
        }
        if (is_any(rest_[0], "'\"")) {
            return quoted_text();
        }
        if (accept('[')) {
            return items(']', depth);
        }
        if (accept('{')) {
            return items('}', depth);
        }
        const std::string_view name = rest_.substr(0, rest_.find('('));
        if (name.size() < rest_.size() && in_word_list(name, "int float str bool")) {
            rest_.remove_prefix(name.size());
            return accept('(') && element(depth + 1) && accept(')');
        }
        return word(false);
    }

    bool items(char close, int depth) {
        if (accept(close)) {
            return true;
        }
        for (bool more = true; more; more = accept(',')) {
            if ((close == '}' && !(word(true) && accept(':'))) || !element(depth + 1)) {
                return false;
            }
        }
        return accept(close);
    }

    bool quoted_text() {
        for (std::size_t at = 1; at < rest_.size(); at += rest_[at] == '\\' ? 2U : 1U) {
            if (rest_[at] == rest_[0]) {
                rest_.remove_prefix(at + 1);
                return true;
            }
        }
        return false;
    }

    /// Returns the length of the next character, escape or interpolation of a word, or 0.
    [[nodiscard]] std::size_t part_length(bool key) const {
        if (rest_.starts_with("${") && !key) {
            const std::size_t close = rest_.find('}');
            return close != std::string_view::npos && close > 2 ? close + 1 : 0;
        }
        if (rest_.size() > 1 && rest_[0] == '\\' && is_any(rest_[1], "\\()[]{}:=, \t")) {
            return 2;
        }
        const char c = rest_[0];
        return is_name_char(c) || is_any(c, "/-\\+.$%*@?| \t") || (c == ':' && !key) ? 1 : 0;
    }

    bool word(bool key) {
        const std::size_t before = rest_.size();
        while (!rest_.empty() && part_length(key) > 0) {
            rest_.remove_prefix(part_length(key));
        }
        return rest_.size() < before;
    }

    std::string_view rest_;
};

/// Quotes the text. Backslashes are doubled only before a quote, where Hydra reads them as escapes.
std::string hydra_quoted(std::string_view text) {
    std::string result = "'";
    std::size_t backslashes = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        // OmegaConf rejects an interpolation that is never closed, unless it is escaped.
        const bool unclosed = text.substr(at).starts_with("${") && !contains(text.substr(at), "}");
        result.append(text[at] == '\'' || unclosed ? backslashes + 1 : 0, '\\').push_back(text[at]);
        backslashes = text[at] == '\\' ? backslashes + 1 : 0;
    }
    return result.append(backslashes, '\\') + "'";
}

/// Whether the program's file shows that it does not use Hydra, because the program is compiled or
/// splits its arguments at `=` itself.
bool parses_own_keys(const std::filesystem::path& program) {
    constexpr std::size_t max_bytes = std::size_t{64} << 10U;
    std::error_code ignored;
    if (!program.is_absolute() || !std::filesystem::is_regular_file(program, ignored)) {
        return false;
    }
    std::ifstream file(program, std::ios::binary);
    std::string code(max_bytes, '\0');
    file.read(code.data(), std::ssize(code));
    code.resize(static_cast<std::size_t>(file.gcount()));
    if (code.starts_with("\177ELF")) {
        return true;
    }
    const bool splits = (contains(code, "#*=") && !matches(R"(python|\.py\b|\$@"?\s*\n)", code)) ||
                        matches(R"((split|partition)\(\s*["']=["'])", code);
    return splits && !matches("(?i)hydra|omegaconf", code);
}

} // namespace

ArgParsers detect_parsers(const shell::Invocation& command, const std::string& workdir) {
    const shell::CommandLayout& layout = command.layout;
    const auto program_words = std::span(command.fields).subspan(layout.program);
    const bool sweeps = std::ranges::any_of(program_words, [](const shell::Field& field) {
        return in_word_list(field.text, hydra_sweep_options);
    });
    return {layout.kind == shell::ProgramKind::trainer && layout.runs == shell::Runs::program,
            layout.kind != shell::ProgramKind::utility && !sweeps &&
                !in_word_list(base_name(program_words[0].text), non_hydra_programs) &&
                (workdir.empty() || !layout.containers.empty() ||
                 !parses_own_keys(std::filesystem::path(workdir) / program_words[0].text))};
}

std::string without_negative_exponent(const std::string& text) {
    constexpr std::int64_t largest_exponent = 400;
    if (!text.starts_with('-') || number_length(text) != text.size()) {
        return text;
    }
    const std::size_t mark = text.find_first_of("eE");
    if (mark == std::string::npos) {
        return text.ends_with('.') ? text + "0" : text;
    }
    const auto exponent = parse_integer(text.substr(mark + 1));
    if (!exponent || *exponent > largest_exponent || *exponent < -largest_exponent) {
        return text;
    }
    // The decimal point is moved in the text, so that no rounding can change the number.
    const std::string mantissa = text.substr(1, mark - 1);
    const std::string zeros(static_cast<std::size_t>(std::abs(*exponent)) + 1, '0');
    std::string digits = zeros + replace_all(mantissa, ".", "") + zeros;
    const auto point =
        static_cast<std::int64_t>(zeros.size() + std::min(mantissa.find('.'), mantissa.size()));
    digits.insert(static_cast<std::size_t>(point + *exponent), ".");
    digits.erase(std::max(digits.find_last_not_of('0'), digits.find('.') + 1) + 1);
    return "-" + digits.substr(std::min(digits.find_first_not_of('0'), digits.find('.') - 1));
}

bool looks_like_option(std::string_view word) {
    return word.size() > 1 && word[0] == '-' && number_length(word) != word.size();
}

bool is_bare_option(std::string_view word) {
    return shell::is_option(word) && !contains(word, "=");
}

bool is_dashed_value(const std::string& word, std::string_view before) {
    return looks_like_option(word) && !word.starts_with("--") && is_bare_option(before) &&
           before != "--";
}

Strings option_words(const Value& value) {
    Strings words;
    for (const Value& item : value.is_list() ? value.items() : std::vector{value}) {
        words.push_back(without_negative_exponent(item.text()));
    }
    return words;
}

std::optional<std::size_t> override_value_offset(std::string_view word, std::string_view before) {
    const std::string_view key = word.substr(0, word.find('='));
    const bool is_key =
        !key.empty() && key.size() < word.size() && key[0] != '-' &&
        std::ranges::all_of(key, [](char c) { return is_name_char(c) || is_any(c, "+~./@-"); });
    const bool follows_option = is_bare_option(before) && !in_word_list(before, hydra_switches);
    return is_key && !follows_option ? std::optional(key.size() + 1) : std::nullopt;
}

bool is_hydra_value(std::string_view text) {
    return text.empty() || HydraParser(text).parse_all();
}

std::string format_hydra_value(std::string_view text) {
    // Without quotes, Hydra drops the spaces around a word and halves doubled backslashes.
    const bool is_word = !text.empty() && !is_any(text[0], "'\"[{");
    const bool altered = trim(text) != text || (is_word && contains(text, "\\\\"));
    return is_hydra_value(text) && !altered ? std::string(text) : hydra_quoted(text);
}

std::string format_hydra_item(const Value& item) {
    if (item.is_list()) {
        Strings items;
        std::ranges::transform(item.items(), std::back_inserter(items), format_hydra_item);
        return "[" + join(items, ",") + "]";
    }
    // A backslash at the end of a word would escape the comma or bracket after it.
    const std::string& text = item.text();
    return text.empty() || text.ends_with('\\') ? hydra_quoted(text) : format_hydra_value(text);
}

} // namespace ztune
