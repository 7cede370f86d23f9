#include "metrics/lines.hpp"

#include "util/strings.hpp"
#include "util/unicode.hpp"

namespace ztune {

std::size_t character_start(std::string_view text, std::size_t at) {
    while (at < text.size() && is_utf8_continuation(text[at])) {
        ++at;
    }
    return at;
}

std::size_t next_line(std::string_view text, std::size_t at) {
    return std::min(line_end(text, at) + 1, text.size());
}

std::string line_excerpt(std::string_view text, std::size_t at) {
    constexpr std::size_t before = 80;
    const std::size_t from = character_start(text, at - std::min(at, before));
    const std::size_t begin = from + (text.substr(from, at - from).rfind('\n') + 1);
    const std::string_view rest = text.substr(begin, 3 * before);
    return excerpt(trim(rest.substr(0, rest.find('\n'))));
}

void shrink_buffer(std::string& text) {
    constexpr std::size_t spare = 512;
    if (text.capacity() > (2 * text.size()) + spare) {
        text.shrink_to_fit();
    }
}

} // namespace ztune
