#include "report/caveats.hpp"
#include "report/formats.hpp"
#include "report/html/assets.hpp"
#include "report/html/page_data.hpp"
#include "report/metric_changes.hpp"
#include "report/shared_text.hpp"
#include "util/masking.hpp"

namespace ztune {
namespace {

std::string escape_html(std::string_view text) {
    return replace_all(replace_all(safe_for_display(text), "&", "&amp;"), "<", "&lt;");
}

/// Returns a text summary for viewers that block scripts, as some CI servers do.
std::string noscript_summary(const StudySummary& summary, const Insights& insights) {
    Strings lines{heading_line(summary), best_result_line(summary),
                  summary.best ? summary.best_trial().point.describe() : "", gain_line(summary),
                  gain_caveat_line(summary)};
    std::ranges::move(metric_lines(summary), std::back_inserter(lines));
    std::ranges::move(other_caveat_lines(summary, insights), std::back_inserter(lines));
    std::erase(lines, "");
    std::ranges::transform(lines, lines.begin(), escape_html);
    return join(lines, "\n");
}

/// Replaces each `{{name}}` in one pass, so that a `{{name}}` inside inserted text is left alone.
std::string fill_page_template(std::string_view page,
                               const std::map<std::string_view, std::string>& parts) {
    std::string html;
    for (std::size_t open = 0; (open = page.find("{{")) != std::string_view::npos;) {
        const std::size_t close = page.find("}}", open);
        html.append(page.substr(0, open)).append(parts.at(page.substr(open + 2, close - open - 2)));
        page.remove_prefix(close + 2);
    }
    return html.append(page);
}

} // namespace

std::string write_html(const StudySummary& summary, const Expectations& /*expectations*/) {
    const Insights insights = compute_insights(summary);
    const Asset style = style_asset();
    const Asset script = script_asset();
    return fill_page_template(
        page_asset().text,
        {{"study", escape_html(summary.study)},
         {"plain", noscript_summary(summary, insights)},
         {"style", std::string(style.text)},
         {"style_digest", encode_base64(style.digest)},
         {"script", std::string(script.text)},
         {"script_digest", encode_base64(script.digest)},
         {"data", replace_all(page_data(summary, insights).dump(), "<", "\\u003c")}});
}

} // namespace ztune
