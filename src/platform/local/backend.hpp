#pragma once

#include "platform/backend.hpp"

#include <filesystem>
#include <memory>

namespace ztune::local {

/// Runs jobs on this machine, each under a detached supervisor, with a folder for each in
/// `folder`. `program` is a ztune binary. The supervisors enforce `timeout` by themselves.
std::unique_ptr<Backend> open_backend(const std::filesystem::path& folder,
                                      const std::filesystem::path& program,
                                      std::optional<Duration> timeout);

} // namespace ztune::local
