#include "spec/fingerprint.hpp"
#include "support/test.hpp"
#include "util/regex.hpp"
#include "util/yaml.hpp"

using namespace ztune;

namespace {

const char* const example_spec = R"(name: resnet-speed
job:
  kubernetes:
    name: my-training-job
parameters:
  rate: {type: float, low: 1e-5, high: 1e-1, log: true, default: 0.001}
  batch: {type: categorical, choices: [16, 32], default: 32}
patch:
  env:
    BATCH: ${{ batch }}
  command:
    set:
      --rate: ${{ rate }}
objective:
  regex: 'Elapsed time: ([0-9.]+) seconds'
  direction: minimize
trials: 20
)";

std::string edited_spec(const std::string& from, const std::string& to) {
    REQUIRE(contains(example_spec, from));
    return replace_all(example_spec, from, to);
}

} // namespace

TEST_CASE("keys that a spec leaves out get their defaults") {
    const Spec spec = spec_from(edited_spec("name: resnet-speed\n", ""));
    CHECK(spec.name == "spec");
    CHECK(spec.parallel == 1);
    CHECK(spec.max_failures == 10);
    CHECK(spec.cleanup == CleanupPolicy::always);
    CHECK(spec.sampler == SamplerKind::automatic);
    CHECK(spec.objective.pattern.value_or(MetricPattern{"", false, Aggregation::max, 0})
              .aggregation == Aggregation::last);
    CHECK_FALSE(spec.timeout);
    CHECK_FALSE(spec.seed);
}

TEST_CASE("each error in a spec is reported once, with its location and cause") {
    const std::vector<Strings> cases{
        {"trials: 20", "trials: 2.5", "17:9: trials: expected a whole number, found '2.5'"},
        {"trials: 20", "parallel: 0", "must be at least 1"},
        {"trials: 20", "timeout: soon", "not a duration"},
        {"trials: 20", "sampler: gird", "did you mean 'grid'?"},
        {"trials: 20", "sampler: grid", "a grid needs a step for the float 'rate'"},
        {"trials: 20", "Name: x", "the key 'Name' is repeated"},
        {"trials: 20", "metrics: {m: {max: 1}}", "metrics.m.regex is missing"},
        {"trials: 20", "metrics: {batch: {regex: (1)}}", "has this name"},
        {"trials: 20", "---\na: 1", "a second starts here"},
        {"objective:", "objectiv:", "14:1: unknown key 'objectiv' in the spec; did you mean"},
        {"resnet-speed", "a/b", "cannot name a study"},
        {"kubernetes:", "k8s:", "use one of: local, kubernetes"},
        {"job:\n", "job:\n  local: {command: x}\n", "keep exactly one back end"},
        {"name: my-training-job", "kind: Job", "job.kubernetes.name is missing"},
        {"name: my-training-job", "{name: a, file: b}", "both name and file"},
        {"low: 1e-5", "low: 0", "a log scale needs low above 0"},
        {"low: 1e-5", "low: 1", "1e-1 is below low"},
        {"low: 1e-5", "low: tiny", "expected a number, found 'tiny'"},
        {"low: 1e-5, ", "", "parameters.rate.low is missing"},
        {"log: true", "log: yes", "expected true or false"},
        {"log: true", "step: 0", "must be above 0"},
        {"log: true", "choices: [1]", "does not go with this type"},
        {"default: 0.001", "default: 0.5", "0.5 is not one of its values"},
        {"type: float", "type: flaot", "did you mean 'float'?"},
        {"default: 32", "default: 8", "not one of its choices"},
        {"[16, 32]", "[32, 32]", "the choice '32' is repeated"},
        {"[16, 32]", "[]", "expected a list of choices"},
        {"parameters:\n", "parameters:\n  a-b: [1]\n", "only letters, digits"},
        {"parameters:\n", "parameters:\n  idle: [1]\n", "6:3: nothing uses the parameter 'idle'"},
        {"${{ rate }}", "${{ rat }}", "unknown name 'rat'; did you mean 'rate'?"},
        {"${{ rate }}", "${{ rate * }}", "a value is missing"},
        {"BATCH:", "A=B:", "cannot be the name of an environment variable"},
        {"--rate:", "--rate=:", "is not an option"},
        {"    set:", "    remove: [--rate]\n    set:", "both set and removed"},
        {"  env:", "  fields: {spec.x: 1}\n  env:", "not a JSON pointer"},
        {"([0-9.]+)", "([0-9.]+", "missing closing parenthesis"},
        {"([0-9.]+)", "[0-9.]+", "no group for the number"},
        {"  direction: minimize\n", "", "objective.direction is missing"},
        {"  direction:", "  source: duration\n  direction:", "in place of regex"},
        {"  direction:", "  value: speed\n  direction:", "unknown name 'speed'"},
    };
    for (const Strings& one : cases) {
        const std::string message =
            error_of([&] { return spec_from(edited_spec(one[0], one[1])); });
        check_contains(message, one[2]);
        CHECK(message.starts_with("spec.yaml:"));
        CHECK(split(message, "\n").size() == 1);
    }
}

TEST_CASE("a damaged spec is either parsed or refused with error locations") {
    const Strings pieces = split(":|\n| |-|[|]|{|}|'|\"|${{|}}|&a |*a|#|,|~|1|x|\xFF|<<: |? ", "|");
    Regex placed(R"(^spec\.yaml:\d+:\d+: \S)");
    Random random(5, 0);
    for (int i = 0; i < 3000; ++i) {
        const std::string text = mutated(random, example_spec, pieces);
        for (const std::string& line : split(error_of([&] { return spec_from(text); }), "\n")) {
            CAPTURE(text, line);
            REQUIRE(placed.search(line.substr(0, line.find(' ') + 2)));
        }
    }
}

TEST_CASE("the fingerprint ignores budgets, ranges and spacing, but not rules or objectives") {
    const auto changes = [](const std::string& from, const std::string& to) {
        return join(differing_pointers(spec_fingerprint(spec_from(example_spec)),
                                       spec_fingerprint(spec_from(edited_spec(from, to)))),
                    " ");
    };
    CHECK(changes("trials: 20", "trials: 50").empty());
    CHECK(changes("[16, 32]", "[32, 64]").empty());
    CHECK(changes("${{ rate }}", "${{rate}}").empty());
    CHECK(changes("  direction:", "  take: last\n  direction:").empty());
    CHECK(changes("  direction:", "  take: mean\n  direction:") == "/objective/take");
    CHECK(changes("${{ batch }}", "${{ batch * 2 }}") == "/patch/env/BATCH/0");
}

TEST_CASE("the specs that ship with ztune are valid") {
    int count = 0;
    for (const char* const folder : {"specs", "examples"}) {
        for (const auto& file :
             fs::recursive_directory_iterator(fs::path(ZTUNE_SOURCE_DIR) / folder)) {
            const std::string text = file.path().extension() == ".yaml" ? read_yaml_text(file) : "";
            if (contains(text, "\nobjective:")) {
                CHECK_NOTHROW(parse_spec({file.path(), text}));
                ++count;
            }
        }
    }
    CHECK(count >= 5);
}
