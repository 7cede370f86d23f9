#include "metrics/log_value.hpp"

#include "util/strings.hpp"

namespace ztune {
namespace {

using Kind = LogValue::Kind;

constexpr std::size_t max_value_length = 400;
constexpr std::size_t max_type_name_length = 40;
/// The types that print a number as `type(0.4)`. The names are in lower case, and leave out the
/// module, the width in bits, and prefixes such as `Device`.
constexpr std::string_view wrapper_types =
    "tensor array float bfloat int uint double half longdouble decimal some scalar";
constexpr std::string_view missing_words =
    "n/a na none null nil undefined unknown missing - -- --- "
    "<na> error failed diverged overflow";
constexpr std::string_view tensorflow_start = "<tf.Tensor:";
constexpr std::string_view tensorflow_value = "numpy=";

bool is_wrapper_type(std::string_view name) {
    name = name.substr(name.rfind('.') + 1);
    const std::string type = lower(name.substr(0, name.find_last_not_of("0123456789_") + 1));
    return type.ends_with("tensor") || type.ends_with("array") ||
           (!type.empty() && in_word_list(type, wrapper_types));
}

/// Parses the brackets, quotes and type names around one value, within one line.
class WrapperParser {
public:
    WrapperParser(std::string_view text, std::size_t at) : text_(text), at_(at) {}

    /// Skips the opening of every wrapper, and returns whether there was one.
    bool open() {
        while (open_one()) {
            skip_blanks();
        }
        return !closers_.empty();
    }

    /// Skips the closing of every wrapper, starting at `from`. Returns false if the wrappers hold
    /// more than one value.
    bool close(std::size_t from) {
        at_ = from;
        for (; !closers_.empty(); closers_.pop_back(), ++at_) {
            skip_blanks();
            if (closers_.back() == ')' && next() == ',') {
                skip_keyword_arguments();
            }
            if (next() != closers_.back()) {
                return false;
            }
        }
        return true;
    }

    /// Skips to the end of the open wrappers, whatever they contain.
    void skip_rest() {
        for (; !closers_.empty(); closers_.pop_back()) {
            skip_to(closers_.back());
            at_ += next() == '\n' ? 0U : 1U;
        }
    }

    [[nodiscard]] std::size_t at() const { return at_; }
    [[nodiscard]] bool has_type() const { return has_type_; }

private:
    [[nodiscard]] char next() const { return at_ < text_.size() ? text_[at_] : '\n'; }

    void skip_blanks() {
        while (next() == ' ') {
            ++at_;
        }
    }

    bool enter(std::size_t inside, char closer) {
        at_ = inside;
        closers_ += closer;
        return true;
    }

    bool open_one() {
        if (const std::size_t kind = std::string_view("([\"'").find(next()); kind < 4) {
            return enter(at_ + 1, ")]\"'"[kind]);
        }
        if (text_.substr(at_).starts_with(tensorflow_start)) {
            const std::size_t value = text_.find(tensorflow_value, at_);
            has_type_ = true;
            return value < text_.find('\n', at_) && enter(value + tensorflow_value.size(), '>');
        }
        std::size_t end = at_;
        while (end < std::min(text_.size(), at_ + max_type_name_length) &&
               (is_name_char(text_[end]) || text_[end] == '.')) {
            ++end;
        }
        if (!is_letter(next()) || !text_.substr(end).starts_with('(') ||
            !is_wrapper_type(text_.substr(at_, end - at_))) {
            return false;
        }
        has_type_ = true;
        return enter(end + 1, ')');
    }

    void skip_to(char closer) {
        for (int depth = 0; next() != '\n' && (depth > 0 || next() != closer); ++at_) {
            depth += (next() == '(' ? 1 : 0) - (next() == ')' && depth > 0 ? 1 : 0);
        }
    }

    /// Skips arguments such as `, device='cuda:0', grad_fn=<MeanBackward0>`.
    void skip_keyword_arguments() {
        ++at_;
        skip_blanks();
        const std::size_t name = at_;
        while (is_name_char(next())) {
            ++at_;
        }
        if (next() == '=') {
            skip_to(')');
        } else {
            at_ = name;
        }
    }

    std::string_view text_;
    std::size_t at_;
    /// The closing character of each open wrapper, with the innermost last.
    std::string closers_;
    bool has_type_ = false;
};

LogValue non_number_value(Kind kind, std::size_t end) {
    LogValue value{kind, {}};
    value.quantity.end = end;
    return value;
}

LogValue read_word(std::string_view text, std::size_t at) {
    const std::size_t stop = std::min(text.find_first_of(" \t\n,;|)]}\"'", at), text.size());
    std::string_view word = text.substr(at, stop - at);
    word = word.substr(0, word.find_last_not_of(".!") + 1);
    const bool missing = !word.empty() && in_word_list(lower(word), missing_words);
    return non_number_value(missing ? Kind::missing : Kind::text, at + word.size());
}

LogValue read_unwrapped(std::string_view text, std::size_t at) {
    const auto quantity = read_quantity(text, at);
    if (!quantity) {
        return read_word(text, at);
    }
    std::string_view rest = text.substr(quantity->end, 3);
    rest = rest.substr(0, rest.find('\n'));
    if (one_of(rest, {"e", "e-", "e+", "E-", "E+"})) { // The exponent is cut off.
        return non_number_value(Kind::missing, quantity->end + rest.size());
    }
    return {Kind::number, *quantity};
}

} // namespace

LogValue read_log_value(std::string_view text, std::size_t at) {
    text = text.substr(0, at + (2 * max_value_length));
    WrapperParser wrappers(text.substr(0, at + max_value_length), at);
    if (!wrappers.open()) {
        const bool has_prefix =
            at + 1 < text.size() && is_any(text[at], "~$") && is_digit(text[at + 1]);
        return read_unwrapped(text, at + (has_prefix ? 1 : 0));
    }
    LogValue value = read_unwrapped(text.substr(0, at + max_value_length), wrappers.at());
    if (!value.is_number() || !wrappers.close(value.quantity.end)) {
        wrappers.skip_rest();
        const bool is_list = value.is_number() && text.substr(value.quantity.end).starts_with(',');
        const bool missing = wrappers.has_type() || is_list || value.kind == Kind::missing;
        return non_number_value(missing ? Kind::missing : Kind::text, wrappers.at());
    }
    Quantity& quantity = value.quantity;
    quantity.number_end = quantity.suffix_end = quantity.end = wrappers.at();
    if (!quantity.unit && quantity.suffix == 0) {
        read_suffix_and_unit(text, at, quantity);
    }
    quantity.wrapped = true;
    quantity.lookahead_end = 0;
    return value;
}

bool can_start_value(std::string_view text, std::size_t at) {
    const auto before = [&](std::size_t count) { return at >= count ? text[at - count] : ' '; };
    const bool after_sign =
        is_any(before(1), "+-") && is_any(before(2), "eE") && is_digit(before(3));
    return !is_name_char(before(1)) && before(1) != '.' && !after_sign &&
           (before(1) != ',' || !is_digit(before(2)));
}

} // namespace ztune
