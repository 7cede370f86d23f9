#pragma once

#include "util/json.hpp"

namespace ztune {

/// Whether it is a list or a map.
bool is_array_or_object(const Json& json);

/// Throws `Error` unless the member is a list of words, or absent. `owner` names its parent there;
/// by default that is the job.
Strings string_list_at(const Json& parent, std::string_view key, std::string_view owner = {});

/// An empty list or map is left out.
void set_or_erase(Json& parent, std::string_view key, Json value);

} // namespace ztune
