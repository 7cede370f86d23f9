#pragma once

#include "util/json.hpp"

namespace ztune {

/// Returns null for an empty text.
inline Json string_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

/// Returns an array that holds `convert(item)` for each item of the range.
template <typename Range, typename Convert> Json map_to_json(const Range& range, Convert convert) {
    Json array = Json::array();
    for (const auto& item : range) {
        array.push(convert(item));
    }
    return array;
}

} // namespace ztune
