#pragma once

#include "store/store.hpp"

namespace ztune {

/// Says what a file is to the studies of a database, as in `the spec of the study x`. Returns an
/// empty text if it is none of theirs. Links are followed, and the file need not exist yet.
std::string describe_study_file(const std::filesystem::path& file, const Store& store);

} // namespace ztune
