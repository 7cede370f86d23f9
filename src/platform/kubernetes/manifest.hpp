#pragma once

#include "platform/kubernetes/kinds.hpp"

namespace ztune::kube {

/// The one job in a manifest's text, which may hold other documents or a `CurlList`. `kind` may be
/// null for any known kind. Throws `Error` that names the place in `file`.
Json parse_manifest(std::string_view text, const std::string& file, const JobKind* kind);

} // namespace ztune::kube
