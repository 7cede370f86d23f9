#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace ztune::kube {

/// A rolling hash of the last bytes of a text, by which their place can be found in another.
class LogFingerprint {
public:
    static constexpr std::size_t window_size = 512;

    void add(char byte) {
        const auto code = static_cast<unsigned char>(byte);
        hash_ = (hash_ * base) + code - (std::exchange(window_.at(next_), code) * oldest_weight);
        next_ = (next_ + 1) % window_size;
    }

    void add(std::string_view bytes) {
        for (const char byte : bytes.substr(bytes.size() - std::min(bytes.size(), window_size))) {
            add(byte);
        }
    }

    /// It is never 0, and fits a signed number.
    [[nodiscard]] std::uint64_t value() const { return (hash_ >> 1U) | 1U; }

private:
    static constexpr std::uint64_t base = 0x9e37'79b9'7f4a'7c15;
    static constexpr std::uint64_t oldest_weight = [] {
        std::uint64_t weight = 1;
        for (std::size_t k = 0; k < window_size; ++k) {
            weight *= base;
        }
        return weight;
    }();

    std::array<unsigned char, window_size> window_{};
    std::size_t next_ = 0;
    std::uint64_t hash_ = 0;
};

} // namespace ztune::kube
