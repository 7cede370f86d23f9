#pragma once

#include "cli/commands.hpp"

namespace ztune {

/// Throws `Error` or `Unavailable` if stdout does not take it all.
void print_result(std::string_view text);

/// To the file of `-o`, else to stdout.
void write_result(const Options& options, std::string_view text);

} // namespace ztune
