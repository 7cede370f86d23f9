#pragma once

#include <cstdint>
#include <vector>

namespace ztune {

/// The exact median of any number of values. Printed values repeat, so it counts up to 393,216
/// distinct ones, and only keeps a list of the rest.
class Median {
public:
    void add(double value);
    /// Of at least one value; NaN if any is. Takes time in proportion to what is held.
    [[nodiscard]] double result() const;

private:
    /// Keys are in the order of their values.
    using Key = std::uint64_t;
    struct Bucket {
        Key key = 0;
        std::uint64_t count = 0;
    };

    [[nodiscard]] std::size_t bucket_index(Key key) const;
    void insert(Key key, std::uint64_t count);
    void grow();
    void for_each(const auto& visit) const;

    /// A hash table, which stays smaller than a list of all the values would be.
    std::vector<Bucket> buckets_;
    std::size_t used_buckets_ = 0;
    /// The values that found no room there, in parts, so that growing never copies them all.
    std::vector<std::vector<Key>> overflow_;
    /// The last value waits while its slot is fetched from memory.
    Key last_ = 0;
    std::uint64_t count_ = 0;
    bool has_nan_ = false;
};

} // namespace ztune
