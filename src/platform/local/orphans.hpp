#pragma once

#include "platform/orphans.hpp"

namespace ztune::local {

/// Also returns the jobs of any other database beside this one that is gone.
std::vector<Orphan> find_orphans(const std::filesystem::path& jobs_folder,
                                 const OrphanQuery& query);

} // namespace ztune::local
