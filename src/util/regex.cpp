#include "util/regex.hpp"

#include "util/error.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

namespace ztune {
namespace {

constexpr std::uint32_t match_limit = 100'000'000;
constexpr std::size_t first_stack = std::size_t{32} << 10U;
constexpr std::size_t largest_stack = std::size_t{32} << 20U;

template <typename T> using Owned = std::unique_ptr<T, void (*)(T*)>;

PCRE2_SPTR units(const char* text) {
    return reinterpret_cast<PCRE2_SPTR>(text);
}

std::string describe(int code) {
    std::array<PCRE2_UCHAR, 256> buffer{};
    pcre2_get_error_message(code, buffer.data(), buffer.size());
    return reinterpret_cast<const char*>(buffer.data());
}

} // namespace

struct Regex::Handles {
    Owned<pcre2_code> code{nullptr, pcre2_code_free};
    Owned<pcre2_match_data> match{nullptr, pcre2_match_data_free};
    Owned<pcre2_jit_stack> stack{nullptr, pcre2_jit_stack_free};
    Owned<pcre2_match_context> context{pcre2_match_context_create(nullptr),
                                       pcre2_match_context_free};
};

Regex::Regex(const std::string& pattern) : handles_(std::make_unique<Handles>()) {
    int code = 0;
    PCRE2_SIZE offset = 0;
    handles_->code.reset(pcre2_compile(units(pattern.c_str()), pattern.size(),
                                       PCRE2_UTF | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &code,
                                       &offset, nullptr));
    if (!handles_->code) {
        throw Error(describe(code));
    }
    handles_->match.reset(pcre2_match_data_create_from_pattern(handles_->code.get(), nullptr));
    pcre2_set_match_limit(handles_->context.get(), match_limit);
    // Without a JIT, PCRE2 interprets the pattern.
    if (pcre2_jit_compile(handles_->code.get(), PCRE2_JIT_COMPLETE) == 0) {
        handles_->stack.reset(pcre2_jit_stack_create(first_stack, largest_stack, nullptr));
        pcre2_jit_stack_assign(handles_->context.get(), nullptr, handles_->stack.get());
    }
}

Regex::Regex(Regex&& other) noexcept = default;
Regex& Regex::operator=(Regex&& other) noexcept = default;
Regex::~Regex() = default;

std::size_t Regex::group_count() const {
    return pcre2_get_ovector_count(handles_->match.get()) - 1;
}

std::optional<std::size_t> Regex::group_named(const char* name) const {
    const int number = pcre2_substring_number_from_name(handles_->code.get(), units(name));
    return number > 0 ? std::optional(static_cast<std::size_t>(number)) : std::nullopt;
}

bool Regex::search(std::string_view text, std::size_t offset) {
    const int result =
        pcre2_match(handles_->code.get(), units(text.empty() ? "" : text.data()), text.size(),
                    offset, PCRE2_NO_UTF_CHECK, handles_->match.get(), handles_->context.get());
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
        throw Error(describe(result));
    }
    return result >= 0;
}

std::optional<Span> Regex::group(std::size_t number) const {
    const PCRE2_SIZE* const pair = pcre2_get_ovector_pointer(handles_->match.get()) + (2 * number);
    if (pair[0] == PCRE2_UNSET || pair[1] < pair[0]) {
        return std::nullopt;
    }
    return Span{pair[0], pair[1]};
}

} // namespace ztune
