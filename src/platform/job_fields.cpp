#include "platform/job_fields.hpp"

#include "util/error.hpp"

namespace ztune {

bool is_array_or_object(const Json& json) {
    return json.is_array() || json.is_object();
}

Strings string_list_at(const Json& parent, std::string_view key, std::string_view owner) {
    const Json& list = parent[key];
    if (!(list.is_array() || list.is_null()) ||
        std::ranges::any_of(list.items(), is_array_or_object)) {
        fail("the {} must be a list of words",
             owner.empty() ? fmt::format("job's {}", key) : fmt::format("{} of {}", key, owner));
    }
    return list.texts();
}

void set_or_erase(Json& parent, std::string_view key, Json value) {
    if (value.items().empty() && value.members().empty()) {
        parent.erase(key);
    } else {
        parent.member(key) = std::move(value);
    }
}

} // namespace ztune
