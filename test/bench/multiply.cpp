// The program behind tables/matmul.json.

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

namespace {

using Index = std::array<std::size_t, 3>;

constexpr std::size_t size = 256;

struct Matrices {
    std::size_t stride;
    std::vector<float> a = std::vector<float>(size * stride, 1);
    std::vector<float> b = a;
    std::vector<float> c = a;
};

/// The loops run over i, j and k, which are 0, 1 and 2, in this order.
template <std::size_t outer, std::size_t middle, std::size_t inner>
void multiply_tile(Matrices& m, const Index& from, const Index& tile) {
    Index at{};
    for (at[outer] = from[outer]; at[outer] < from[outer] + tile[outer]; ++at[outer]) {
        for (at[middle] = from[middle]; at[middle] < from[middle] + tile[middle]; ++at[middle]) {
            for (at[inner] = from[inner]; at[inner] < from[inner] + tile[inner]; ++at[inner]) {
                m.c[(at[0] * m.stride) + at[1]] +=
                    m.a[(at[0] * m.stride) + at[2]] * m.b[(at[2] * m.stride) + at[1]];
            }
        }
    }
}

} // namespace

extern "C" float multiply(unsigned rows, unsigned columns, unsigned depth, const char* order,
                          unsigned padding) {
    constexpr std::array loops{&multiply_tile<0, 1, 2>, &multiply_tile<0, 2, 1>,
                               &multiply_tile<1, 0, 2>, &multiply_tile<1, 2, 0>,
                               &multiply_tile<2, 0, 1>, &multiply_tile<2, 1, 0>};
    const auto loop = loops.at(std::string_view("ijk ikj jik jki kij kji").find(order) / 4);
    Matrices matrices{size + padding};
    for (std::size_t i = 0; i < size; i += rows) {
        for (std::size_t j = 0; j < size; j += columns) {
            for (std::size_t k = 0; k < size; k += depth) {
                loop(matrices, {i, j, k}, {rows, columns, depth});
            }
        }
    }
    return matrices.c[0];
}
