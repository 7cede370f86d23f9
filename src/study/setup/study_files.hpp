#pragma once

#include "store/store.hpp"

namespace ztune {

/// Returns the file's role for the studies in a database, such as `the spec of the study x`, or an
/// empty string if it has none. Links are followed, and the file need not exist yet.
std::string describe_study_file(const std::filesystem::path& file, const Store& store);

} // namespace ztune
