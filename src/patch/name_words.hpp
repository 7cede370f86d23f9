#pragma once

#include "util/strings.hpp"

namespace ztune {

/// The words of an option's, a variable's or a log entry's name in lower case, however they are
/// joined: `--batch-size`, `BATCH_SIZE`, `batchSize`.
Strings split_name(std::string_view name);

/// Whether any of the words is `listed`.
bool any_in_word_list(const Strings& words, std::string_view list);

} // namespace ztune
