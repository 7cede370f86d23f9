#include "metrics/median.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace ztune {
namespace {

constexpr std::size_t min_buckets = 64;
constexpr std::size_t max_buckets = std::size_t{1} << 19U;
constexpr std::size_t values_per_bucket = 4;
constexpr std::size_t overflow_chunk_size = 4096;
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

std::uint64_t to_sort_key(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return bits >= sign_bit ? ~bits : bits | sign_bit;
}

double from_sort_key(std::uint64_t key) {
    return std::bit_cast<double>(key >= sign_bit ? key ^ sign_bit : ~key);
}

} // namespace

void Median::add(double value) {
    has_nan_ = has_nan_ || std::isnan(value);
    if (has_nan_) {
        return;
    }
    const Key before = std::exchange(last_, to_sort_key(value));
    if (!buckets_.empty()) {
        __builtin_prefetch(&buckets_[bucket_index(last_)]);
    }
    if (++count_ > 1) {
        insert(before, 1);
    }
    const std::size_t larger = std::max(min_buckets, 2 * buckets_.size());
    if (!overflow_.empty() && larger <= max_buckets && count_ >= larger * values_per_bucket) {
        grow();
    }
}

std::size_t Median::bucket_index(Key key) const {
    return ((key ^ (key >> 32U)) * 0x9E3779B97F4A7C15U >> 40U) & (buckets_.size() - 1);
}

void Median::insert(Key key, std::uint64_t count) {
    if (!buckets_.empty()) {
        const std::size_t last = buckets_.size() - 1;
        std::size_t at = bucket_index(key);
        while (buckets_[at].count != 0 && buckets_[at].key != key) {
            at = (at + 1) & last;
        }
        if (Bucket& slot = buckets_[at];
            slot.count != 0 || used_buckets_ < buckets_.size() / 4 * 3) {
            used_buckets_ += slot.count == 0 ? 1 : 0;
            slot = {key, slot.count + count};
            return;
        }
    }
    if (overflow_.empty() || overflow_.back().size() == overflow_chunk_size) {
        overflow_.emplace_back();
    }
    overflow_.back().push_back(key);
}

void Median::grow() {
    const std::size_t size = std::max(min_buckets, 2 * buckets_.size());
    used_buckets_ = 0;
    // These come first, and so all find room.
    for (const Bucket& slot : std::exchange(buckets_, std::vector<Bucket>(size))) {
        if (slot.count != 0) {
            insert(slot.key, slot.count);
        }
    }
    for (std::vector<Key>& part : std::exchange(overflow_, {})) {
        for (const Key key : std::exchange(part, {})) {
            insert(key, 1);
        }
    }
}

void Median::for_each(const auto& visit) const {
    visit(last_, 1);
    for (const Bucket& slot : buckets_) {
        visit(slot.key, slot.count);
    }
    for (const std::vector<Key>& part : overflow_) {
        for (const Key key : part) {
            visit(key, 1);
        }
    }
}

double Median::result() const {
    if (has_nan_) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    // Finds the upper middle key byte by byte; `rank` is its place among those that start alike.
    Key middle = 0;
    std::uint64_t rank = count_ / 2;
    for (unsigned shift = 64; shift > 0;) {
        shift -= 8;
        std::array<std::uint64_t, 256> counts{};
        for_each([&](Key key, std::uint64_t count) {
            if (const Key byte = (key ^ middle) >> shift; byte < counts.size()) {
                counts[byte] += count;
            }
        });
        Key byte = 0;
        for (; rank >= counts[byte]; ++byte) {
            rank -= counts[byte];
        }
        middle |= byte << shift;
    }
    if (count_ % 2 == 1 || rank > 0) {
        return from_sort_key(middle);
    }
    Key below = 0;
    for_each([&](Key key, std::uint64_t) { below = std::max(below, key < middle ? key : 0); });
    return std::midpoint(from_sort_key(below), from_sort_key(middle));
}

} // namespace ztune
