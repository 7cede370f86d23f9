#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ztune::isolation {

/// One scalar value in a config file. Each item of a list is a setting with the list's key.
struct ConfigSetting {
    /// The key and its parents, separated by dots.
    std::string key;
    std::string value;
    /// The value's offset in the file. Unset if the value is written with escapes.
    std::optional<std::size_t> offset;
};

/// Parses YAML and JSON files. In any other file, it finds lines of the form `key = value`, `key:
/// value` or `--key value`, and the `[sections]` that they are in.
std::vector<ConfigSetting> parse_config_settings(std::string_view file_name,
                                                 const std::string& text);

} // namespace ztune::isolation
