#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ztune {

/// The lines that a terminal would draw over earlier ones, as a progress bar does. Such a line
/// starts after a carriage return or a cursor movement.
struct RedrawnLines {
    /// Pointers into the stripped text, in ascending order.
    std::span<const char* const> starts;

    [[nodiscard]] bool has(const char* line) const {
        return std::ranges::binary_search(starts, line);
    }
};

/// Turns a log's bytes, in chunks of any size, into the text that patterns are matched against. It
/// removes terminal escapes, NULs and invalid UTF-8. Line ends and cursor movements become `\n`.
class AnsiStripper {
public:
    /// Returns the stripped text, which may be `bytes` itself. All strippers share one buffer, so
    /// the result is only valid until the next call on any of them.
    std::string_view strip(std::string_view bytes);
    /// Returns the redrawn lines of the last result of `strip`, which must still be valid.
    [[nodiscard]] RedrawnLines redraws() const { return {*redraws_}; }

private:
    static std::vector<const char*>& shared_redraws();

    enum class Mode : std::uint8_t { text, after_return, escape, csi, osc };

    /// Returns false if the byte is not part of the escape sequence, and must be read as text.
    bool consume_escape_byte(char c);
    /// Copies the leading text that needs no change, and returns its length. The last few bytes and
    /// rare characters are left to `consume_special`.
    std::size_t copy_text(std::string_view bytes);
    /// Handles the first character or escape, and returns the number of bytes consumed.
    std::size_t consume_special(std::string_view bytes);

    Mode mode_ = Mode::text;
    /// The first bytes of a character that was split between two chunks.
    std::string partial_character_;
    /// The write position during a call of `strip`.
    char* out_ = nullptr;
    std::vector<const char*>* redraws_ = &shared_redraws();
    /// The last chunk ended exactly where a redrawn line starts.
    bool starts_with_redraw_ = false;
};

} // namespace ztune
