#include "patch/isolation/config_settings.hpp"

#include "util/error.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

namespace ztune::isolation {
namespace {

std::string child_key(const std::string& parent, std::string_view key) {
    return parent.empty() ? std::string(key) : fmt::format("{}.{}", parent, key);
}

class YamlFlattener {
public:
    explicit YamlFlattener(const std::string& text) : text_(&text) {
        for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos;) {
            line_starts_.push_back(++at);
        }
    }

    void read(const Yaml& node, const std::string& key) {
        if (node.is_scalar()) {
            settings_.push_back({key, node.text, offset_of(node)});
        }
        for (const Yaml& item : node.items) {
            read(item, key);
        }
        for (const auto& [name, value] : node.entries) {
            read(value, child_key(key, name.text));
        }
    }

    [[nodiscard]] std::vector<ConfigSetting> settings() && { return std::move(settings_); }

private:
    /// Returns the offset of a scalar's text, which follows any anchor, tag or block header.
    [[nodiscard]] std::optional<std::size_t> offset_of(const Yaml& node) const {
        const auto line = static_cast<std::size_t>(node.line - 1);
        if (line >= line_starts_.size()) {
            return std::nullopt;
        }
        const std::string& text = *text_;
        std::size_t at = line_starts_[line] + static_cast<std::size_t>(node.column - 1);
        while (at < text.size() && is_any(text[at], "&!|>")) {
            at = text.find_first_not_of(" \t\r\n", text.find_first_of(" \t\r\n", at));
        }
        at += at < text.size() && is_any(text[at], "'\"") ? 1U : 0U;
        const bool found = at < text.size() && text.compare(at, node.text.size(), node.text) == 0;
        return found ? std::optional(at) : std::nullopt;
    }

    const std::string* text_;
    std::vector<std::size_t> line_starts_{0};
    std::vector<ConfigSetting> settings_;
};

std::vector<ConfigSetting> parse_setting_lines(const std::string& text) {
    // Group 1 is a section, group 2 a key, and group 3 its value.
    static Regex entry(
        R"re(^[ \t]*+\[++([\w. -]++)\]|^[ \t]*+#.*|)re"
        R"re((?:^[ \t]*+(?:export +)?|(?<=[{,(])[ \t]*+)["']?(?|(--[\w.-]++)[=\s]++|)re"
        R"re(([\w.-]++)["']?[ \t]*+[=:][ \t]*+))re"
        R"re((?|"([^"\n\\]*+)"|'([^'\n\\]*+)'|([^\s"'#,;(){}\[\]]++)(?![(\[])))re");
    std::vector<ConfigSetting> settings;
    std::string section;
    for (std::size_t at = 0; entry.search(text, at);) {
        at = std::max(entry.group(0).value_or(Span{}).end, at + 1);
        if (const auto name = entry.group(1)) {
            section = name->slice(text);
        } else if (const auto value = entry.group(3)) {
            settings.push_back({child_key(section, entry.group(2).value_or(Span{}).slice(text)),
                                std::string(value->slice(text)), value->begin});
        }
    }
    return settings;
}

} // namespace

std::vector<ConfigSetting> parse_config_settings(std::string_view file_name,
                                                 const std::string& text) {
    if (valid_utf8(text) != text) {
        return parse_setting_lines(valid_utf8(text));
    }
    if (!matches(R"((?i)\.(ya?ml|json)$)", file_name)) {
        return parse_setting_lines(text);
    }
    try {
        YamlFlattener reader(text);
        for (const Yaml& document : parse_yaml(text, file_name, [](auto&&...) {})) {
            reader.read(document, "");
        }
        return std::move(reader).settings();
    } catch (const Error&) {
        return parse_setting_lines(text); // The job's own parser may accept more, such as comments.
    }
}

} // namespace ztune::isolation
