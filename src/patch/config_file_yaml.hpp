#pragma once

#include "patch/config_template.hpp"

/// How values are spelled in each of YAML's scalars, so that YAML 1.1 and 1.2 read them alike.
namespace ztune::config {

/// `in_flow`: inside `[...]` or `{...}`.
void fill_plain_scalar(ConfigTemplate& draft, Span span, bool in_flow);
/// `span` includes the quotes.
void fill_quoted_scalar(ConfigTemplate& draft, Span span, bool is_key);

struct BlockScalar {
    Span lines;
    std::size_t indent = 0;
    /// Whether the header gives the indent. If not, the first line with text does.
    bool fixed_indent = false;
    bool folded = false;
    /// `-`, `+` or a space.
    char chomping = ' ';
};

void fill_block_scalar(ConfigTemplate& draft, const BlockScalar& block);

} // namespace ztune::config
