#pragma once

#include "spec/spec.hpp"

namespace ztune {

/// YAML reads `[(3, 5), (7, 9)]` as the four choices `(3`, `5)`, `(7` and `9)`. This throws `Error`
/// for such choices. `source` is the spec's text, which shows whether they were quoted on purpose.
void check_no_split_tuples(const Spec& spec, std::string_view source);

} // namespace ztune
