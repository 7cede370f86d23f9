#include "util/strings.hpp"

#include "util/unicode.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/binary.h>

#include <numeric>

namespace ztune {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    for (const char c : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 0; j < b.size(); ++j) {
            const std::size_t replaced = diagonal + (c == b[j] ? 0 : 1);
            diagonal = row[j + 1];
            row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
        }
    }
    return row.back();
}

std::string shift_case(std::string_view text, char from, char to) {
    std::string result(text);
    for (char& c : result) {
        if (c >= from && c <= from + ('z' - 'a')) {
            c = static_cast<char>(c - from + to);
        }
    }
    return result;
}

} // namespace

bool is_identifier(std::string_view text) {
    return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_name_char);
}

bool is_digits(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, is_digit);
}

bool contains_any_phrase(std::string_view text, std::initializer_list<std::string_view> phrases) {
    const std::string lowered = lower(text);
    return std::ranges::any_of(
        phrases, [&](std::string_view phrase) { return contains(lowered, lower(phrase)); });
}

bool in_word_list(std::string_view word, std::string_view list) {
    while (!list.empty()) {
        const std::size_t end = std::min(list.find(' '), list.size());
        if (list.substr(0, end) == word) {
            return true;
        }
        list.remove_prefix(std::min(end + 1, list.size()));
    }
    return false;
}

std::string lower(std::string_view text) {
    return shift_case(text, 'A', 'a');
}

std::string upper(std::string_view text) {
    return shift_case(text, 'a', 'A');
}

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.front())) {
        text.remove_prefix(1);
    }
    while (!text.empty() && is_space(text.back())) {
        text.remove_suffix(1);
    }
    return text;
}

Strings split(std::string_view text, std::string_view separators) {
    Strings parts;
    for (std::size_t at = 0; at < text.size();) {
        const std::size_t end = std::min(text.find_first_of(separators, at), text.size());
        if (end > at) {
            parts.emplace_back(text.substr(at, end - at));
        }
        at = end + 1;
    }
    return parts;
}

Strings split_identifier(std::string_view name) {
    std::string spaced;
    for (const char c : name) {
        const bool after_lower_case = !spaced.empty() && spaced.back() >= 'a';
        spaced += after_lower_case && c >= 'A' && c <= 'Z' ? " " : "";
        spaced += is_letter(c) || is_digit(c) ? c : ' ';
    }
    return split(lower(spaced), " ");
}

Strings split_name(std::string_view name) {
    const auto is_lower = [&](std::size_t at) {
        return at < name.size() && name[at] >= 'a' && name[at] <= 'z';
    };
    std::string spaced;
    for (std::size_t at = 0; at < name.size(); ++at) {
        // A capital letter starts a word only if it is between two lower-case letters.
        if (at > 0 && is_lower(at - 1) && is_letter(name[at]) && !is_lower(at) &&
            is_lower(at + 1)) {
            spaced += ' ';
        }
        spaced += is_letter(name[at]) || is_digit(name[at]) ? name[at] : ' ';
    }
    return split(lower(spaced), " ");
}

bool any_in_word_list(const Strings& words, std::string_view list) {
    return std::ranges::any_of(words,
                               [&](const std::string& word) { return in_word_list(word, list); });
}

std::string join(const Strings& parts, std::string_view separator) {
    return fmt::format("{}", fmt::join(parts, separator));
}

std::string join_with_or(const Strings& words) {
    return words.size() < 2 ? join(words, "")
                            : join({words.begin(), words.end() - 1}, ", ") + " or " + words.back();
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::optional<std::string> closest_match(std::string_view word, const Strings& candidates) {
    constexpr std::size_t longest_compared = 200;
    const std::string wanted = lower(word.substr(0, longest_compared));
    std::optional<std::string> best;
    std::size_t limit = wanted.size() <= 3 ? 2 : 3 + (wanted.size() / 8);
    for (const std::string& candidate : candidates) {
        const std::size_t distance = edit_distance(wanted, lower(candidate));
        if (distance < limit) {
            limit = distance;
            best = candidate;
        }
    }
    return best;
}

std::string did_you_mean(std::string_view word, const Strings& candidates) {
    if (const auto close = closest_match(word, candidates)) {
        return "; did you mean '" + *close + "'?";
    }
    return candidates.empty() ? "" : "; use one of: " + join(candidates, ", ");
}

std::uint64_t stable_hash(std::string_view bytes) {
    std::uint64_t hash = 0xCBF29CE484222325U;
    for (const char c : bytes) {
        hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3U;
    }
    return hash;
}

// Base64 comes from yaml-cpp because loading libcrypto would slow down every local trial.
std::string encode_base64(std::string_view bytes) {
    return YAML::EncodeBase64(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::optional<std::string> decode_base64(std::string_view text) {
    // yaml-cpp needs exact padding, and its release 0.7 reads out of bounds on non-ASCII bytes.
    std::string padded = join(split(ascii_only(text), " \t\r\n"), "");
    padded.erase(padded.find_last_not_of('=') + 1);
    if (padded.size() % 4 == 1) {
        return std::nullopt;
    }
    padded.append((4 - (padded.size() % 4)) % 4, '=');
    const std::vector<unsigned char> bytes = YAML::DecodeBase64(padded);
    if (bytes.empty() && !trim(text).empty()) {
        return std::nullopt;
    }
    return std::string(bytes.begin(), bytes.end());
}

std::string url_escape(std::string_view text) {
    std::string escaped;
    for (const char c : text) {
        if (is_name_char(c) || c == '-' || c == '.') {
            escaped += c;
        } else {
            escaped += fmt::format("%{:02X}", static_cast<unsigned char>(c));
        }
    }
    return escaped;
}

} // namespace ztune
