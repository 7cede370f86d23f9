#pragma once

#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

/// Returns the only job in a manifest, which may also hold other documents or a `List`. A null
/// `kind` accepts any known kind. Throws `Error` with the position in `file`.
Json parse_manifest(std::string_view text, const std::string& file, const JobKind* kind);

} // namespace ztune::kube
