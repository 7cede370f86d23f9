// Finds the scalars and comments of a YAML file. It takes any tag, and judges no structure.
#include "patch/config_file_yaml.hpp"

namespace ztune::config {
namespace {

class YamlFiller {
public:
    explicit YamlFiller(ConfigTemplate& draft) : draft_(&draft), text_(draft.text()) {}

    void run() {
        while (at_ < text_.size()) {
            if (text_[at_] == '\n' && flow_depth_ == 0) {
                key_column_.reset();
            }
            if (is_space(text_[at_])) {
                ++at_;
            } else if (text_[at_] == '#') {
                comment();
            } else if (is_document_mark(at_)) {
                indents_.clear();
                at_ += 3;
            } else {
                token();
            }
        }
    }

private:
    [[nodiscard]] bool is_blank(std::size_t at) const {
        return at >= text_.size() || is_space(text_[at]);
    }
    [[nodiscard]] bool ends_word(std::size_t at) const {
        return is_blank(at) || (flow_depth_ > 0 && is_any(text_[at], ",[]{}"));
    }
    [[nodiscard]] std::size_t column(std::size_t at) const {
        return at == 0 ? 0 : at - (text_.rfind('\n', at - 1) + 1);
    }
    [[nodiscard]] std::size_t skip(std::size_t at, std::string_view characters) const {
        return std::min(text_.find_first_not_of(characters, at), text_.size());
    }
    [[nodiscard]] bool is_document_mark(std::size_t at) const {
        return (at == 0 || text_[at - 1] == '\n') && one_of(text_.substr(at, 3), {"---", "..."}) &&
               is_blank(at + 3);
    }
    /// The least indent of a line that carries on the present scalar.
    [[nodiscard]] std::size_t inner_indent() const {
        return indents_.empty() ? 0 : indents_.back() + 1;
    }

    void comment() {
        const Span span{at_, draft_->line_end(at_)};
        draft_->fill_comment(span);
        at_ = span.end;
    }

    /// Follows the indents of block lists and maps. True if it took a `-`, `?` or `:`.
    bool block_indicator() {
        const std::size_t here = column(at_);
        while (!indents_.empty() && indents_.back() > here) {
            indents_.pop_back();
        }
        if (!is_any(text_[at_], "-?:") || !is_blank(at_ + 1)) {
            key_column_ = key_column_.value_or(here);
            return false;
        }
        const std::size_t indent = text_[at_] == ':' ? key_column_.value_or(here) : here;
        if (indent >= inner_indent()) {
            indents_.push_back(indent);
        }
        key_column_.reset();
        return true;
    }

    void token() {
        const char c = text_[at_];
        if (flow_depth_ == 0 ? block_indicator()
                             : is_any(c, ",:") || (c == '?' && is_blank(at_ + 1))) {
            ++at_;
        } else if (is_any(c, "[{]}")) {
            flow_depth_ = is_any(c, "[{") ? flow_depth_ + 1 : std::max(flow_depth_ - 1, 0);
            ++at_;
        } else if (is_any(c, "&*!")) {
            anchor_or_tag();
        } else if (is_any(c, "'\"")) {
            quoted();
        } else if (is_any(c, "|>") && flow_depth_ == 0) {
            block();
        } else {
            plain();
        }
    }

    /// An anchor, an alias or a tag.
    void anchor_or_tag() {
        Span span{at_, at_};
        while (!ends_word(span.end)) {
            ++span.end;
        }
        draft_->replace(span, draft_->substitute(span, [&](std::string_view value) {
            if (value.empty() || !std::ranges::all_of(value, [](char c) {
                    return is_name_char(c) || is_any(c, "-.");
                })) {
                draft_->fail_at(at_, "a value in an anchor, alias or tag must be a plain name");
            }
            return std::string(value);
        }));
        at_ = span.end;
    }

    void quoted() {
        const std::string_view quote = text_.substr(at_, 1);
        Span span{at_, draft_->quote_end(at_, quote)};
        while (quote == "'" && text_.substr(span.end).starts_with(quote)) {
            span.end = draft_->quote_end(span.end, quote);
        }
        fill_quoted_scalar(*draft_, span, text_.substr(skip(span.end, " \t")).starts_with(':'));
        at_ = span.end;
    }

    void plain() {
        Span span{at_, at_ + 1};
        for (std::size_t at = span.end;; span.end = ++at) {
            at = skip(at, " \t\r\n");
            const bool new_line = contains(draft_->text({span.end, at}), "\n");
            if (ends_word(at) || (text_[at] == ':' && ends_word(at + 1)) ||
                (text_[at] == '#' && at > span.end) || is_document_mark(at) ||
                (new_line && flow_depth_ == 0 && column(at) < inner_indent())) {
                break;
            }
        }
        fill_plain_scalar(*draft_, span, flow_depth_ > 0);
        at_ = span.end;
    }

    void block() {
        BlockScalar block;
        block.folded = text_[at_] == '>';
        block.indent = std::max<std::size_t>(inner_indent(), 1);
        for (++at_; at_ < text_.size() && is_any(text_[at_], "+-123456789"); ++at_) {
            if (is_digit(text_[at_])) {
                block.indent += static_cast<std::size_t>(text_[at_] - '1');
                block.fixed_indent = true;
            } else {
                block.chomping = text_[at_];
            }
        }
        at_ = skip(at_, " \t");
        if (!is_blank(at_) && text_[at_] != '#') {
            draft_->fail_at(at_, "this is not valid YAML: a block's text starts on the next line");
        }
        comment();
        at_ = std::min(at_ + 1, text_.size());
        if (!block.fixed_indent) {
            block.indent = std::max(block.indent, column(skip(at_, " \n")));
        }
        block.lines.begin = at_;
        while (at_ < text_.size() &&
               skip(at_, " ") >= std::min(at_ + block.indent, draft_->line_end(at_))) {
            at_ = std::min(draft_->line_end(at_) + 1, text_.size());
        }
        block.lines.end = at_;
        fill_block_scalar(*draft_, block);
        key_column_.reset();
    }

    ConfigTemplate* draft_;
    std::string_view text_;
    std::size_t at_ = 0;
    int flow_depth_ = 0;
    /// The columns of the open block lists and maps.
    std::vector<std::size_t> indents_;
    /// Where the node starts that a `:` on this line would make a key.
    std::optional<std::size_t> key_column_;
};

} // namespace

void fill_yaml(ConfigTemplate& draft) {
    YamlFiller(draft).run();
}

} // namespace ztune::config
