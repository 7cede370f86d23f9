#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace ztune {

/// A scrambled Sobol sequence. If an axis is cut into 2^k equal parts, any aligned run of 2^k
/// points has one point in each part.
class SobolSequence {
public:
    SobolSequence(std::size_t dimensions, std::int64_t seed);

    [[nodiscard]] std::vector<double> point(std::uint32_t index) const;

private:
    struct Axis {
        std::array<std::uint32_t, 32> directions{};
        std::uint32_t shift = 0;
    };
    std::vector<Axis> axes_;
};

} // namespace ztune
