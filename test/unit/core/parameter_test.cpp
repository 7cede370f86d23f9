#include "support/test.hpp"

#include <map>

using namespace ztune;

namespace {

Parameter parameter_from_yaml(const std::string& yaml) {
    return spec_from("job: {local: {command: 'run ${{ x }}'}}\n"
                     "objective: {source: duration, direction: minimize}\n"
                     "parameters: {x: " +
                     yaml + "}")
        .space.at(0);
}

std::string all_values(const Parameter& parameter) {
    Strings texts;
    for (std::uint64_t i = 0; i < parameter.size().value_or(0); ++i) {
        texts.push_back(parameter.at(i).text());
    }
    return join(texts, " ");
}

} // namespace

TEST_CASE("a stepped range has exact values and keeps both ends") {
    for (const auto& [yaml, values] :
         Cases{{"{type: float, low: 0.1, high: 0.7, step: 0.2}", "0.1 0.3 0.5 0.7"},
               {"{type: float, low: -0.3, high: 0.3, step: 0.1}", "-0.3 -0.2 -0.1 0.0 0.1 0.2 0.3"},
               {"{type: float, low: 0.997, high: 1, step: 0.001}", "0.997 0.998 0.999 1.0"},
               {"{type: float, low: 2, high: 2}", "2.0"},
               {"{type: int, low: -2, high: 9, step: 4}", "-2 2 6"},
               {"[64, 8, 1e1]", "8 1e1 64"},
               {"[b, 2, a]", "b 2 a"}}) {
        CHECK(all_values(parameter_from_yaml(yaml)) == values);
    }
}

TEST_CASE("every sampled value is valid for its parameter, and maps back to itself") {
    Random random(4, 0);
    for (const char* const yaml :
         {"{type: float, low: 1e-5, high: 1e-1, log: true}", "{type: float, low: -1, high: 1}",
          "{type: float, low: 1.0000001, high: 1.0000002}",
          "{type: float, low: 0.1, high: 9, step: 0.1, log: true}",
          "{type: int, low: 1, high: 1e10, log: true}", "{type: int, low: 3, high: 50, step: 7}",
          "[a, null, 3]", "{type: bool}"}) {
        const Parameter parameter = parameter_from_yaml(yaml);
        for (int i = 0; i < 300; ++i) {
            const Value value = parameter.from_unit(i < 2 ? i : random.uniform());
            CAPTURE(yaml, value.text());
            REQUIRE(parameter.canonical_value(value) == value);
            REQUIRE(parameter.from_unit(parameter.to_unit(value).value_or(-1)) == value);
        }
    }
}

TEST_CASE("the ends of an integer range are as likely as the rest") {
    const Parameter parameter = parameter_from_yaml("{type: int, low: 1, high: 4}");
    std::map<std::string, int> counts;
    for (int i = 0; i < 400; ++i) {
        ++counts[parameter.from_unit((i + 0.5) / 400).text()];
    }
    CHECK(counts == std::map<std::string, int>{{"1", 100}, {"2", 100}, {"3", 100}, {"4", 100}});
}

TEST_CASE("a float has six digits, and more in a narrow range") {
    CHECK(parameter_from_yaml("{type: float, low: 0, high: 1}").from_unit(1.0 / 3).text() ==
          "0.333333");
    CHECK(parameter_from_yaml("{type: float, low: 1000, high: 1001}").from_unit(1.0 / 3).text() ==
          "1000.33333");
}

TEST_CASE("a default takes the spelling of its choice") {
    CHECK(parameter_from_yaml("{choices: [1e-3, 1e-2], default: 0.001}").default_value ==
          Value::parse_scalar("1e-3"));
    CHECK(parameter_from_yaml("{choices: [a, null], default: null}").default_value == Value());
    CHECK(parameter_from_yaml("{type: float, low: 0, high: 2, default: '1'}").default_value ==
          Value::from_real(1));
}
