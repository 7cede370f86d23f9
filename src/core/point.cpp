#include "core/point.hpp"

#include <fmt/core.h>

namespace ztune {

const Value* Point::find(std::string_view name) const {
    for (const auto& [known, value] : values) {
        if (known == name) {
            return &value;
        }
    }
    return nullptr;
}

void Point::set(const std::string& name, Value value) {
    for (auto& [known, old] : values) {
        if (known == name) {
            old = std::move(value);
            return;
        }
    }
    values.emplace_back(name, std::move(value));
}

std::string Point::key() const {
    Strings parts;
    for (const auto& [name, value] : values) {
        parts.push_back(fmt::format("{}:{}:{}:{}", name, static_cast<int>(value.type()),
                                    value.text().size(), value.text()));
    }
    std::ranges::sort(parts);
    return join(parts, " ");
}

std::string Point::describe() const {
    Strings parts;
    for (const auto& [name, value] : values) {
        const bool bare = !value.text().empty() && !contains(value.text(), " ");
        parts.push_back(name + "=" + (bare ? value.text() : Json(value.text()).dump()));
    }
    return join(parts, " ");
}

Json Point::to_json() const {
    Json json = Json::object();
    for (const auto& [name, value] : values) {
        json.member(name) = value.to_json();
    }
    return json;
}

Json Point::to_stored() const {
    Json json = Json::object();
    for (const auto& [name, value] : values) {
        json.member(name) = value.to_stored();
    }
    return json;
}

Point Point::from_stored(const Json& json) {
    Point point;
    for (const auto& [name, value] : json.members()) {
        point.values.emplace_back(name, Value::from_stored(value));
    }
    return point;
}

} // namespace ztune
