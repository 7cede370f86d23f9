#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ztune {

/// The lines of a cleaned text that a carriage return or a move of the cursor began, so that a
/// terminal draws them over earlier ones.
struct RedrawnLines {
    /// Where they start, in order.
    std::span<const char* const> starts;

    [[nodiscard]] bool has(const char* line) const {
        return std::ranges::binary_search(starts, line);
    }
};

/// Turns a log's bytes, in pieces of any size, into the text that matching sees: no terminal
/// escapes, NULs or invalid UTF-8, and `\n` for every line end and move of the cursor.
class AnsiStripper {
public:
    /// The cleaned text of this piece, which may be `bytes` itself. It is valid until the next
    /// call on any cleaner.
    std::string_view strip(std::string_view bytes);
    /// Those of the last cleaned text, for as long as that is valid.
    [[nodiscard]] RedrawnLines redraws() const { return {*redraws_}; }

private:
    /// Like the cleaned text, the list is shared by all cleaners.
    static std::vector<const char*>& shared_redraws();

    enum class Mode : std::uint8_t { text, after_return, escape, csi, osc };

    /// False where the byte is not part of the escape, and so is text again.
    bool consume_escape_byte(char c);
    /// Copies the text that `bytes` starts with and that needs no change, except for its last few
    /// bytes and rare characters, and says how much that was.
    std::size_t copy_text(std::string_view bytes);
    /// Takes what `bytes` starts with, and says how much that was.
    std::size_t consume_special(std::string_view bytes);

    Mode mode_ = Mode::text;
    /// The start of a character that the last piece cut.
    std::string partial_character_;
    /// Where the next byte of cleaned text goes, during a call.
    char* out_ = nullptr;
    std::vector<const char*>* redraws_ = &shared_redraws();
    /// The last piece ended where a redrawn line starts.
    bool starts_with_redraw_ = false;
};

} // namespace ztune
