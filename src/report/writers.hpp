#pragma once

#include "report/expectations.hpp"
#include "report/summary.hpp"

namespace ztune {

std::string write_csv(const Summary& summary);
std::string write_html(const Summary& summary);
std::string write_json(const Summary& summary);
std::string write_junit(const Summary& summary, const Expectations& expectations);
/// Short enough for a comment on GitHub, however long the study.
std::string write_markdown(const Summary& summary, const Expectations& expectations);
std::string write_swf(const Summary& summary);
std::string write_text(const Summary& summary);

/// One line about a run that has just ended. `best` may be null. The value gets enough digits to
/// tell it from `earlier_best`.
std::string progress_line(const Spec& spec, const Trial& trial, const Run& run, const Trial* best,
                          std::optional<double> earlier_best, const std::filesystem::path& logs);

} // namespace ztune
