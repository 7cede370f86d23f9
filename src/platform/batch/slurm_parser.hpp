#pragma once

#include "platform/batch/scheduler.hpp"

/// Parses Slurm's output. `Scheduler` documents the functions that share a name with its methods.
namespace ztune::batch::slurm_parser {

/// The `squeue -O` columns that `parse_queue` expects. Columns with free text come last.
constexpr std::string_view squeue_columns =
    "JobID:|,Name:|,State:|,exit_code:|,TimeLimit:|,NumCPUs:|,"
    "Partition:|,tres-alloc:|,PreemptTime:|,Reason:|,STDOUT:|";

/// Parses `min`, `min:sec`, `h:m:s` or `d-h[:m[:s]]`. Zero means no limit.
std::optional<Duration> parse_time_limit(std::string_view text);
std::optional<std::vector<QueueEntry>> parse_queue(const ShellResult& reply);
std::optional<Failure> parse_output_failure(std::string_view text);

} // namespace ztune::batch::slurm_parser
