#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace ztune {

class ByteSet {
public:
    constexpr ByteSet() = default;
    constexpr explicit ByteSet(std::string_view bytes) {
        for (const char c : bytes) {
            add(c);
        }
    }

    constexpr void add(char c) { members_[static_cast<unsigned char>(c)] = true; }
    constexpr void add(const ByteSet& other) {
        for (std::size_t i = 0; i < members_.size(); ++i) {
            members_[i] = members_[i] || other.members_[i];
        }
    }
    [[nodiscard]] constexpr bool has(char c) const {
        return members_[static_cast<unsigned char>(c)];
    }

private:
    std::array<bool, 256> members_{};
};

/// A vector of 16 signed bytes, which GCC and Clang support on every processor. A comparison gives
/// -1 in each byte where it is true, and 0 elsewhere.
using SimdBlock = signed char __attribute__((vector_size(16)));
constexpr std::size_t block_size = sizeof(SimdBlock);

inline SimdBlock load_block(const char* bytes) {
    SimdBlock block;
    std::memcpy(&block, bytes, block_size);
    return block;
}

/// Returns a mask in which bit `i` is set if byte `i` is negative.
inline unsigned sign_mask(SimdBlock block) {
#ifdef __SSE2__
    return static_cast<unsigned>(_mm_movemask_epi8(reinterpret_cast<__m128i>(block)));
#else
    constexpr SimdBlock weights{1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128};
    const SimdBlock weighted = (block < 0) & weights;
    std::array<std::uint64_t, 2> halves{};
    std::memcpy(halves.data(), &weighted, block_size);
    // Multiplying by `ones` puts the sum of the eight bytes into the highest byte.
    constexpr std::uint64_t ones = 0x0101010101010101U;
    return static_cast<unsigned>(((halves[0] * ones) >> 56U) | ((halves[1] * ones) >> 56U << 8U));
#endif
}

inline std::size_t lowest_bit(unsigned bits) {
    return static_cast<std::size_t>(std::countr_zero(bits));
}

} // namespace ztune
