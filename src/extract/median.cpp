#include "extract/median.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace ztune {
namespace {

constexpr std::size_t fewest_slots = 64;
constexpr std::size_t most_slots = std::size_t{1} << 19U;
constexpr std::size_t values_for_a_slot = 4;
constexpr std::size_t part_size = 4096;
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

std::uint64_t key_of(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    return bits >= sign_bit ? ~bits : bits | sign_bit;
}

double value_of(std::uint64_t key) {
    return std::bit_cast<double>(key >= sign_bit ? key ^ sign_bit : ~key);
}

} // namespace

void Median::add(double value) {
    has_nan_ = has_nan_ || std::isnan(value);
    if (has_nan_) {
        return;
    }
    const Key before = std::exchange(last_, key_of(value));
    if (!slots_.empty()) {
        __builtin_prefetch(&slots_[home(last_)]);
    }
    if (++count_ > 1) {
        put(before, 1);
    }
    const std::size_t larger = std::max(fewest_slots, 2 * slots_.size());
    if (!rest_.empty() && larger <= most_slots && count_ >= larger * values_for_a_slot) {
        grow();
    }
}

std::size_t Median::home(Key key) const {
    return ((key ^ (key >> 32U)) * 0x9E3779B97F4A7C15U >> 40U) & (slots_.size() - 1);
}

void Median::put(Key key, std::uint64_t count) {
    if (!slots_.empty()) {
        const std::size_t last = slots_.size() - 1;
        std::size_t at = home(key);
        while (slots_[at].count != 0 && slots_[at].key != key) {
            at = (at + 1) & last;
        }
        if (Slot& slot = slots_[at]; slot.count != 0 || used_slots_ < slots_.size() / 4 * 3) {
            used_slots_ += slot.count == 0 ? 1 : 0;
            slot = {key, slot.count + count};
            return;
        }
    }
    if (rest_.empty() || rest_.back().size() == part_size) {
        rest_.emplace_back();
    }
    rest_.back().push_back(key);
}

void Median::grow() {
    const std::size_t size = std::max(fewest_slots, 2 * slots_.size());
    used_slots_ = 0;
    // These come first, and so all find room.
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(size))) {
        if (slot.count != 0) {
            put(slot.key, slot.count);
        }
    }
    for (std::vector<Key>& part : std::exchange(rest_, {})) {
        for (const Key key : std::exchange(part, {})) {
            put(key, 1);
        }
    }
}

void Median::for_each(const auto& visit) const {
    visit(last_, 1);
    for (const Slot& slot : slots_) {
        visit(slot.key, slot.count);
    }
    for (const std::vector<Key>& part : rest_) {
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
        return value_of(middle);
    }
    Key below = 0;
    for_each([&](Key key, std::uint64_t) { below = std::max(below, key < middle ? key : 0); });
    return std::midpoint(value_of(below), value_of(middle));
}

} // namespace ztune
