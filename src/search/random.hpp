#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace ztune {

/// Random numbers that depend only on a seed and a stream number. The C++ standard specifies the
/// engine but not the distributions' algorithms, so this class has its own.
class Random {
public:
    Random(std::int64_t seed, std::uint32_t stream) : engine_(seeded(seed, stream)) {}

    std::uint64_t bits() { return engine_(); }
    /// Returns a number in [0, 1).
    double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
    std::size_t below(std::size_t count) { return bits() % count; }
    double normal() {
        const double radius = std::sqrt(-2 * std::log(1 - uniform()));
        return radius * std::cos(2 * std::numbers::pi * uniform());
    }

private:
    static std::mt19937_64 seeded(std::int64_t seed, std::uint32_t stream) {
        const auto bits = static_cast<std::uint64_t>(seed);
        std::seed_seq sequence{static_cast<std::uint32_t>(bits),
                               static_cast<std::uint32_t>(bits >> 32U), stream};
        return std::mt19937_64(sequence);
    }

    std::mt19937_64 engine_;
};

} // namespace ztune
