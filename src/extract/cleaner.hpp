#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ztune {

/// Turns a log's bytes, in pieces of any size, into the text that matching sees: no terminal
/// escapes, NULs or invalid UTF-8, and `\n` for every line end and move of the cursor.
class Cleaner {
public:
    /// The cleaned text of this piece, which may be `bytes` itself. It is valid until the next
    /// call on any cleaner.
    std::string_view clean(std::string_view bytes);

private:
    enum class Mode : std::uint8_t { text, after_return, escape, sequence, title };

    /// False where the byte is not part of the escape, and so is text again.
    bool skips(char c);
    /// Copies the text that `bytes` starts with and that needs no change, except for its last few
    /// bytes and rare characters, and says how much that was.
    std::size_t copy_text(std::string_view bytes);
    /// Takes what `bytes` starts with, and says how much that was.
    std::size_t take(std::string_view bytes);

    Mode mode_ = Mode::text;
    /// The start of a character that the last piece cut.
    std::string cut_;
    /// Where the next byte of cleaned text goes, during a call.
    char* out_ = nullptr;
};

} // namespace ztune
