#pragma once

#include "report/expectations.hpp"
#include "report/summary.hpp"

namespace ztune {

std::string write_csv(const StudySummary& summary);
std::string write_html(const StudySummary& summary);
std::string write_json(const StudySummary& summary);
std::string write_junit(const StudySummary& summary, const Expectations& expectations);
/// Short enough for a comment on GitHub, however long the study.
std::string write_markdown(const StudySummary& summary, const Expectations& expectations);
std::string write_swf(const StudySummary& summary);
std::string write_text(const StudySummary& summary);

/// One line about a run that has just ended. `best` may be null. The value gets enough digits to
/// tell it from `earlier_best`.
std::string progress_line(const Spec& spec, const Trial& trial, const Run& run, const Trial* best,
                          std::optional<double> earlier_best, const std::filesystem::path& logs);

} // namespace ztune
