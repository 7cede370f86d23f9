#include "spec/section.hpp"

#include "util/numbers.hpp"
#include "util/unicode.hpp"

#include <set>
#include <span>

namespace ztune {
namespace {

constexpr std::size_t max_reported_errors = 100;

std::string describe_node(const Yaml& node) {
    if (node.is_scalar()) {
        return "'" + excerpt(node.text, 60) + "'";
    }
    if (node.is_null()) {
        return "nothing";
    }
    return node.is_list() ? "a list" : "a map";
}

} // namespace

std::string Diagnostics::location(const Yaml& node) const {
    return fmt::format("{}:{}:{}", file_, node.line, node.column);
}

void Diagnostics::add(const Yaml& node, const std::string& message) {
    errors_.push_back({{node.line, node.column}, location(node) + ": " + printable(message)});
}

void Diagnostics::catch_errors(const Yaml& node, const std::string& what,
                               const std::function<void()>& step) {
    try {
        step();
    } catch (const Error& error) {
        add(node, what + ": " + error.what());
    }
}

bool Diagnostics::any_mentions(std::string_view part) const {
    return std::ranges::any_of(
        std::span(errors_).first(std::min(errors_.size(), max_reported_errors)),
        [&](const auto& error) { return contains(error.second.substr(file_.size()), part); });
}

void Diagnostics::throw_if_any() {
    std::ranges::sort(errors_);
    Strings lines;
    for (const auto& [position, line] : errors_) {
        if (lines.size() == max_reported_errors) {
            lines.push_back(fmt::format("  and {} more", errors_.size() - max_reported_errors));
            break;
        }
        lines.push_back(line);
    }
    if (!lines.empty()) {
        throw Error(join(lines, "\n"));
    }
}

std::string to_text(const Yaml& node) {
    if (!node.is_scalar()) {
        fail("expected a single value, found {}", describe_node(node));
    }
    if (node.text.find('\0') != std::string::npos || valid_utf8(node.text) != node.text) {
        fail("{} is not plain UTF-8 text; save the file as UTF-8", describe_node(node));
    }
    return node.text;
}

Value to_value(const Yaml& node) {
    if (node.is_null()) {
        return {};
    }
    return node.quoted ? Value::from_text(to_text(node)) : Value::parse_scalar(to_text(node));
}

Value to_number(const Yaml& node) {
    const Value value = Value::parse_scalar(trim(node.text));
    if (!value.is_number()) {
        fail("expected a number, found {}", describe_node(node));
    }
    const auto whole = value.is_integer() ? value.integer() : exact_integer(value.number());
    return whole ? Value::from_integer(*whole) : value;
}

std::int64_t to_integer(const Yaml& node, std::int64_t minimum, std::int64_t maximum) {
    const Value value = to_number(node);
    if (!value.is_integer()) {
        fail("expected a whole number, found {}", describe_node(node));
    }
    if (value.integer() < minimum) {
        fail("must be at least {}, found {}", minimum, node.text);
    }
    if (value.integer() > maximum) {
        fail("must be at most {}, found {}", maximum, node.text);
    }
    return value.integer();
}

bool to_boolean(const Yaml& node) {
    const std::string word = normalize_keyword(node.text);
    if (!one_of(word, {"true", "false"})) {
        fail("expected true or false, found {}", describe_node(node));
    }
    return word == "true";
}

std::size_t to_keyword_index(const Yaml& node, const Strings& words) {
    const auto found = std::ranges::find(words, normalize_keyword(to_text(node)));
    if (found == words.end()) {
        fail("{} is not known{}", describe_node(node), did_you_mean(node.text, words));
    }
    return static_cast<std::size_t>(found - words.begin());
}

std::vector<Yaml> to_list(const Yaml& node) {
    return node.is_list() || node.is_null() ? node.items : std::vector{node};
}

SpecSection::SpecSection(const Yaml& node, std::string path, const Strings& keys,
                         Diagnostics& diagnostics)
    : node_(&node), path_(std::move(path)), diagnostics_(&diagnostics) {
    const std::string name = path_.empty() ? "the spec" : path_;
    if (!node.is_map() && !node.is_null()) {
        diagnostics.add(node, fmt::format("{} must be a map with keys such as {}, found {}", name,
                                          keys.front(), describe_node(node)));
        misspelled_ = keys;
    }
    std::set<std::string> seen;
    for (const auto& [key, value] : node.entries) {
        if (!has(keys, lower(key.text))) {
            diagnostics.add(key, fmt::format("unknown key {} in {}{}", describe_node(key), name,
                                             did_you_mean(key.text, keys)));
            misspelled_.push_back(closest_match(key.text, keys).value_or(""));
        } else if (!seen.insert(lower(key.text)).second && !key.merged) {
            diagnostics.add(key, fmt::format("the key '{}' is repeated; keep one", key.text));
        }
    }
}

const Yaml::Entry* SpecSection::entry(std::string_view key) const {
    const auto found = std::ranges::find_if(
        node_->entries, [&](const Yaml::Entry& entry) { return lower(entry.key.text) == key; });
    return found == node_->entries.end() ? nullptr : &*found;
}

const Yaml* SpecSection::find(std::string_view key) const {
    const Yaml::Entry* const found = entry(key);
    return found == nullptr || found->value.is_null() ? nullptr : &found->value;
}

std::string SpecSection::path(std::string_view key) const {
    return (path_.empty() ? "" : path_ + ".") + std::string(key);
}

void SpecSection::read(std::string_view key, const Reader& reader) const {
    if (const Yaml* const value = find(key)) {
        diagnostics_->catch_errors(*value, path(key), [&] { reader(*value); });
    }
}

void SpecSection::require(std::string_view key, std::string_view advice,
                          const Reader& reader) const {
    if (find(key) == nullptr) {
        add_error(key, fmt::format("{} is missing: {}", path(key), advice));
    }
    read(key, reader);
}

void SpecSection::for_each_entry(std::string_view key,
                                 const std::function<void(const Yaml::Entry&)>& reader) const {
    read(key, [&](const Yaml& map) {
        if (!map.is_map()) {
            fail("expected a map of 'name: value' lines, found {}", describe_node(map));
        }
        for (const Yaml::Entry& item : map.entries) {
            diagnostics_->catch_errors(item.key, path(key) + "." + item.key.text,
                                       [&] { reader(item); });
        }
    });
}

void SpecSection::add_error(std::string_view key, const std::string& message) const {
    const Yaml::Entry* const found = entry(key);
    // A misspelled key has been reported already.
    if (found != nullptr || !has(misspelled_, key)) {
        diagnostics_->add(found != nullptr ? found->key : *node_, message);
    }
}

} // namespace ztune
