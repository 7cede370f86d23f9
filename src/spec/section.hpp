#pragma once

#include "core/template.hpp"
#include "util/error.hpp"
#include "util/yaml.hpp"

#include <functional>
#include <limits>

namespace ztune {

/// Collects the errors in a file, so that all of them can be reported at once.
class Diagnostics {
public:
    explicit Diagnostics(std::string file) : file_(std::move(file)) {}

    [[nodiscard]] std::string location(const Yaml& node) const;
    void add(const Yaml& node, const std::string& message);
    /// Runs `step`. An `Error` is recorded at `node`, with `what` as its prefix.
    void catch_errors(const Yaml& node, const std::string& what, const std::function<void()>& step);

    [[nodiscard]] std::size_t error_count() const { return errors_.size(); }
    /// Returns whether the message of one of the first 100 errors contains `part`.
    [[nodiscard]] bool any_mentions(std::string_view part) const;
    /// Throws `Error` with the errors in the order of the file, if there are any.
    void throw_if_any();

private:
    std::string file_;
    std::vector<std::pair<std::pair<int, int>, std::string>> errors_;
};

// These conversions throw `Error` if the node has the wrong type. Numbers may be quoted.

std::string to_text(const Yaml& node);
Value to_value(const Yaml& node);
/// Returns an integer if the number has no fractional part, even if it is written as `1e10`.
Value to_number(const Yaml& node);
std::int64_t to_integer(const Yaml& node, std::int64_t minimum,
                        std::int64_t maximum = std::numeric_limits<std::int64_t>::max());
bool to_boolean(const Yaml& node);
/// Returns the index of the node's text in `words`, ignoring letter case.
std::size_t to_keyword_index(const Yaml& node, const Strings& words);
/// Returns the items of a list. A single value gives one item, and null gives none.
std::vector<Yaml> to_list(const Yaml& node);

/// Reads a YAML map that has a fixed set of case-insensitive keys. Any other key is an error.
class SpecSection {
public:
    using Reader = std::function<void(const Yaml&)>;

    /// `path` names the section in messages. Null counts as an empty map.
    SpecSection(const Yaml& node, std::string path, const Strings& keys, Diagnostics& diagnostics);

    /// Returns the key's value, or nullptr if the key is missing or null.
    [[nodiscard]] const Yaml* find(std::string_view key) const;
    /// Returns whether the key is present, even if its value is null.
    [[nodiscard]] bool has_key(std::string_view key) const { return entry(key) != nullptr; }
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::string path(std::string_view key) const;

    /// Calls `reader` with the key's value, if it has one, and records any `Error` that it throws.
    void read(std::string_view key, const Reader& reader) const;
    void require(std::string_view key, std::string_view advice, const Reader& reader) const;
    /// Calls `reader` for each entry of the map under `key`. The user chooses that map's keys.
    void for_each_entry(std::string_view key,
                        const std::function<void(const Yaml::Entry&)>& reader) const;
    /// Records an error at the key, or at the section if the key is missing.
    void add_error(std::string_view key, const std::string& message) const;

    template <typename Enum>
    void read_enum(std::string_view key, const Strings& words, Enum& out) const {
        read(key,
             [&](const Yaml& node) { out = static_cast<Enum>(to_keyword_index(node, words)); });
    }
    void read_text(std::string_view key, std::string& out) const {
        read(key, [&](const Yaml& node) { out = to_text(node); });
    }

    [[nodiscard]] Diagnostics& diagnostics() const { return *diagnostics_; }

private:
    [[nodiscard]] const Yaml::Entry* entry(std::string_view key) const;

    const Yaml* node_;
    std::string path_;
    Diagnostics* diagnostics_;
    Strings misspelled_;
};

} // namespace ztune
