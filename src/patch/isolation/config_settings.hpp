#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ztune::isolation {

/// A key of a config file that has a scalar value, or a list with that value in it.
struct ConfigSetting {
    /// With its parents, separated by dots.
    std::string key;
    std::string value;
    /// Where the value stands in the file, unless it is written there with escapes.
    std::optional<std::size_t> offset;
};

/// Reads YAML and JSON by their grammar. In a file of any other type it finds the lines of the form
/// `key = value`, `key: value` or `--key value`, and the `[sections]` that they are in.
std::vector<ConfigSetting> parse_config_settings(std::string_view file_name,
                                                 const std::string& text);

} // namespace ztune::isolation
