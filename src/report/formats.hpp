#pragma once

#include "report/expectations.hpp"

#include <array>

// The formats of `ztune report`. To add one, define its writer in a new file in formats/, declare
// the writer here, and add a row to `report_formats`. The shell completions in packaging/ also list
// the names.

namespace ztune {

/// Returns the text of a report. Only some formats show the results of `--expect`.
using ReportWriter = std::string(const StudySummary& summary, const Expectations& expectations);

ReportWriter write_text;
ReportWriter write_json;
ReportWriter write_csv;
ReportWriter write_markdown;
ReportWriter write_html;
ReportWriter write_junit;
ReportWriter write_swf;

struct ReportFormat {
    /// The value of `--format` that selects this format.
    std::string_view name;
    /// An output file with this extension selects this format if `--format` is not given.
    std::string_view extension;
    ReportWriter* write = nullptr;
};

// clang-format off
/// Every format, in the order in which the help lists them. The first is the default.
inline constexpr std::array report_formats{
    ReportFormat{"text", ".txt", write_text},
    ReportFormat{"json", ".json", write_json},
    ReportFormat{"csv", ".csv", write_csv},
    ReportFormat{"markdown", ".md", write_markdown},
    ReportFormat{"html", ".html", write_html},
    ReportFormat{"junit", ".xml", write_junit},
    ReportFormat{"swf", ".swf", write_swf},
};
// clang-format on

} // namespace ztune
