#include "report/caveats.hpp"
#include "report/html/assets.hpp"
#include "report/html/page_data.hpp"
#include "report/metric_changes.hpp"
#include "report/phrases.hpp"
#include "report/writers.hpp"
#include "util/masking.hpp"

namespace ztune {
namespace {

std::string as_text(std::string_view text) {
    return replace_all(replace_all(displayed(text), "&", "&amp;"), "<", "&lt;");
}

/// For a viewer that runs no scripts, as some CI servers have.
std::string plain_answer(const Summary& summary, const Insights& insights) {
    Strings lines{heading_line(summary), answer_line(summary),
                  summary.best ? summary.trials[*summary.best].point.describe() : "",
                  gain_line(summary), gain_caveat_line(summary)};
    std::ranges::move(metric_lines(summary), std::back_inserter(lines));
    std::ranges::move(other_caveat_lines(summary, insights), std::back_inserter(lines));
    std::erase(lines, "");
    std::ranges::transform(lines, lines.begin(), as_text);
    return join(lines, "\n");
}

/// Replaces each `{{name}}` in one pass, so that no part is searched for names.
std::string filled(std::string_view page, const std::map<std::string_view, std::string>& parts) {
    std::string html;
    for (std::size_t open = 0; (open = page.find("{{")) != std::string_view::npos;) {
        const std::size_t close = page.find("}}", open);
        html.append(page.substr(0, open)).append(parts.at(page.substr(open + 2, close - open - 2)));
        page.remove_prefix(close + 2);
    }
    return html.append(page);
}

} // namespace

std::string write_html(const Summary& summary) {
    const Insights insights = insights_of(summary);
    const Asset style = style_asset();
    const Asset script = script_asset();
    return filled(page_asset().text,
                  {{"study", as_text(summary.study)},
                   {"plain", plain_answer(summary, insights)},
                   {"style", std::string(style.text)},
                   {"style_digest", encode_base64(style.digest)},
                   {"script", std::string(script.text)},
                   {"script_digest", encode_base64(script.digest)},
                   {"data", replace_all(page_data(summary, insights).dump(), "<", "\\u003c")}});
}

} // namespace ztune
