#include "metrics/log_tail.hpp"

#include "metrics/lines.hpp"
#include "metrics/literal_finder.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// Room for what a launcher prints about every rank after the error itself.
constexpr std::size_t tail_size = std::size_t{32} << 10U;
constexpr std::size_t max_oom_prefix = 64;
constexpr std::size_t no_match = std::string::npos;

/// Where the last mention of running out of memory starts.
std::size_t find_last_oom(std::string_view text) {
    // Each mention has one of these.
    static const LiteralFinder signs({"of memory", "ofmemory", "_of_memory", "alloc"});
    std::size_t last = no_match;
    for (std::size_t at = signs.find(text, 0); at < text.size();) {
        const std::size_t begin = at - std::min(at, max_oom_prefix);
        const std::size_t end = line_end(text, at);
        const std::string lowered = lower(Span{begin, end}.slice(text));
        for (const std::string_view words :
             {"cuda out of memory", "cuda error: out of memory", "hip out of memory",
              "cuda_error_out_of_memory", "cudaerrormemoryallocation", "cublas_status_alloc_failed",
              "torch.cuda.outofmemoryerror", "torch.outofmemoryerror", "oom when allocating tensor",
              "resource_exhausted: out of memory"}) {
            if (contains(lowered, words)) {
                last = std::max(last == no_match ? 0 : last, begin + lowered.rfind(words));
            }
        }
        at = signs.find(text, end);
    }
    return last;
}

std::size_t last_line_start(std::string_view text) {
    const std::size_t last = text.find_last_not_of(" \t\n\r");
    return last == no_match ? 0 : line_start(text, last);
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
    const std::size_t mention = find_last_oom(kept_text());
    if (mention == no_match) {
        return false;
    }
    static Regex other_error(R"(^(?:Assertion|Attribute|FileNotFound|Import|Index|Key|)"
                             R"(ModuleNotFound|Name|Permission|Type|Value|ZeroDivision)Error\b)");
    return !other_error.search(kept_text().substr(next_line(kept_text(), mention)));
}

} // namespace ztune
