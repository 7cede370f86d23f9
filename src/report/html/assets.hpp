#pragma once

#include <string_view>

namespace ztune {

/// Text that `embed.cmake` builds into the program.
struct Asset {
    std::string_view text;
    /// The 32 bytes of its SHA-256.
    std::string_view digest;
};

Asset page_asset();
/// All of `styles/`, joined.
Asset style_asset();
/// All of `scripts/`, joined.
Asset script_asset();

} // namespace ztune
