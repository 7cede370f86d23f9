#pragma once

#include "platform/batch/scheduler.hpp"

/// Reads what PBS prints. Its JSON is often invalid, so its plain text is read. `Scheduler`
/// describes the functions that have its names.
namespace ztune::batch::pbs_parser {

/// `[[hours:]minutes:]seconds[.fraction]`. Zero is no limit.
std::optional<Duration> parse_walltime(std::string_view text);
/// Of a `qstat -f` that ran in the time zone UTC.
std::optional<std::vector<QueueEntry>> parse_queue(const ShellResult& reply);
std::optional<Failure> parse_output_failure(std::string_view output);

} // namespace ztune::batch::pbs_parser
