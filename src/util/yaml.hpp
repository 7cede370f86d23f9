#pragma once

#include "util/json.hpp"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ztune {

/// A YAML node with its position in the file. Aliases and `<<` are already resolved.
struct Yaml {
    enum class Kind : std::uint8_t { null, scalar, list, map };
    struct Entry;

    Kind kind = Kind::null;
    std::string text;
    /// Whether the scalar is always a string, because it is quoted, a block, or tagged `!!str`.
    bool quoted = false;
    /// Whether this key came from `<<`. Merged keys follow the keys written in the map.
    bool merged = false;
    int line = 1;
    int column = 1;
    std::vector<Yaml> items;
    std::vector<Entry> entries;

    [[nodiscard]] bool is_null() const { return kind == Kind::null; }
    [[nodiscard]] bool is_scalar() const { return kind == Kind::scalar; }
    [[nodiscard]] bool is_list() const { return kind == Kind::list; }
    [[nodiscard]] bool is_map() const { return kind == Kind::map; }
    /// Returns a null node if the key is missing.
    const Yaml& operator[](std::string_view key) const;
};

struct Yaml::Entry {
    Yaml key;
    Yaml value;
};

/// Reads a YAML or JSON file of at most 8 MiB, and returns UTF-8 with `\n` line endings.
std::string read_yaml_text(const std::filesystem::path& path);

using OnRepeatedKey = std::function<void(const Yaml& key, const std::string& message)>;

/// Returns the non-empty documents. Throws `Error` with a message that starts with
/// `file:line:column`. A repeated key is an error too, unless `on_repeated_key` is given.
std::vector<Yaml> parse_yaml(std::string_view text, std::string_view file,
                             const OnRepeatedKey& on_repeated_key = {});

/// Formats a value as block-style YAML, as kubectl does. YAML 1.1 and 1.2 read the same values from
/// the result, and it contains no control characters.
std::string to_yaml(const Json& json);

} // namespace ztune
