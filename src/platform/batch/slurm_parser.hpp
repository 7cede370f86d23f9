#pragma once

#include "platform/batch/scheduler.hpp"

/// Reads what Slurm prints. `Scheduler` describes the functions that have its names.
namespace ztune::batch::slurm_parser {

/// What `read_list` expects of `squeue -O`. Free text comes last.
constexpr std::string_view squeue_columns =
    "JobID:|,Name:|,State:|,exit_code:|,TimeLimit:|,NumCPUs:|,"
    "Partition:|,tres-alloc:|,PreemptTime:|,Reason:|,STDOUT:|";

/// `min`, `min:sec`, `h:m:s` or `d-h[:m[:s]]`. Zero is no limit.
std::optional<Duration> parse_time_limit(std::string_view text);
std::optional<std::vector<QueueEntry>> parse_queue(const ShellResult& reply);
std::optional<Failure> parse_output_failure(std::string_view text);

} // namespace ztune::batch::slurm_parser
