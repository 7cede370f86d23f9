#pragma once

#include <string_view>

namespace ztune {

/// A text file that `embed.cmake` builds into the binary.
struct Asset {
    std::string_view text;
    /// The SHA-256 digest of the text, as 32 raw bytes.
    std::string_view digest;
};

Asset page_asset();
/// Returns the files in `styles/`, concatenated.
Asset style_asset();
/// Returns the files in `scripts/`, concatenated.
Asset script_asset();

} // namespace ztune
