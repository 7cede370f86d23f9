// The samplers with no jobs and no database, for benchmarks that run many studies.
//
// It reads one JSON request a line:
//   {"spec": TEXT}           begins a study. With "keep": true it goes on from the one before.
//   {"ask": true}            prints the next point, or null, and the seconds that it took.
//   {"trial": N, "loss": X}  ends a trial, as failed if X is null.

#include "search/suggest.hpp"

#include <chrono>
#include <iostream>

namespace {

using namespace ztune;

class Driver {
public:
    void handle(const Json& request) {
        if (request.has("spec")) {
            spec_ = parse_spec({"/bench.yaml", request["spec"].text()});
            history_.resize(request["keep"].is_true() ? history_.size() : 0);
        } else if (request.has("ask")) {
            ask();
        } else {
            Observation& seen =
                history_.at(static_cast<std::size_t>(request["trial"].integer().value_or(-1)));
            seen.loss = request["loss"].number().value_or(0);
            seen.outcome = request["loss"].is_null() ? Observation::Outcome::bad
                                                     : Observation::Outcome::measured;
        }
    }

private:
    void ask() {
        const auto start = std::chrono::steady_clock::now();
        const auto point = suggest(spec_, spec_.seed.value_or(0), history_);
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        if (point) {
            history_.emplace_back().point = *point;
        }
        const Json answer = Json::object(
            {{"point", point ? point->to_json() : Json()}, {"seconds", taken.count()}});
        std::cout << answer.dump() << '\n' << std::flush;
    }

    Spec spec_;
    History history_;
};

} // namespace

int main() {
    try {
        Driver driver;
        for (std::string line; std::getline(std::cin, line);) {
            driver.handle(Json::parse(line));
        }
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
    return 0;
}
