#include "spec/pattern.hpp"

#include "util/error.hpp"

namespace ztune {
namespace {

constexpr std::string_view any_number =
    R"((?<![0-9][eE])(?<![0-9][eE][-+])[-+]?(?:(?<![0-9])(?<![0-9]\.)(?:)"
    R"([1-9][0-9]{0,2}(?:,[0-9]{3})+(?!,?[0-9])(?:\.[0-9]*)?)" // 1,234.5
    R"(|[0-9]+,[0-9]++(?![.,][0-9]))"                          // 0,93
    R"(|[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
    R"()(?:[eE][-+]?[0-9]+)?(?![0-9]))"
    R"(|(?<![A-Za-z])(?i:nan|infinity|inf)(?![A-Za-z])))";

} // namespace

Pattern compile_pattern(const std::string& text) {
    std::string expanded;
    bool first = true;
    for (std::size_t at = 0; at < text.size();) {
        if (std::string_view(text).substr(at).starts_with(number_placeholder)) {
            expanded += fmt::format("({}{})", first ? "?<ztune_number>" : "", any_number);
            first = false;
            at += number_placeholder.size();
        } else {
            const std::size_t length = text[at] == '\\' ? 2 : 1;
            expanded += text.substr(at, length);
            at += length;
        }
    }
    Pattern pattern{Regex(expanded)};
    if (pattern.regex.group_count() == 0) {
        fail("it has no group for the number; put {} where the number stands", number_placeholder);
    }
    if (const auto named = pattern.regex.group_named("value")) {
        pattern.group = *named;
    } else {
        pattern.ignores_placeholder = pattern.regex.group_named("ztune_number").value_or(1) != 1;
    }
    return pattern;
}

} // namespace ztune
