#include "util/yaml.hpp"

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"
#include "util/yaml_tidy.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <set>
#include <sstream>

namespace ztune {
namespace {

constexpr std::size_t max_yaml_size = std::size_t{8} << 20U;
constexpr std::size_t max_yaml_depth = 100;
constexpr std::size_t max_yaml_nodes = 200'000;
constexpr std::size_t max_expanded_size = 4 * max_yaml_size;
/// yaml-cpp lets the end of the file close a quote. This comment is appended as a last line, so
/// finding it inside a scalar reveals an unclosed quote.
constexpr std::string_view eof_sentinel = "#\uFDD0";

[[noreturn]] void fail_at_node(const Yaml& node, const std::string& message) {
    YAML::Mark mark;
    mark.line = node.line - 1;
    mark.column = node.column - 1;
    throw YAML::ParserException(mark, message);
}

Yaml make_node(const YAML::Mark& mark, Yaml::Kind kind) {
    Yaml node;
    node.kind = kind;
    node.line = mark.line + 1;
    node.column = mark.column + 1;
    return node;
}

/// Pairs up a map's keys and values, which were collected in `items`, and applies `<<`.
void finish_map(Yaml& map, const OnRepeatedKey& on_repeated_key) {
    std::set<std::string> keys;
    std::vector<Yaml> merged;
    for (std::size_t i = 0; i + 1 < map.items.size(); i += 2) {
        Yaml& key = map.items[i];
        Yaml& value = map.items[i + 1];
        if (key.is_list() || key.is_map()) {
            fail_at_node(key, "a key must be a single word or a quoted text");
        }
        if (key.text == "<<" && !key.quoted) {
            const std::vector<Yaml> maps = value.is_list() ? value.items : std::vector{value};
            merged.insert(merged.end(), maps.begin(), maps.end());
        } else if (keys.insert(key.text).second) {
            map.entries.push_back({std::move(key), std::move(value)});
        } else {
            on_repeated_key(key,
                            fmt::format("the key '{}' is repeated; keep one", excerpt(key.text)));
        }
    }
    map.items.clear();
    for (Yaml& other : merged) {
        if (!other.is_map()) {
            fail_at_node(other, "<< takes a map or a list of maps");
        }
        for (Yaml::Entry& entry : other.entries) {
            if (keys.insert(entry.key.text).second) {
                entry.key.merged = true;
                map.entries.push_back(std::move(entry));
            }
        }
    }
}

Yaml make_tagged_node(const YAML::Mark& mark, Yaml::Kind kind, const std::string& tag) {
    Yaml node = make_node(mark, kind);
    if (!one_of(tag, {"", "?", "!"}) && !tag.starts_with("tag:yaml.org,2002:")) {
        fail_at_node(node, "ztune knows no YAML tags, such as !include; if this is text, quote it");
    }
    return node;
}

/// Trims spaces, including no-break spaces that were meant as ordinary ones.
std::string_view trim_plain_scalar(const Yaml& node, std::string_view text) {
    while (text.starts_with(no_break_space) || text.starts_with(' ')) {
        text.remove_prefix(text[0] == ' ' ? 1 : no_break_space.size());
    }
    while (text.ends_with(no_break_space) || text.ends_with(' ')) {
        text.remove_suffix(text.back() == ' ' ? 1 : no_break_space.size());
    }
    if (contains(text, "\u00A0#") || contains(text, ":\u00A0")) {
        fail_at_node(node, "this value has no clear end");
    }
    return text;
}

/// Limits the size of a `[...]` or `{...}`, because yaml-cpp reads all of it into memory before it
/// reports any of its contents.
void check_flow_size(std::string_view text, std::string_view file) {
    std::size_t depth = 0;
    std::size_t marks = 0;
    bool quoted = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        quoted = c != '\n' && quoted != (c == '"');
        if (quoted) {
            i += c == '\\' ? 1U : 0U;
            continue;
        }
        depth += is_any(c, "[{") ? 1U : 0U;
        depth -= is_any(c, "]}") && depth > 0 ? 1U : 0U;
        if (depth > 0 && is_any(c, "[{,") && ++marks > max_yaml_nodes) {
            fail("{}:{}:1: more than {} values", file,
                 1 + std::ranges::count(text.substr(0, i), '\n'), max_yaml_nodes);
        }
    }
}

class YamlBuilder : public YAML::EventHandler {
public:
    YamlBuilder(std::vector<Yaml>& documents, OnRepeatedKey on_repeated_key)
        : documents_(&documents), on_repeated_key_(std::move(on_repeated_key)) {}

    void OnDocumentStart(const YAML::Mark& mark) override {
        // At a stray comma, yaml-cpp reports empty documents in an endless loop.
        if (mark.pos == last_document_) {
            fail_at_node(make_node(mark, Yaml::Kind::null), "unexpected character");
        }
        last_document_ = mark.pos;
        anchors_.clear();
    }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        add(counted(make_node(mark, Yaml::Kind::null)), anchor);
    }
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end()) {
            fail_at_node(make_node(mark, Yaml::Kind::null),
                         "an alias cannot be inside its own anchor");
        }
        add(counted(found->second), YAML::NullAnchor);
    }
    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& text) override {
        Yaml node = make_tagged_node(mark, Yaml::Kind::scalar, tag);
        node.quoted = tag == "!" || tag == "tag:yaml.org,2002:str";
        node.text = node.quoted ? text : trim_plain_scalar(node, text);
        if (contains(text, eof_sentinel)) {
            fail_at_node(node, "this quote is never closed");
        }
        add(counted(node), anchor);
    }
    void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        open_.emplace_back(counted(make_tagged_node(mark, Yaml::Kind::list, tag)), anchor);
    }
    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        open_.emplace_back(counted(make_tagged_node(mark, Yaml::Kind::map, tag)), anchor);
    }
    void OnSequenceEnd() override { close(); }
    void OnMapEnd() override { close(); }

private:
    void count(const Yaml& node, std::size_t depth) {
        text_size_ += node.text.size();
        if (depth > max_yaml_depth) {
            fail_at_node(node, fmt::format("nested more than {} deep", max_yaml_depth));
        }
        if (++node_count_ > max_yaml_nodes || text_size_ > max_expanded_size) {
            fail_at_node(node,
                         fmt::format("more than {} values or {} MiB once aliases are expanded",
                                     max_yaml_nodes, max_expanded_size >> 20U));
        }
        for (const Yaml& item : node.items) {
            count(item, depth + 1);
        }
        for (const auto& [key, value] : node.entries) {
            count(key, depth + 1);
            count(value, depth + 1);
        }
    }
    Yaml counted(const Yaml& node) {
        count(node, open_.size());
        return node;
    }
    void close() {
        auto [node, anchor] = std::move(open_.back());
        open_.pop_back();
        if (node.is_map()) {
            finish_map(node, on_repeated_key_);
        }
        add(std::move(node), anchor);
    }
    void add(Yaml node, YAML::anchor_t anchor) {
        if (anchor != YAML::NullAnchor) {
            anchors_[anchor] = counted(node);
        }
        if (!open_.empty()) {
            open_.back().first.items.push_back(std::move(node));
        } else if (!node.is_null()) {
            documents_->push_back(std::move(node));
        }
    }

    std::vector<Yaml>* documents_;
    OnRepeatedKey on_repeated_key_;
    std::vector<std::pair<Yaml, YAML::anchor_t>> open_;
    std::map<YAML::anchor_t, Yaml> anchors_;
    std::size_t node_count_ = 0;
    std::size_t text_size_ = 0;
    int last_document_ = -1;
};

std::string_view nth_line(std::string_view text, int index) {
    for (; index > 0 && contains(text, "\n"); --index) {
        text.remove_prefix(text.find('\n') + 1);
    }
    return text.substr(0, text.find('\n'));
}

/// Returns advice for the most common mistakes, to append to yaml-cpp's message.
std::string_view yaml_error_hint(const YAML::Exception& error, std::string_view text) {
    const std::string_view line = nth_line(text, error.mark.line);
    if (contains(error.msg, "escape") || contains(error.msg, "hex")) {
        return "; in \"double quotes\" a backslash starts an escape, so write a regex in 'single "
               "quotes'";
    }
    if (contains(error.msg, "flow") && contains(line, "${{")) {
        return "; inside {...} or [...] a template needs quotes: '${{ name }}'";
    }
    if (line.starts_with("```")) {
        return "; remove the Markdown fence";
    }
    if (contains(text, ":\u00A0") || contains(line, "\u00A0")) {
        return "; there is a no-break space where YAML needs an ordinary space";
    }
    if (contains(error.msg, "a key must") && contains(line, "{{")) {
        return "; a template is written ${{ name }}";
    }
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
        return "; YAML is indented with spaces, never tabs";
    }
    if (contains(error.msg, "illegal map value")) {
        return "; check the indentation, and put quotes around a value that contains ': '";
    }
    return "";
}

/// JSON escapes a character beyond U+FFFF as a surrogate pair, which yaml-cpp rejects, so the JSON
/// parser decodes such strings first. Spaces after the string keep all later positions as they
/// were, because isolation edits config files by those positions.
std::string decode_json_escapes(std::string_view text) {
    std::string result(text);
    if (!contains_any_phrase(text, {"\\ud"}) || !is_any(trim(text).front(), "{[") ||
        valid_utf8(text) != text) {
        return result;
    }
    // YAML's single quotes are matched too, so that double quotes inside them are skipped.
    Regex quoted(R"("(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+')");
    for (Span span; quoted.search(text, span.end);) {
        span = quoted.group(0).value_or(Span{});
        const std::string_view escaped = span.slice(text);
        if (!contains_any_phrase(escaped, {"\\ud"})) {
            continue;
        }
        try {
            std::string decoded = Json::parse(escaped).dump();
            // A lone surrogate decodes to U+FFFD, and is left for yaml-cpp to report.
            if (decoded.size() <= escaped.size() && !contains(decoded, "\uFFFD")) {
                decoded.resize(escaped.size(), ' ');
                result.replace(span.begin, escaped.size(), decoded);
            }
        } catch (const Error&) {
            continue; // The string is YAML but not JSON.
        }
    }
    return result;
}

} // namespace

const Yaml& Yaml::operator[](std::string_view key) const {
    static const Yaml null;
    const auto found =
        std::ranges::find_if(entries, [&](const Entry& entry) { return entry.key.text == key; });
    return found == entries.end() ? null : found->value;
}

std::string read_yaml_text(const std::filesystem::path& path) {
    return decode_text_file(read_file(path, max_yaml_size));
}

std::vector<Yaml> parse_yaml(std::string_view text, std::string_view file,
                             const OnRepeatedKey& on_repeated_key) {
    if (text.find('\0') != std::string_view::npos) {
        fail("{}:1:1: this is not a text file", file);
    }
    check_flow_size(text, file);
    std::string tidied = tidy_yaml(decode_json_escapes(text));
    const auto last_line = std::ranges::count(tidied, '\n');
    std::istringstream stream(tidied.ends_with('\n') ? tidied.append(eof_sentinel) + "\n" : tidied);
    std::vector<Yaml> documents;
    try {
        YAML::Parser parser(stream);
        YamlBuilder builder(documents, on_repeated_key ? on_repeated_key : fail_at_node);
        while (parser.HandleNextDocument(builder)) {
        }
    } catch (const YAML::Exception& error) {
        fail("{}:{}:{}: {}{}", file, std::clamp<std::ptrdiff_t>(error.mark.line, 0, last_line) + 1,
             std::max(error.mark.column, 0) + 1, error.msg, yaml_error_hint(error, text));
    }
    return documents;
}

} // namespace ztune
