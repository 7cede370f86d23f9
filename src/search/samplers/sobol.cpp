#include "search/samplers/sobol.hpp"

#include "search/samplers/sampler.hpp"

#include <bit>

namespace ztune {
namespace {

constexpr unsigned sobol_bits = 32;
/// The random stream for scrambling. Each trial uses its number as a stream, so none uses this one.
constexpr std::uint32_t scramble_stream = 0xFFFFFFFF;

using DirectionNumbers = std::array<std::uint32_t, sobol_bits>;

unsigned polynomial_degree(std::uint32_t polynomial) {
    return sobol_bits - 1 - static_cast<unsigned>(std::countl_zero(polynomial));
}

/// Returns whether the powers of x run through every nonzero remainder of the polynomial. The
/// polynomial is over GF(2), with one bit for each coefficient.
bool is_primitive(std::uint32_t polynomial) {
    const std::uint32_t top = 1U << polynomial_degree(polynomial);
    std::uint32_t power = 1;
    std::uint32_t order = 0;
    while (order == 0 || power != 1) {
        power <<= 1U;
        power ^= (power & top) != 0 ? polynomial : 0;
        ++order;
    }
    return order == top - 1;
}

/// Any odd initial numbers give a Sobol sequence. The polynomial determines the rest.
DirectionNumbers direction_numbers(std::uint32_t polynomial, Random& random) {
    const unsigned degree = polynomial_degree(polynomial);
    DirectionNumbers directions{};
    for (unsigned k = 0; k < sobol_bits; ++k) {
        if (k < degree || degree == 0) {
            const auto odd = degree == 0 ? 1U : static_cast<std::uint32_t>(random.bits() | 1U);
            directions.at(k) = odd << (sobol_bits - 1 - k);
            continue;
        }
        directions.at(k) = directions.at(k - degree) >> degree;
        for (unsigned back = 1; back <= degree; ++back) {
            if (((polynomial >> (degree - back)) & 1U) != 0) {
                directions.at(k) ^= directions.at(k - back);
            }
        }
    }
    return directions;
}

/// Adds each bit to a random set of less significant bits, which preserves the even coverage.
DirectionNumbers scramble(const DirectionNumbers& directions, Random& random) {
    DirectionNumbers result{};
    for (unsigned digit = 0; digit < sobol_bits; ++digit) {
        const std::uint32_t bit = 1U << digit;
        const std::uint32_t spread = bit | (static_cast<std::uint32_t>(random.bits()) & (bit - 1));
        for (unsigned k = 0; k < sobol_bits; ++k) {
            result.at(k) ^= (directions.at(k) & bit) != 0 ? spread : 0;
        }
    }
    return result;
}

/// Gives trial n the n-th point of a Sobol sequence, which covers the space evenly.
class SobolSampler final : public Sampler {
public:
    std::optional<Point> sample(const SampleRequest& request) override {
        if (!sequence_) {
            sequence_.emplace(request.space->size(), request.seed);
        }
        UnitVector units = sequence_->point(request.trial_number);
        request.space->normalize(units, *request.random);
        return request.picker->first_untried({units});
    }

private:
    std::optional<SobolSequence> sequence_;
};

} // namespace

SobolSequence::SobolSequence(std::size_t dimensions, std::int64_t seed) {
    Random random(seed, scramble_stream);
    for (std::uint32_t polynomial = 1; axes_.size() < dimensions; polynomial += 2) {
        if (polynomial == 1 || is_primitive(polynomial)) {
            const DirectionNumbers directions =
                scramble(direction_numbers(polynomial, random), random);
            axes_.push_back({directions, static_cast<std::uint32_t>(random.bits())});
        }
    }
}

std::vector<double> SobolSequence::point(std::uint32_t index) const {
    std::vector<double> units;
    for (const Axis& axis : axes_) {
        std::uint32_t bits = axis.shift;
        for (unsigned k = 0; k < sobol_bits; ++k) {
            bits ^= ((index >> k) & 1U) != 0 ? axis.directions.at(k) : 0;
        }
        units.push_back(static_cast<double>(bits) * 0x1p-32);
    }
    return units;
}

std::unique_ptr<Sampler> make_sobol_sampler() {
    return std::make_unique<SobolSampler>();
}

} // namespace ztune
