#pragma once

#include "backend/batch/scheduler.hpp"

/// Reads what PBS prints. Its JSON is often invalid, so its plain text is read. `Scheduler`
/// describes the functions that have its names.
namespace ztune::batch::pbs_answers {

/// `[[hours:]minutes:]seconds[.fraction]`. Zero is no limit.
std::optional<Duration> read_time(std::string_view text);
/// Of a `qstat -f` that ran in the time zone UTC.
std::optional<std::vector<Listed>> read_list(const Reply& reply);
std::optional<Failure> read_notes(std::string_view notes);

} // namespace ztune::batch::pbs_answers
