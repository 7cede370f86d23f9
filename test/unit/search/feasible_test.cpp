#include "search/search_helpers.hpp"
#include "search/spec_checks/spec_checks.hpp"

using namespace ztune;

namespace {

/// Returns one parameter of this form for each letter.
std::string parameters_named(std::string_view letters, const std::string& form) {
    std::string text;
    for (const char letter : letters) {
        text += fmt::format("{}: {}, ", letter, form);
    }
    return "{" + text + "}";
}

} // namespace

TEST_CASE("every sampler satisfies the constraints, even if they leave a tiny part of the space") {
    const std::string hundred = "{type: int, low: 1, high: 100}";
    for (const auto& [parameters, constraints] : Cases{
             {parameters_named("abc", hundred), "a * b * c == 720"},
             {parameters_named("abcdefgh", hundred), "a + b + c + d + e + f + g + h == 60"},
             {parameters_named("abcdefg", hundred), "a < b < c < d < e < f < g"},
             {parameters_named("abc", hundred), "'a % 16 == 0', 'b % a == 0', 'c // (b - a) > 1'"},
             {parameters_named("ab", "{type: float, low: 0, high: 1}"),
              "'0.3 < a - b < 0.3001'"}}) {
        for (const std::string sampler : all_samplers) {
            if (sampler == "grid" && contains(parameters, "float")) {
                continue;
            }
            CAPTURE(constraints, sampler);
            const Spec spec =
                search_spec(parameters, sampler, "constraints: [" + constraints + "]");
            const History history = run_search(spec, 1, sampler == "grid" ? 2 : 12, scrambled_loss);
            CHECK(distinct_points(history) == (sampler == "grid" ? 2 : 12));
            for (const Observation& observation : history) {
                for (const Constraint& constraint : spec.constraints) {
                    CHECK(constraint.condition.evaluate(observation.point).truthy());
                }
            }
        }
    }
}

TEST_CASE("every sampler visits exactly the feasible points of a conditional space") {
    for (const std::string sampler : all_samplers) {
        const Spec spec =
            search_spec("{nesterov: {type: bool, when: {momentum: 9}}, "
                        "momentum: {choices: [0, 5, 9], when: {optimizer: [sgd, rms]}}, "
                        "optimizer: [adam, sgd, rms]}",
                        sampler, "constraints: [momentum > 0]");
        Strings points;
        for (const Observation& observation : run_search(spec, 1, 100, scrambled_loss)) {
            points.push_back(observation.point.describe());
        }
        std::ranges::sort(points);
        CHECK(join(points, "; ") ==
              "momentum=5 optimizer=rms; momentum=5 optimizer=sgd; "
              "nesterov=false momentum=9 optimizer=rms; nesterov=false momentum=9 optimizer=sgd; "
              "nesterov=true momentum=9 optimizer=rms; nesterov=true momentum=9 optimizer=sgd; "
              "optimizer=adam");
        CHECK(grid_exceeds(spec, 6));
        CHECK_FALSE(grid_exceeds(spec, 7));
    }
}

TEST_CASE("enqueued points follow trial 0, and none is tried twice") {
    for (const std::string sampler : all_samplers) {
        const Spec spec = search_spec(
            "{kind: {choices: [a, b], default: a}, n: {type: int, low: 1, high: 999, default: 5}, "
            "m: {choices: [1, 2], when: {kind: b}}}",
            sampler,
            "enqueue: [{kind: a, n: 5}, {kind: a, n: 7}, {n: 7, kind: a}, {m: 2}, {n: 5}]");
        const History history = run_search(spec, 1, 5, scrambled_loss);
        CHECK(history.at(0).point.describe() == "kind=a n=5");
        CHECK(history.at(1).point.describe() == "kind=a n=7");
        CHECK(number_at(history.at(2).point, "m") == 2);
        CHECK(std::ranges::any_of(
            history.begin() + 2, history.begin() + 4, [](const auto& observation) {
                return observation.point.describe().starts_with("kind=b n=5 ");
            }));
        CHECK(distinct_points(history) == 5);
    }
}

TEST_CASE("an error names the constraint or entry that leaves no feasible point") {
    const std::string parameters = "{a: {choices: [1, 2, 4], default: 4}, b: [1, 2, 4], k: [x, y], "
                                   "m: {type: float, low: 0, high: 1, when: {k: x}}}";
    for (const auto& [more, cause] : Cases{
             {"constraints: [a > 0, a * b == 3]",
              "spec.yaml:5:22: constraints: no point was found that satisfies 'a * b == 3';"},
             {"constraints: [a > b, b > 1, a < 4]", "'a < 4' together with the constraints before"},
             {"constraints: [a * b]", "not true or false"},
             {"constraints: [k > 1]", "cannot compare"},
             {"constraints: [b > 0, a < 4]", "the defaults, which are trial 0, break 'a < 4'"},
             {"constraints: [a >= b]\nenqueue: [{a: 1, b: 2}]",
              "spec.yaml:6:11: enqueue: no point with a=1 b=2 satisfies the constraint 'a >= b'"},
             {"enqueue: [{k: y, m: 0.5}]", "'when' does not hold"},
             {"constraints: [c > 1]", "unknown name 'c'"},
             {"enqueue: [{a: 3}]", "enqueue.a: '3' is not one of its choices"},
             {"enqueue: [3]", "expected parameters with their values"},
             {"warm_start: [old.db]", "{db: old.db, study: resnet}"}}) {
        check_contains(error_of([&] { check_feasibility(search_spec(parameters, "auto", more)); }),
                       cause);
    }
    check_contains(
        check_feasibility(search_spec(parameters, "auto", "constraints: 8 // (a - b) > 0")).at(0),
        "cannot be evaluated");
}

TEST_CASE("a when must name a parent and values that the parent can have") {
    for (const auto& [parameters, cause] :
         Cases{{"{a: {type: bool, when: {b: 1}}}", "unknown name 'b'"},
               {"{a: {type: bool, when: {b: 3}}, b: [1, 2]}", "'3' is not one of its choices"},
               {"{a: {type: bool, when: {b: []}}, b: [1, 2]}", "would never exist"},
               {"{a: {type: bool, when: {b: 1}}, b: {type: float, low: 0, high: 1}}", "no step"},
               {"{a: {type: bool, when: {b: true}}, b: {type: bool, when: {a: true}}}", "cycle"},
               {"{a: {type: bool, when: b > 1}, b: [1, 2]}", "expected a map"}}) {
        check_contains(error_of([&] { search_spec(parameters); }), cause);
    }
}
