#pragma once

#include "util/json.hpp"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace ztune {

/// A YAML node that knows where it was written. Aliases and `<<` are already resolved.
struct Yaml {
    enum class Kind : std::uint8_t { null, scalar, list, map };
    struct Entry;

    Kind kind = Kind::null;
    std::string text;
    /// A scalar that is text whatever it spells: quoted, a block, or tagged `!!str`.
    bool quoted = false;
    /// A key that came from `<<`. These follow the map's own.
    bool merged = false;
    int line = 1;
    int column = 1;
    std::vector<Yaml> items;
    std::vector<Entry> entries;

    [[nodiscard]] bool is_null() const { return kind == Kind::null; }
    [[nodiscard]] bool is_scalar() const { return kind == Kind::scalar; }
    [[nodiscard]] bool is_list() const { return kind == Kind::list; }
    [[nodiscard]] bool is_map() const { return kind == Kind::map; }
    /// A null node where the key is missing.
    const Yaml& operator[](std::string_view key) const;
};

struct Yaml::Entry {
    Yaml key;
    Yaml value;
};

/// A YAML or JSON file of at most 8 MiB as UTF-8 with `\n` line ends.
std::string read_yaml_text(const std::filesystem::path& path);

using OnRepeatedKey = std::function<void(const Yaml& key, const std::string& message)>;

/// The documents that are not empty. Throws `Error` starting with `file:line:column`, for a
/// repeated key too unless there is someone to tell.
std::vector<Yaml> parse_yaml(std::string_view text, std::string_view file,
                             const OnRepeatedKey& on_repeated_key = {});

} // namespace ztune
