#pragma once

#include <filesystem>
#include <string_view>

namespace ztune::local {

/// The first argument that makes ztune a supervisor; the job's folder is the second.
constexpr std::string_view supervise_command = "__supervise";

/// Runs the folder's job to its end and records that, unless another supervisor has claimed it.
void supervise(const std::filesystem::path& folder);

} // namespace ztune::local
