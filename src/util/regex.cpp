#include "util/regex.hpp"

#include "util/error.hpp"
#include "util/unicode.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <map>

namespace ztune {
namespace {

static_assert(PCRE2_UNSET == std::string_view::npos);

constexpr std::uint32_t match_limit = 100'000'000;
constexpr std::size_t min_jit_stack = std::size_t{32} << 10U;
constexpr std::size_t max_jit_stack = std::size_t{32} << 20U;

template <typename T> using PcrePtr = std::unique_ptr<T, void (*)(T*)>;

PCRE2_SPTR as_pcre_string(const char* text) {
    return reinterpret_cast<PCRE2_SPTR>(text);
}

std::string pcre_error_message(int code) {
    std::array<PCRE2_UCHAR, 256> buffer{};
    pcre2_get_error_message(code, buffer.data(), buffer.size());
    return reinterpret_cast<const char*>(buffer.data());
}

struct PcreCode {
    PcrePtr<pcre2_code> code{nullptr, pcre2_code_free};
    /// Without a JIT, PCRE2 interprets the pattern.
    bool jit = false;
};

PcreCode compile_pcre(const std::string& pattern, std::uint32_t options, std::uint32_t jit_mode) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    PcreCode compiled;
    compiled.code.reset(pcre2_compile(
        as_pcre_string(pattern.c_str()), pattern.size(),
        PCRE2_UTF | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C | options, &error, &offset, nullptr));
    if (!compiled.code) {
        throw Error(pcre_error_message(error));
    }
    std::size_t size = 0;
    compiled.jit = pcre2_jit_compile(compiled.code.get(), jit_mode) == 0 &&
                   pcre2_pattern_info(compiled.code.get(), PCRE2_INFO_JITSIZE, &size) == 0 &&
                   size > 0;
    return compiled;
}

/// Returns the limits and the JIT stack that all matches in this thread share.
pcre2_match_context* shared_match_context() {
    thread_local const PcrePtr<pcre2_jit_stack> stack(
        pcre2_jit_stack_create(min_jit_stack, max_jit_stack, nullptr), pcre2_jit_stack_free);
    thread_local const PcrePtr<pcre2_match_context> context = [] {
        PcrePtr<pcre2_match_context> created(pcre2_match_context_create(nullptr),
                                             pcre2_match_context_free);
        pcre2_set_match_limit(created.get(), match_limit);
        pcre2_jit_stack_assign(created.get(), nullptr, stack.get());
        return created;
    }();
    return context.get();
}

Regex& cached_regex(const std::string& pattern) {
    static std::map<std::string, Regex> cache;
    return cache.try_emplace(pattern, pattern).first->second;
}

} // namespace

struct Regex::Handles {
    std::string pattern;
    PcreCode complete;
    /// The pattern for partial matching is compiled on first use.
    PcreCode partial;
    PcrePtr<pcre2_match_data> match{nullptr, pcre2_match_data_free};
    pcre2_match_context* context = shared_match_context();

    [[nodiscard]] int run(const PcreCode& code, std::string_view text, std::size_t offset,
                          std::uint32_t options) const {
        const int result = (code.jit && offset <= text.size() ? pcre2_jit_match : pcre2_match)(
            code.code.get(), as_pcre_string(text.empty() ? "" : text.data()), text.size(), offset,
            PCRE2_NO_UTF_CHECK | options, match.get(), context);
        if (result < 0 && result != PCRE2_ERROR_NOMATCH && result != PCRE2_ERROR_PARTIAL) {
            throw Error(pcre_error_message(result));
        }
        return result;
    }
};

Regex::Regex(const std::string& pattern) : handles_(std::make_unique<Handles>()) {
    handles_->pattern = pattern;
    handles_->complete = compile_pcre(pattern, 0, PCRE2_JIT_COMPLETE);
    handles_->match.reset(
        pcre2_match_data_create_from_pattern(handles_->complete.code.get(), nullptr));
    groups_ = pcre2_get_ovector_pointer(handles_->match.get());
}

Regex::Regex(Regex&& other) noexcept = default;
Regex& Regex::operator=(Regex&& other) noexcept = default;
Regex::~Regex() = default;

std::size_t Regex::group_count() const {
    return pcre2_get_ovector_count(handles_->match.get()) - 1;
}

std::optional<std::size_t> Regex::group_named(const char* name) const {
    const int number =
        pcre2_substring_number_from_name(handles_->complete.code.get(), as_pcre_string(name));
    return number > 0 ? std::optional(static_cast<std::size_t>(number)) : std::nullopt;
}

bool Regex::search(std::string_view text, std::size_t offset) {
    return handles_->run(handles_->complete, text, offset, 0) >= 0;
}

bool Regex::search_partial(std::string_view text, std::size_t& offset) {
    if (!handles_->partial.code) {
        // `^` must also match after a final newline, because more text will follow.
        handles_->partial =
            compile_pcre(handles_->pattern, PCRE2_ALT_CIRCUMFLEX, PCRE2_JIT_PARTIAL_HARD);
    }
    const int result = handles_->run(handles_->partial, text, offset, PCRE2_PARTIAL_HARD);
    if (result < 0) {
        offset = std::max(offset, result == PCRE2_ERROR_PARTIAL ? groups_[0] : text.size());
    }
    return result >= 0;
}

std::string first_capture(const std::string& pattern, std::string_view text) {
    Regex& regex = cached_regex(pattern);
    const std::string valid = valid_utf8(text);
    return regex.search(valid) ? std::string(regex.group(1).value_or(Span{}).slice(valid)) : "";
}

bool matches(const std::string& pattern, std::string_view text) {
    return cached_regex(pattern).search(valid_utf8(text));
}

} // namespace ztune
