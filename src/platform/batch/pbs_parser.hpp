#pragma once

#include "platform/batch/scheduler.hpp"

/// Parses PBS's plain-text output, because its JSON output is often invalid. `Scheduler` documents
/// the functions that share a name with its methods.
namespace ztune::batch::pbs_parser {

/// Parses `[[hours:]minutes:]seconds[.fraction]`. Zero means no limit.
std::optional<Duration> parse_walltime(std::string_view text);
/// Expects the output of `qstat -f` in the time zone UTC.
std::optional<std::vector<QueueEntry>> parse_queue(const ShellResult& reply);
std::optional<Failure> parse_output_failure(std::string_view output);

} // namespace ztune::batch::pbs_parser
