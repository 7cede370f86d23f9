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

/// Where the last mention of running out of memory starts, from `from` on.
std::size_t last_mention(std::string_view text, std::size_t from) {
    // Each mention has one of these.
    static const Finder signs({"of memory", "ofmemory", "_of_memory", "alloc"});
    std::size_t last = none;
    for (std::size_t at = signs.find(text, from); at < text.size();) {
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
    std::size_t searched = 0;
    if (text.size() >= tail_size) {
        text.remove_prefix(text.size() - tail_size);
        mention_ = none;
    } else {
        searched = text_.size() - std::min(text_.size(), longest_mention);
        text = text_.append(text);
    }
    if (const std::size_t found = last_mention(text, searched); found != none) {
        mention_ = mention_ == none ? found : std::max(mention_, found);
    }
    const std::size_t first = text.size() - std::min(text.size(), tail_size);
    mention_ = mention_ < first ? none : mention_;
    const std::size_t kept = std::min(mention_, first + last_line_start(text.substr(first)));
    mention_ -= mention_ == none ? 0 : kept;
    text_ = text.substr(kept);
    give_back_room(text_);
}

std::string Tail::last_line() const {
    return excerpt(trim(valid_utf8(std::string_view(text_).substr(last_line_start(text_)))));
}

bool Tail::ends_out_of_memory() const {
    if (mention_ == none) {
        return false;
    }
    static Regex other_error(R"(^(?:Assertion|Attribute|FileNotFound|Import|Index|Key|)"
                             R"(ModuleNotFound|Name|Permission|Type|Value|ZeroDivision)Error\b)");
    return !other_error.search(std::string_view(text_).substr(next_line(text_, mention_)));
}

} // namespace ztune
