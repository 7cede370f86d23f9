// Multiplies two matrices tile by tile, checks the product and prints the time taken.
// With no options, the program runs the textbook loop: one tile, order ijk, one thread.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t side = 720;

/// Row by row. Entries are small whole numbers, so every order of summing gives the same result.
using Matrix = std::vector<double>;

enum class Order : std::uint8_t { ijk, ikj, jki };

struct Options {
    std::size_t tile = side;
    Order order = Order::ijk;
    std::size_t threads = 1;
};

struct Range {
    std::size_t begin;
    std::size_t end;
};

std::size_t parse_count(std::string_view text) {
    std::size_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc{} || end != text.data() + text.size() || count < 1 || count > side) {
        throw std::invalid_argument("expected a number from 1 to " + std::to_string(side) +
                                    ", not " + std::string(text));
    }
    return count;
}

Order parse_order(std::string_view text) {
    if (text == "ijk") {
        return Order::ijk;
    }
    if (text == "ikj") {
        return Order::ikj;
    }
    if (text == "jki") {
        return Order::jki;
    }
    throw std::invalid_argument("expected ijk, ikj or jki, not " + std::string(text));
}

Options parse_options(const std::vector<std::string_view>& words) {
    Options options;
    for (std::size_t at = 0; at < words.size(); at += 2) {
        const bool has_value = at + 1 < words.size();
        if (has_value && words[at] == "--tile") {
            options.tile = parse_count(words[at + 1]);
        } else if (has_value && words[at] == "--order") {
            options.order = parse_order(words[at + 1]);
        } else if (has_value && words[at] == "--threads") {
            options.threads = parse_count(words[at + 1]);
        } else {
            throw std::invalid_argument(
                "the options are --tile N, --order ijk|ikj|jki and --threads N");
        }
    }
    return options;
}

std::vector<double> random_digits(std::size_t count, std::minstd_rand& random) {
    std::vector<double> digits(count);
    for (double& digit : digits) {
        digit = static_cast<double>(1 + (random() % 9));
    }
    return digits;
}

template <typename Body> void nest(Range outer, Range middle, Range inner, Body body) {
    for (std::size_t x = outer.begin; x < outer.end; ++x) {
        for (std::size_t y = middle.begin; y < middle.end; ++y) {
            for (std::size_t z = inner.begin; z < inner.end; ++z) {
                body(x, y, z);
            }
        }
    }
}

void multiply_tile(const Matrix& a, const Matrix& b, Matrix& c, Order order, Range is, Range js,
                   Range ks) {
    const auto add = [&](std::size_t i, std::size_t j, std::size_t k) {
        c[(i * side) + j] += a[(i * side) + k] * b[(k * side) + j];
    };
    switch (order) {
    case Order::ijk:
        nest(is, js, ks, add);
        break;
    case Order::ikj:
        nest(is, ks, js, [&](auto i, auto k, auto j) { add(i, j, k); });
        break;
    case Order::jki:
        nest(js, ks, is, [&](auto j, auto k, auto i) { add(i, j, k); });
        break;
    }
}

void multiply_rows(const Matrix& a, const Matrix& b, Matrix& c, Options options, Range rows) {
    const auto tile_at = [&](std::size_t begin, std::size_t limit) {
        return Range{begin, std::min(begin + options.tile, limit)};
    };
    for (std::size_t i = rows.begin; i < rows.end; i += options.tile) {
        for (std::size_t k = 0; k < side; k += options.tile) {
            for (std::size_t j = 0; j < side; j += options.tile) {
                multiply_tile(a, b, c, options.order, tile_at(i, rows.end), tile_at(j, side),
                              tile_at(k, side));
            }
        }
    }
}

Matrix multiply(const Matrix& a, const Matrix& b, Options options) {
    Matrix c(side * side);
    std::vector<std::thread> threads;
    for (std::size_t part = 0; part < options.threads; ++part) {
        const Range rows{side * part / options.threads, side * (part + 1) / options.threads};
        threads.emplace_back([&, rows] { multiply_rows(a, b, c, options, rows); });
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
    return c;
}

std::vector<double> times_vector(const Matrix& matrix, const std::vector<double>& vector) {
    std::vector<double> result(side);
    for (std::size_t i = 0; i < side; ++i) {
        for (std::size_t j = 0; j < side; ++j) {
            result[i] += matrix[(i * side) + j] * vector[j];
        }
    }
    return result;
}

} // namespace

int main(int argc, char** argv) try {
    const Options options = parse_options({argv + 1, argv + argc});
    std::minstd_rand random; // NOLINT(bugprone-random-generator-seed): every trial does equal work
    const Matrix a = random_digits(side * side, random);
    const Matrix b = random_digits(side * side, random);

    const auto start = std::chrono::steady_clock::now();
    const Matrix c = multiply(a, b, options);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

    // Freivalds' check: if C is AB, then Cx is A(Bx) for a random x.
    const std::vector<double> x = random_digits(side, random);
    if (times_vector(c, x) != times_vector(a, times_vector(b, x))) {
        throw std::runtime_error("the product is wrong");
    }
    std::printf("The product is correct.\nElapsed time: %.4f seconds\n", elapsed.count());
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "quickstart-workload: %s\n", error.what());
    return 1;
}
