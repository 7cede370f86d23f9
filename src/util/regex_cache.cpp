#include "util/regex_cache.hpp"

#include "util/regex.hpp"
#include "util/unicode.hpp"

#include <map>

namespace ztune {
namespace {

Regex& cached_regex(const std::string& pattern) {
    static std::map<std::string, Regex> cache;
    return cache.try_emplace(pattern, pattern).first->second;
}

} // namespace

std::string first_capture(const std::string& pattern, std::string_view text) {
    Regex& regex = cached_regex(pattern);
    const std::string valid = valid_utf8(text);
    return regex.search(valid) ? std::string(regex.group(1).value_or(Span{}).slice(valid)) : "";
}

bool matches(const std::string& pattern, std::string_view text) {
    return cached_regex(pattern).search(valid_utf8(text));
}

} // namespace ztune
