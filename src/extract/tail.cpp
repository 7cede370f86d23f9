#include "extract/tail.hpp"

#include "extract/finder.hpp"
#include "extract/lines.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// Room for what a launcher prints about every rank after the error itself.
constexpr std::size_t tail_size = std::size_t{32} << 10U;
constexpr std::size_t longest_mention = 64;
constexpr std::size_t none = std::string::npos;

/// Where the last mention of running out of memory starts.
std::size_t last_mention(std::string_view text) {
    // Each mention has one of these.
    static const Finder signs({"of memory", "ofmemory", "_of_memory", "alloc"});
    std::size_t last = none;
    for (std::size_t at = signs.find(text, 0); at < text.size();) {
        const std::size_t begin = at - std::min(at, longest_mention);
        const std::size_t end = line_end(text, at);
        const std::string lowered = lower(Span{begin, end}.of(text));
        for (const std::string_view words :
             {"cuda out of memory", "cuda error: out of memory", "hip out of memory",
              "cuda_error_out_of_memory", "cudaerrormemoryallocation", "cublas_status_alloc_failed",
              "torch.cuda.outofmemoryerror", "torch.outofmemoryerror", "oom when allocating tensor",
              "resource_exhausted: out of memory"}) {
            if (contains(lowered, words)) {
                last = std::max(last == none ? 0 : last, begin + lowered.rfind(words));
            }
        }
        at = signs.find(text, end);
    }
    return last;
}

std::size_t last_line_start(std::string_view text) {
    const std::size_t last = text.find_last_not_of(" \t\n\r");
    return last == none ? 0 : line_start(text, last);
}

} // namespace

void Tail::feed(std::string_view text) {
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

std::string_view Tail::end() const {
    const std::size_t first = text_.size() - std::min(text_.size(), tail_size);
    return std::string_view(text_).substr(character_start(text_, first));
}

std::string Tail::last_line() const {
    std::string_view text = end();
    while (text.substr(last_line_start(text)).starts_with(crash_report::prefix)) {
        text = text.substr(0, last_line_start(text));
    }
    return excerpt(trim(valid_utf8(text.substr(last_line_start(text)))));
}

CrashSigns Tail::crash() const {
    return {reports_.failure(), reports_.retried(), last_crash_sign(end())};
}

bool Tail::ends_out_of_memory() const {
    const std::size_t mention = last_mention(end());
    if (mention == none) {
        return false;
    }
    static Regex other_error(R"(^(?:Assertion|Attribute|FileNotFound|Import|Index|Key|)"
                             R"(ModuleNotFound|Name|Permission|Type|Value|ZeroDivision)Error\b)");
    return !other_error.search(end().substr(next_line(end(), mention)));
}

} // namespace ztune
