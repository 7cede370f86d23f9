#pragma once

#include "core/template.hpp"
#include "util/error.hpp"
#include "util/yaml.hpp"

#include <functional>
#include <limits>

namespace ztune {

/// Gathers a file's mistakes, so that they can all be told at once.
class Diagnostics {
public:
    explicit Diagnostics(std::string file) : file_(std::move(file)) {}

    [[nodiscard]] std::string location(const Yaml& node) const;
    void add(const Yaml& node, const std::string& message);
    void warn(const Yaml& node, const std::string& message);
    /// Runs `step`. An `Error` from it becomes a mistake in `what`, at `node`.
    bool catch_errors(const Yaml& node, const std::string& what, const std::function<void()>& step);

    [[nodiscard]] std::size_t error_count() const { return errors_.size(); }
    /// Whether one of the first mistakes has this in its message.
    [[nodiscard]] bool any_mentions(std::string_view part) const;
    [[nodiscard]] const Strings& warnings() const { return warnings_; }
    /// Throws `Error` with the mistakes in the file's order, if there are any.
    void throw_if_any();

private:
    std::string file_;
    std::vector<std::pair<std::pair<int, int>, std::string>> errors_;
    Strings warnings_;
};

// Each of these throws `Error` for a node that is something else. Numbers may be quoted.

std::string to_text(const Yaml& node);
Value to_value(const Yaml& node);
/// An integer wherever it is whole, as `1e10` is.
Value to_number(const Yaml& node);
std::int64_t to_integer(const Yaml& node, std::int64_t minimum,
                        std::int64_t maximum = std::numeric_limits<std::int64_t>::max());
bool to_boolean(const Yaml& node);
/// The index of the node's word among `words`, in any letter case.
std::size_t to_keyword_index(const Yaml& node, const Strings& words);
/// A list's items, a single value as a list of one, or nothing for null.
std::vector<Yaml> to_list(const Yaml& node);

/// A map with a fixed set of keys, in any letter case. Other keys are mistakes.
class SpecSection {
public:
    using Reader = std::function<void(const Yaml&)>;

    /// `path` names the section in messages. Null counts as an empty map.
    SpecSection(const Yaml& node, std::string path, const Strings& keys, Diagnostics& diagnostics);

    /// The value of a key that is there and not null.
    [[nodiscard]] const Yaml* find(std::string_view key) const;
    /// Whether the key is there, even as null.
    [[nodiscard]] bool has_key(std::string_view key) const { return entry(key) != nullptr; }
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::string path(std::string_view key) const;

    /// Gives the key's value, if there is one, to `reader`, which may throw `Error`.
    void read(std::string_view key, const Reader& reader) const;
    void require(std::string_view key, std::string_view advice, const Reader& reader) const;
    /// Reads each entry of the map under `key`, whose own keys are the user's.
    void for_each_entry(std::string_view key,
                        const std::function<void(const Yaml::Entry&)>& reader) const;
    /// A mistake at the key, or at the section where the key is missing.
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
