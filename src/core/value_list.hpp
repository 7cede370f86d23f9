#pragma once

#include "core/value.hpp"

namespace ztune {

/// A fixed list of values, in which a value is found quickly however long the list is.
class ValueList {
public:
    ValueList() = default;
    explicit ValueList(std::vector<Value> values);

    /// Returns the index of the first item that equals the value.
    [[nodiscard]] std::optional<std::size_t> index_of(const Value& value) const;

    [[nodiscard]] const std::vector<Value>& items() const { return values_; }
    [[nodiscard]] const Value& operator[](std::size_t index) const { return values_.at(index); }
    [[nodiscard]] std::size_t size() const { return values_.size(); }
    [[nodiscard]] bool empty() const { return values_.empty(); }
    [[nodiscard]] auto begin() const { return values_.begin(); }
    [[nodiscard]] auto end() const { return values_.end(); }

private:
    std::vector<Value> values_;
    /// The indices, sorted by the type and the text of their values.
    std::vector<std::size_t> sorted_;
};

} // namespace ztune
