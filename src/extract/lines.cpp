#include "extract/lines.hpp"

#include "util/strings.hpp"
#include "util/unicode.hpp"

namespace ztune {

std::size_t character_start(std::string_view text, std::size_t at) {
    while (at < text.size() && is_continuation(text[at])) {
        ++at;
    }
    return at;
}

std::size_t line_start(std::string_view text, std::size_t at) {
    return text.substr(0, at).rfind('\n') + 1;
}

std::size_t next_line(std::string_view text, std::size_t at) {
    const std::size_t end = text.find('\n', at);
    return end == std::string_view::npos ? text.size() : end + 1;
}

std::string line_around(std::string_view text, std::size_t at) {
    constexpr std::size_t before = 80;
    const std::size_t from = character_start(text, at - std::min(at, before));
    const std::size_t begin = from + (text.substr(from, at - from).rfind('\n') + 1);
    const std::string_view rest = text.substr(begin, 3 * before);
    return excerpt(trim(rest.substr(0, rest.find('\n'))));
}

} // namespace ztune
