#include "patch/config/render.hpp"

#include "patch/config/template.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

constexpr std::size_t max_config_bytes = std::size_t{1} << 20U;

bool is_binary_char(char c) {
    return static_cast<unsigned char>(c) < ' ' && !is_any(c, "\t\n\f\x1B");
}

/// Fills a file of unknown format. A null is allowed only where its template is a separate word.
void fill_plain(config::ConfigTemplate& file) {
    const std::string& text = file.text();
    const auto separates = [&](std::size_t at) {
        return at >= text.size() || is_any(text[at], " \t\r\n=:,;()[]{}");
    };
    for (std::size_t at = 0; (at = text.find(config::placeholder, at)) != std::string::npos; ++at) {
        const Span span{at, at + 1};
        const bool is_word = (at == 0 || separates(at - 1)) && separates(at + 1);
        file.replace(span, is_word ? file.sole_value(span)->text() : file.substitute(span));
    }
}

} // namespace

std::string read_config_template(const std::filesystem::path& path) {
    // A UTF-16 file with CRLF line ends is up to four times as large as its decoded text.
    std::error_code unknown;
    const bool too_large = fs::file_size(path, unknown) > 4 * max_config_bytes && !unknown;
    std::string text = too_large ? "" : decode_text_file(read_file(path, 4 * max_config_bytes));
    if (too_large || text.size() > max_config_bytes) {
        fail("{} is larger than the limit of 1 MiB", path.string());
    }
    if (std::ranges::any_of(text, is_binary_char) || valid_utf8(text) != text) {
        fail("{} is not a text file; save it as UTF-8", path.string());
    }
    return text;
}

Strings config_template_names(const std::string& text) {
    Strings names;
    for (const config::TemplateMatch& match : config::find_templates(text)) {
        std::ranges::copy(match.content.names(), std::back_inserter(names));
    }
    return names;
}

std::string render_config(const std::string& file_name, const std::string& text,
                          const Scope& scope) {
    const std::string name = lower(file_name);
    std::string result;
    try {
        config::ConfigTemplate file(text, scope);
        if (name.ends_with(".json")) {
            config::fill_json(file);
        } else if (name.ends_with(".yaml") || name.ends_with(".yml")) {
            config::fill_yaml(file);
        } else if (name.ends_with(".toml")) {
            config::fill_toml(file);
        } else {
            fill_plain(file);
        }
        result = file.result();
    } catch (const Error& error) {
        fail("{}:{}", file_name, error.what());
    }
    if (result.size() > max_config_bytes) {
        fail("{} is larger than the limit of 1 MiB once its templates are filled", file_name);
    }
    return result;
}

} // namespace ztune
