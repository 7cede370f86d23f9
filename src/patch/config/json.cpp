#include "patch/config/template.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"

namespace ztune::config {
namespace {

constexpr std::size_t max_json_depth = 500;

std::string format_json_value(const Value& value) {
    if (value.is_list()) {
        return format_list(value, format_json_value);
    }
    const Json json = value.to_json();
    return json.is_string() ? '"' + escape_string(json.text()) + '"' : json.dump();
}

/// Fills a JSON file. It accepts the extensions that config loaders allow: comments, trailing
/// commas, NaN and Infinity. Each value becomes one token, so a value never adds such an extension.
class JsonFiller {
public:
    explicit JsonFiller(ConfigTemplate& file) : file_(&file) {}

    void document() {
        value(0);
        skip_space();
        if (!rest().empty()) {
            fail_expected("the end of the file");
        }
    }

private:
    [[nodiscard]] std::string_view rest() const {
        return std::string_view(file_->text()).substr(at_);
    }

    [[noreturn]] void fail_expected(std::string_view what) const {
        file_->fail_at(at_, fmt::format("this is not valid JSON: expected {}", what));
    }

    void skip_space() {
        while (!rest().empty()) {
            std::size_t end = at_ + 1;
            if (rest().starts_with("//") || rest().starts_with('#')) {
                end = file_->line_end(at_);
            } else if (rest().starts_with("/*")) {
                const std::size_t close = rest().find("*/", 2);
                if (close == std::string_view::npos) {
                    file_->fail_at(at_, "this comment is never closed");
                }
                end = at_ + close + 2;
            } else if (!is_space(rest()[0])) {
                return;
            }
            file_->fill_comment({at_, end});
            at_ = end;
        }
    }

    bool accept(char c) {
        skip_space();
        const bool found = rest().starts_with(c);
        at_ += found ? 1U : 0U;
        return found;
    }

    void value(std::size_t depth) {
        if (depth > max_json_depth) {
            file_->fail_at(at_, fmt::format("nested more than {} deep", max_json_depth));
        }
        if (accept('{')) {
            items('}', depth);
        } else if (accept('[')) {
            items(']', depth);
        } else if (rest().starts_with('"')) {
            string(false);
        } else {
            word();
        }
    }

    void items(char close, std::size_t depth) {
        while (!accept(close)) {
            if (close == '}') {
                key();
            }
            value(depth + 1);
            if (!accept(',') && !rest().starts_with(close)) {
                fail_expected(fmt::format("',' or '{}'", close));
            }
        }
    }

    void key() {
        if (rest().starts_with('"')) {
            string(true);
        } else if (rest().starts_with(placeholder)) {
            const Span span{at_, at_ + 1};
            file_->replace(span, '"' + file_->substitute(span, escape_string) + '"');
            at_ = span.end;
        } else {
            fail_expected("a key in double quotes");
        }
        if (!accept(':')) {
            fail_expected("':'");
        }
    }

    void string(bool is_key) {
        const Span span{at_, file_->quote_end(at_, "\"")};
        try {
            Json::parse(replace_all(file_->text(span), std::string(1, placeholder), "x"));
        } catch (const Error&) {
            fail_expected("a string on one line, with no tab and with each backslash doubled");
        }
        const Value* const sole =
            is_key ? nullptr : file_->sole_value({span.begin + 1, span.end - 1});
        file_->replace(span, sole != nullptr ? format_json_value(*sole)
                                             : file_->substitute(span, escape_string));
        at_ = span.end;
    }

    void word() {
        const Span span{at_,
                        at_ + std::min(rest().find_first_of(" \t\r\n,:[]{}\"/#"), rest().size())};
        if (const Value* const sole = file_->sole_value(span)) {
            file_->replace(span, format_json_value(*sole));
        } else if (const std::string text = file_->substitute(span);
                   Json::number_literal(text) ||
                   one_of(text, {"true", "false", "null", "NaN", "Infinity", "-Infinity"})) {
            file_->replace(span, text);
        } else {
            fail_expected(text.empty()
                              ? "a value"
                              : fmt::format("a value, but found '{}'; text needs double quotes",
                                            excerpt(text, 40)));
        }
        at_ = span.end;
    }

    ConfigTemplate* file_;
    std::size_t at_ = 0;
};

} // namespace

void fill_json(ConfigTemplate& file) {
    JsonFiller(file).document();
}

} // namespace ztune::config
