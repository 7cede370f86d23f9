#include "core/value_list.hpp"

#include <algorithm>
#include <numeric>

namespace ztune {
namespace {

std::pair<Value::Type, std::string_view> value_sort_key(const Value& value) {
    return {value.type(), value.text()};
}

} // namespace

ValueList::ValueList(std::vector<Value> values)
    : values_(std::move(values)), sorted_(values_.size()) {
    std::iota(sorted_.begin(), sorted_.end(), 0);
    std::ranges::stable_sort(sorted_, {},
                             [this](std::size_t i) { return value_sort_key(values_[i]); });
}

std::optional<std::size_t> ValueList::index_of(const Value& value) const {
    const auto found =
        std::ranges::lower_bound(sorted_, value_sort_key(value), {},
                                 [this](std::size_t i) { return value_sort_key(values_[i]); });
    return found != sorted_.end() && values_[*found] == value ? std::optional(*found)
                                                              : std::nullopt;
}

} // namespace ztune
