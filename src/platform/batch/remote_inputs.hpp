#pragma once

#include "platform/input_reader.hpp"

namespace ztune::batch {

/// Reads a job's files on a login host, through the study's one ssh connection.
std::unique_ptr<InputReader> remote_input_reader(const std::string& host);

} // namespace ztune::batch
