// The checks before the first job render a number of jobs that does not grow with the parameters.
#include "search/search_helpers.hpp"
#include "search/spec_checks/spec_checks.hpp"

using namespace ztune;

namespace {

/// Returns a spec with the parameters p0, p1 and so on, after the ones in `others`.
Spec large_spec(int count, const std::string& form, const std::string& others = "",
                const std::string& more = "") {
    std::string parameters = others;
    for (int i = 0; i < count; ++i) {
        parameters += fmt::format("p{}: {}, ", i, form);
    }
    return search_spec("{" + parameters + "}", "random", more);
}

Point first_point(const Spec& spec) {
    return suggest(spec, 1, {}).value_or(Point());
}

/// Returns how many distinct choices are tried, and in how many points.
std::pair<std::size_t, int> count_tried(const Spec& spec) {
    std::set<std::string> tried;
    int points = 0;
    test_each_choice(spec, first_point(spec), [&](const Point& point) {
        ++points;
        CHECK(is_feasible(spec, point));
        for (const auto& [name, value] : point.values) {
            tried.insert(name + "=" + value.text());
        }
    });
    return {tried.size(), points};
}

} // namespace

TEST_CASE("each choice of many parameters is tried in a few legal points") {
    const Spec spec =
        large_spec(200, "{choices: [a, b, c], when: {model: big}}",
                   "model: {choices: [small, big], default: small}, ", "constraints: [p3 != p4]");
    const auto [choices, points] = count_tried(spec);
    CHECK(choices == 2 + (200 * 3));
    CHECK(points < 40);
}

TEST_CASE("parameters that are tied in pairs have their choices tried in a few points too") {
    std::string pairs;
    Strings constraints;
    for (int i = 0; i < 100; ++i) {
        pairs += fmt::format("a{0}: [a, b], b{0}: {{choices: [a, b], when: {{a{0}: a}}}}, ", i);
        constraints.push_back(fmt::format("p{} != p{}", i, i + 1));
    }
    const Spec spec =
        large_spec(101, "[a, b, c, d]", pairs, "constraints: [" + join(constraints, ", ") + "]");
    const auto [choices, points] = count_tried(spec);
    CHECK(choices == (200 * 2) + (101 * 4));
    CHECK(points < 60);
}

TEST_CASE("the one bad choice among many parameters is named") {
    const Spec spec = large_spec(200, "{choices: [a, b, c], default: a}");
    CHECK(error_of([&] {
              test_each_choice(spec, first_point(spec), [](const Point& point) {
                  if (has(point.values, std::pair(std::string("p137"), Value::from_text("c")))) {
                      fail("no");
                  }
              });
          }) == "with p137 = \"c\": no");
}

TEST_CASE("many parameters are shown to change the job by a fixed number of jobs") {
    for (const std::string form : {"[a, b, c]", "{type: float, low: 0, high: 1}", "{type: bool}"}) {
        CAPTURE(form);
        const Spec spec = large_spec(60, form);
        int jobs = 0;
        std::string unused;
        const RenderJob render = [&](const Point& point) {
            ++jobs;
            std::string job;
            for (const auto& [name, value] : point.values) {
                job += fmt::format(" --{} {}", name, name == unused ? "1" : value.text());
            }
            return job;
        };
        check_parameters_change_the_job(spec, first_point(spec), render);
        CHECK(jobs == 32);
        if (form == "{type: bool}") {
            unused = "p41";
            check_contains(
                error_of([&] { check_parameters_change_the_job(spec, first_point(spec), render); }),
                "'p41' changes nothing");
        }
    }
}

TEST_CASE("a parameter that changes a rule of patch.env needs no job to show it") {
    Spec spec = large_spec(3, "[1, 2, 3]");
    spec.patch.env = {{"A", Template::parse("${{ p0 * p1 }}")},
                      {"B", Template::parse("${{ p1 * p2 }}")}};
    int jobs = 0;
    const RenderJob render = [&](const Point& point) {
        ++jobs;
        return spec.patch.env[0].second.evaluate(point).text() + " " +
               spec.patch.env[1].second.evaluate(point).text();
    };
    check_parameters_change_the_job(spec, first_point(spec), render);
    CHECK(jobs == 0);
    spec.patch.env[1].second = Template::parse("${{ p1 + 0 * p2 }}");
    check_contains(
        error_of([&] { check_parameters_change_the_job(spec, first_point(spec), render); }),
        "'p2' changes nothing");
}
