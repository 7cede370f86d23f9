#include "metrics/log_tail.hpp"

#include "metrics/lines.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// This is enough for an error and for the report on every rank that a launcher prints after it.
constexpr std::size_t tail_size = std::size_t{32} << 10U;

std::size_t last_line_start(std::string_view text) {
    const std::size_t last = text.find_last_not_of(" \t\n\r");
    return last == std::string_view::npos ? 0 : line_start(text, last);
}

} // namespace

void LogTail::feed(std::string_view text) {
    reports_.feed(text);
    if (text.size() >= tail_size) {
        text_ = text.substr(text.size() - tail_size);
        return;
    }
    if (text_.size() + text.size() > tail_size + (tail_size / 4)) {
        text_.erase(0, text_.size() + text.size() - tail_size);
    }
    text_.append(text);
}

std::string_view LogTail::kept_text() const {
    const std::size_t first = text_.size() - std::min(text_.size(), tail_size);
    return std::string_view(text_).substr(character_start(text_, first));
}

std::string LogTail::last_line() const {
    std::string_view text = kept_text();
    while (text.substr(last_line_start(text)).starts_with(crash_report::prefix)) {
        text = text.substr(0, last_line_start(text));
    }
    return excerpt(trim(valid_utf8(text.substr(last_line_start(text)))));
}

CrashEvidence LogTail::crash() const {
    return {reports_.failure(), reports_.retried(), find_last_crash_message(kept_text())};
}

bool LogTail::ends_out_of_memory() const {
    static Regex out_of_memory(
        R"((?i)(?:cuda|cuda error:|hip|resource_exhausted:) out of memory|)"
        R"(cuda_error_out_of_memory|cudaerrormemoryallocation|cublas_status_alloc_failed|)"
        R"(torch\.(?:cuda\.)?outofmemoryerror|oom when allocating tensor)");
    static Regex other_error(R"(^(?:Assertion|Attribute|FileNotFound|Import|Index|Key|)"
                             R"(ModuleNotFound|Name|Permission|Type|Value|ZeroDivision)Error\b)");
    const std::string_view text = kept_text();
    std::size_t after_last = 0;
    while (out_of_memory.search(text, after_last)) {
        after_last = next_line(text, out_of_memory.group(0).value_or(Span{}).begin);
    }
    return after_last > 0 && !other_error.search(text.substr(after_last));
}

} // namespace ztune
