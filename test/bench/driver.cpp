// Runs the samplers and the pruners without jobs or a database, for benchmarks that run many
// studies.
//
// It reads one JSON request from each line:
//   {"spec": TEXT}
//       Begins a study. With "keep": true, it keeps the previous study's trials.
//   {"ask": true}
//       Prints the next point or null, the seconds that the suggestion took, and the run time that
//       `slower` allows or null.
//   {"trial": N, "readings": [X, ...]}
//       Adds losses (null for NaN) to a trial's curve until the trial is pruned. Prints how many
//       were added, and whether it was pruned.
//   {"trial": N, "loss": X}
//       Ends a trial: as failed if X is null, or as pruned with "pruned": true. "seconds" may give
//       its run time.
//   {"points": [POINT, ...], "losses": [X, ...]}
//       Prints each parameter's importance (or none), the explained variance, and the CPU seconds.
//   {"stays": [{"point": POINT, "loss": X, "node": NAME, "from": S, "to": S}, ...]}
//       Prints the effects of nodes on these jobs, and the CPU seconds.

#include "analysis/importance.hpp"
#include "analysis/node_effects.hpp"
#include "platform/registry.hpp"
#include "search/curves.hpp"
#include "search/pruners/pruner.hpp"
#include "search/suggester.hpp"

#include <chrono>
#include <cmath>
#include <ctime>
#include <iostream>

namespace {

using namespace ztune;

void answer(const Json& json) {
    std::cout << json.dump() << '\n' << std::flush;
}

class Driver {
public:
    void handle(const Json& request) {
        const auto trial = static_cast<std::size_t>(request["trial"].integer().value_or(-1));
        if (request.has("spec")) {
            begin(request["spec"].text(), request["keep"].is_true());
        } else if (request.has("ask")) {
            ask();
        } else if (request.has("points")) {
            print_importances(request);
        } else if (request.has("stays")) {
            print_node_effects(request["stays"]);
        } else if (request.has("readings")) {
            add_readings(trial, request["readings"]);
        } else {
            end(trial, request);
        }
    }

private:
    void begin(const std::string& text, bool keep) {
        spec_ = parse_spec({"/bench.yaml", text});
        suggester_ = std::make_unique<Suggester>(spec_, spec_.seed.value_or(0));
        pruner_ = make_pruner(spec_);
        history_.resize(keep ? history_.size() : 0);
        steps_.resize(history_.size());
        for (const Observation& observation : history_) {
            suggester_->tell(suggester_->trial_count(), observation);
        }
    }

    void ask() {
        const auto start = std::chrono::steady_clock::now();
        const auto point = suggester_->ask();
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        const auto allowed = point ? pruner_->time_limit(history_, *point) : std::nullopt;
        if (point) {
            history_.emplace_back().point = *point;
            steps_.push_back(0);
            suggester_->tell(suggester_->trial_count(), history_.back());
        }
        answer(Json::object({{"point", point ? point->to_json() : Json()},
                             {"seconds", taken.count()},
                             {"allowed", allowed ? Json(*allowed) : Json()}}));
    }

    void print_importances(const Json& request) const {
        const EncodedSpace space(spec_);
        std::vector<UnitVector> points;
        std::vector<double> losses;
        for (const Json& point : request["points"].items()) {
            losses.push_back(request["losses"].items().at(points.size()).number().value_or(0));
            points.push_back(space.encode(Point::from_stored(point)));
        }
        const std::clock_t start = std::clock();
        const Importances found = compute_importances(space, points, losses);
        const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
        answer(Json::object({{"shares", Json::array({found.shares.begin(), found.shares.end()})},
                             {"explained", found.explained_variance},
                             {"seconds", seconds}}));
    }

    void print_node_effects(const Json& jobs) const {
        const EncodedSpace space(spec_);
        std::vector<JobPlacement> placements;
        for (const Json& job : jobs.items()) {
            placements.push_back({job["node"].text(), job["from"].number().value_or(0),
                                  job["to"].number().value_or(0), job["loss"].number(),
                                  space.encode(Point::from_stored(job["point"]))});
        }
        const std::clock_t start = std::clock();
        Json effects = Json::array();
        for (const NodeEffect& effect : find_node_effects(space, std::move(placements))) {
            effects.push(Json::object({{"overlap", effect.kind == NodeEffect::Kind::overlap},
                                       {"node", effect.node},
                                       {"change", effect.change}}));
        }
        const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
        answer(Json::object({{"effects", effects}, {"seconds", seconds}}));
    }

    void add_readings(std::size_t trial, const Json& readings) {
        Curve& curve = history_.at(trial).curve;
        std::int64_t taken = 0;
        bool pruned = false;
        for (const Json& reading : readings.items()) {
            ++taken;
            const std::int64_t judged = last_step(curve);
            if (++steps_[trial] == spec_.stop_early.next_report_step(judged) &&
                spec_.stop_early.uses_curves()) {
                curve.push_back({steps_[trial], reading.number().value_or(std::nan(""))});
                pruned = !pruner_->reason_to_prune(history_, trial, judged).empty();
            }
            if (pruned) {
                break;
            }
        }
        answer(Json::object({{"taken", taken}, {"pruned", pruned}}));
    }

    void end(std::size_t trial, const Json& request) {
        Observation& observation = history_.at(trial);
        observation.loss = request["loss"].number().value_or(0);
        observation.seconds = request["seconds"].number().value_or(0);
        observation.outcome = request["loss"].is_null() ? Outcome::failed : Outcome::complete;
        observation.outcome = request["pruned"].is_true() ? Outcome::pruned : observation.outcome;
        suggester_->tell(trial, observation);
    }

    Spec spec_;
    std::unique_ptr<Suggester> suggester_ = std::make_unique<Suggester>(spec_, 0);
    std::unique_ptr<Pruner> pruner_ = make_pruner(spec_);
    History history_;
    /// How many readings each trial has had.
    std::vector<std::int64_t> steps_;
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
