// Checks that a reading is the number that a person would read, whatever its unit or format.
#include "metrics/objective.hpp"
#include "support/test.hpp"

#include <cmath>

using namespace ztune;

namespace {

Spec units_spec(const MetricPattern& pattern) {
    Spec spec;
    spec.objective.pattern = pattern;
    return spec;
}

PatternResult read_objective(const MetricPattern& pattern, std::string_view log,
                             ReadingUnits* units = nullptr) {
    LogReader reader(units_spec(pattern), units);
    reader.feed(log);
    return reader.finish().objective;
}

/// Returns the value and the study's unit, with a `!` for each caveat.
std::string describe_reading(const MetricPattern& pattern, std::string_view log) {
    ReadingUnits units;
    const PatternResult found = read_objective(pattern, log, &units);
    if (!found.value) {
        return "none";
    }
    return std::string(trim(fmt::format("{} {}", *found.value, units["reading"]))) +
           std::string(found.caveats.size(), '!');
}

/// Adds a label to each line of each case, and reads the log with each common kind of regex.
void check_values(const Cases& cases) {
    for (const char* const regex : {"v: {number}", "v: ([0-9.]+)", R"(\bv[=:]\s*{number})"}) {
        for (const auto& [lines, expected] : cases) {
            const std::string log = "v: " + replace_all(lines, "\n", "\nv: ");
            CAPTURE(regex, log);
            CHECK(describe_reading({regex}, log) == expected);
            CHECK(describe_reading({regex}, log + "\n") == expected);
        }
    }
}

void check_regexes(const std::vector<Strings>& cases) {
    for (const Strings& row : cases) {
        CAPTURE(row[0], row[1]);
        CHECK(describe_reading({row[0]}, row[1] + "\n") == row[2]);
    }
}

MetricPattern in_unit(const std::string& unit, Aggregation take = Aggregation::last) {
    MetricPattern pattern{"v: {number}", false, take};
    pattern.unit = unit;
    return pattern;
}

Curve read_curve(const std::string& regex, const std::string& log) {
    Spec spec = units_spec({regex});
    spec.stop_early.rule = StopEarly::Rule::median;
    LogReader reader(spec);
    reader.feed(log);
    return reader.curve();
}

} // namespace

TEST_CASE("readings are converted to the first unit") {
    check_values({
        {"950ms\n1.1s", "1100 ms"},
        {"3 ms\n850\u00B5s", "0.85 ms"},
        {"45 s\n2 min", "120 s"},
        {"45 s\n2m", "120 s"},
        {"1 hour\n90 Minutes", "1.5 hour"},
        {"900MB\n1.5GB", "1500 MB"},
        {"900 MiB\n1.5 GiB", "1536 MiB"},
        {"1 MB\n1 MiB", "1.048576 MB"},
        {"900MB\n1.5G", "1500 MB"},
        {"512 B\n1.5 KB", "1500 B"},
        {"1 MB/s\n8 Gbps", "1000 MB/s"},
        {"900 GFLOP/s\n1.5 TFLOPS", "1500 GFLOP/s"},
        {"4.0it/s\n2.0s/it", "0.5 it/s!"}, // Minimizing a speed gives a caveat.
        {"2.0s/it\n4.0it/s", "0.25 s/it"},
        {"2s/step\n500ms/step", "0.5 s/step"},
        {"100 ms/step\n4 steps/s", "250 ms/step"},
        {"950 tokens/s\n1.2k tok/sec", "1200 tokens/s"},
        {"950 tokens per second\n1.2 ktok/s", "1200 tokens per second"},
        {"2 samples/s\n60 samples/min", "1 samples/s"},
        {"950/s\n1.2k/s", "1200 /s"},
        {"950 W\n1.2 kW", "1200 W"},
        {"2 watts\n500mW", "0.5 watts"},
        {"950 kJ\n1 kWh", "3600 kJ"},
        {"950 MHz\n1.2 GHz", "1200 MHz"},
        {"950 GOPS\n1.2 TOPS", "1200 GOPS"},
        {"950 megabytes\n1.2 Gigabytes", "1200 megabytes"},
        {"950 \u00B1 3 ms\n1.2 +/- 0.1 s", "1200 ms"},
        {"950/80000 MB\n1.2 / 80 GB", "1200 MB"},
        {"950 ms 12 errors\n1.2 s 3 errors", "1200 ms"},
        {"950 ms / step\n1.2 s / step", "1200 ms / step"},
        {"950 ms / loss 3\n1.2 s / loss 2", "1200 ms"},
        {"950 [ms]\n1.2 [s]", "1200 ms"},
        {"45\ts\n2 min 3 epochs", "120 s"},
        {"0\n5 ms\n0", "0 ms"},
        {"60\n5 ms", "5 ms"},
    });
}

TEST_CASE("a suffix multiplies, and a time may have several parts") {
    check_values({
        {"950\n12k", "12000"},
        {"1.1 M params", "1100000"},
        {"350M\n7B", "7000000000"},
        {"950 thousand\n1.2 million", "1200000"},
        {"1.5B", "1500000000"},
        {"350M\n175B", "175000000000!"},
        {"1m30s", "90 s"},
        {"1m30", "90 s"},
        {"2 min 5 s", "125 s"},
        {"1 hour, 2 minutes and 3 seconds", "3723 s"},
        {"1h:02m:03s", "3723 s"},
        {"1s 200ms", "1.2 s"},
        {"5s 12ms/step", "5 s"},
        {"1:23:45", "5025 s"},
        {"01:23.5", "83.5 s"},
        {"1:30 h", "5400 s"},
        {"1 day, 2:03:04", "93784 s"},
        {"23:59:59\n1-02:03:04", "93784 s"},
        {"500 ms\n0m1.5s", "1500 ms"},
    });
}

TEST_CASE("a word after a number is not always its unit") {
    for (const std::string rest : {" min 0.3",
                                   " min 0.3 max 0.9",
                                   " min: 0.3",
                                   " min=0.3",
                                   " min_lr 3",
                                   " min/max 1/2",
                                   " s=3",
                                   " s: 3",
                                   " m: 2",
                                   " m 2",
                                   " k=5",
                                   " M: nan",
                                   " h2",
                                   " s3://bucket",
                                   " tokens/s: 900",
                                   " ms=12",
                                   " dB",
                                   "%",
                                   " step 5",
                                   " train/loss 3",
                                   " m/s",
                                   " (min)",
                                   ", 5 s",
                                   "/10 GB: 3",
                                   "/10 MB/s",
                                   "-12-31",
                                   "x"}) {
        check_values({{"2\n0.4" + rest, "0.4"}, {"2" + rest, "2"}});
    }
    check_regexes({{"loss {number}", "loss 0.4 tok/s 900", "0.4"},
                   {"loss {number}", "loss 0.4 sec/step 0.2", "0.4"},
                   {"loss {number} min {number}", "loss 0.4 min 0.3", "0.4"}});
}

TEST_CASE("different unknown units are never compared without a warning") {
    check_values({
        {"950 g\n1.2 kg\n1.3 kg", "none"},
        {"950mV\n1.2V", "none"},
        {"950 tok\n1.2 Ktok", "none"},
        {"950 USD\n900 USD\n800 EUR\n700 EUR", "700!"},
        {"3 dB\n4 dB", "4"},
        {"2 errors\n1 error", "1"},
        {"3\n2 best", "2"},
        {"3 lr 0.1\n2 epoch 3", "2"},
    });
    CHECK(contains(read_objective(in_unit("kg"), "v: 950 g\n").problem,
                   "in g cannot be converted to kg"));
    check_regexes({{"loss: {number}", "loss: 3 worse\nloss: 2 better", "2"}});
}

TEST_CASE("a speed that labels the next number is not the unit of a score") {
    check_regexes({{"loss: {number}", "loss: 0.9 tok/s 3000\nval_loss: 0.3", "0.3"},
                   {"loss: {number}", "loss: 0.9 ms/batch 30.2", "0.9"}});
}

TEST_CASE("a number is read from inside wrappers such as tensor()") {
    for (const std::string wrapped :
         {"np.float64(0.4)", "numpy.float32(4e-1)", "tensor(0.4)", "tensor([0.4000])",
          "tensor(0.4, device='cuda:0', grad_fn=<MeanBackward0>)", "array([[0.4]], dtype=float32)",
          "Array(0.4, dtype=float32)", "tf.Tensor(0.4, shape=(), dtype=float32)",
          "<tf.Tensor: shape=(), dtype=float32, numpy=0.4>", "Decimal('0.4')", "'0.4'", "\"0.4\"",
          "[0.4]", "(0.4,)"}) {
        check_values({{"0.9\n" + wrapped, "0.4"}});
        for (const char* const regex :
             {R"(v: (\S+))", "v.*?{number}", "v.*{number}", "v: {number} w: {number}"}) {
            CAPTURE(regex, wrapped);
            const std::string rest = contains(regex, "w") ? " w: " + wrapped : "";
            CHECK(describe_reading({regex}, fmt::format("v: {}{}\n", wrapped, rest)) == "0.4");
        }
    }
    check_values({{"1 ms\ntensor(0.5) s", "500 ms"}, {"1 ms\n'0.5 s'", "500 ms"}});
    CHECK(describe_reading({"v: {number}", false, Aggregation::mean},
                           "v: [1] v: tensor(2)\nv: 6\n") == "3");
    CHECK(describe_reading({R"(v:\s+{number})", true}, "v:\n 1\nv:\n tensor(2)\n") == "2");
}

TEST_CASE("an older reading never silently replaces an unreadable last line") {
    for (const std::string last : {"N/A", "None", "null", "'n/a'", "--", "", "np.float64(0.4",
                                   "tensor([0.4, 0.5])", "[0.4, 0.5]", "1.5e-"}) {
        check_values({{"0.9\n" + last, "none"},
                      {last + "\n0.9", "0.9"},
                      {fmt::format("0.9\n{0}\n0.8\n{0}", last), "0.8!"}});
        CHECK(describe_reading(in_unit("", Aggregation::min), "v: 0.9\nv: " + last) == "0.9!");
    }
    check_values({{"0.9\nsaved to disk", "0.9!"}, {"10.9\n 9.4", "9.4"}, {"0.9\n~0.4", "0.4"}});
    check_contains(read_objective({"v: {number}"}, "v: 0.9\nv: None\n").problem, "v: None");
    check_regexes({
        {R"(acc: (0\.\d+))", "acc: 0.9\nacc: 1.000", "1"},
        {R"(acc: (\d+\.\d+))", "acc: 0.9\nacc: 3 epochs ago", "0.9!"},
        {"v={number} s", "v=10.9 s\nv= 9.4 s", "9.4 s"},
        {"v: {number} s", "v: 2 s\nv: N/A", "none"},
        {"loss {number}", "loss 2\nsaving the loss curve\nloss - done", "2"},
        {R"(acc:\s*{number})", "acc: 0.9\nper-class acc:", "0.9!"},
    });
}

TEST_CASE("a unit that the regex names is not applied a second time") {
    check_regexes({
        {"v: {number}k", "v: 12k", "12"},
        {"v: {number} ms", "v: 950 ms", "950 ms"},
        {"v: {number} ms", "v: 950 ms\nv: 1.2 s", "950 ms!"},
        {R"(v: (\d+):\d+)", "v: 1:23", "1"},
        {R"(\d+m{number}s)", "1m30s", "30 s"},
        {"v: -{number}", "v: -3", "3"},
        {"v: {number} samples", "v: 950 samples/s\nv: 1.2k samples/s", "1200"},
        {"{number} samples/s", "950 samples/s\n1.2k samples/s", "1200 samples/s"},
        {"{number}it/s", "2.0s/it\n4.0it/s\n4.0s/it", "0.25 it/s"},
        {"{number}ms/step", "9s 950ms/step\n20s 2s/step", "2000 ms/step"},
        {"{number} it/s", "3 it/s, 0.33 s/it", "3 it/s"},
        {"took {number}s", "took 50s\ntook 1m30s", "90 s"},
        {"{number} s", "took 50 s\ntook 2 min 5 s", "125 s"},
        {"v: {number} ?(?:ms|s)", "v: 950 ms\nv: 1.2 s", "1200 ms"},
        {"v: {number}.*done", "v: 950 ms done\nv: 1.2 s done", "1200 ms"},
        {"v: {number}$", "v: 950\nv: 1.2k", "1200"},
    });
}

TEST_CASE("readings that cannot be converted give no value, and both units are named") {
    const std::vector<Strings> cases{{"5 ms", "3 GB", "in GB", "to ms"},
                                     {"5 it/s", "3 samples/s", "in samples/s", "to it/s"},
                                     {"5 ms", "3", "without a unit", "to ms"},
                                     {"5", "3 ms", "in ms", "no unit"},
                                     {"12k", "3m", "in m", "no unit"}};
    for (const Strings& row : cases) {
        ReadingUnits units;
        CHECK(read_objective(in_unit(""), "v: " + row[0], &units).value);
        const PatternResult found = read_objective(in_unit(""), "v: " + row[1], &units);
        CHECK_FALSE(found.value);
        check_contains(found.problem, row[2]);
        check_contains(found.problem, row[3]);
        CHECK_FALSE(
            read_objective(in_unit("", Aggregation::mean), "v: " + row[0] + "\nv: " + row[1])
                .value);
    }
}

TEST_CASE("a log of bare numbers fails if another log gives the study a unit meanwhile") {
    ReadingUnits units;
    LogReader bare(units_spec(in_unit("")), &units);
    bare.feed("v: 950\n");
    CHECK(read_objective(in_unit(""), "v: 1.2 s\n", &units).value == 1.2);
    CHECK(bare.finish().objective.inconvertible);
}

TEST_CASE("the spec's unit converts, or else labels bare numbers") {
    const std::vector<Strings> cases{
        {"s", "950 ms", "0.95"},      {"s", "3", "3"},          {"GB", "3.5G", "3.5"},
        {"GiB", "512Mi", "0.5"},      {"M", "1.2B", "1200"},    {"ms", "2s/step", "2000"},
        {"it/s", "2s/it", "0.5"},     {"%", "93%", "93"},       {"dB", "31.5 dB", "31.5"},
        {"tokens/s", "12k", "12000"}, {"points", "5 ms", "-1"}, {"s", "5 GB", "-1"}};
    for (const Strings& row : cases) {
        CAPTURE(row[0], row[1]);
        CHECK(
            fmt::format("{}", read_objective(in_unit(row[0]), "v: " + row[1]).value.value_or(-1)) ==
            row[2]);
    }
}

TEST_CASE("maximizing a progress bar's speed uses it/s, even if the bar starts in s/it") {
    Spec spec = units_spec({", {number}"});
    spec.objective.direction = Direction::maximize;
    LogReader reader(spec);
    reader.feed("[00:02, 2.0s/it]\r[00:03, 4.0it/s]\n");
    CHECK(reader.finish().objective.value == 4);
}

TEST_CASE("any spelling of a quantity reads as that quantity") {
    struct Spelling {
        std::string unit;
        double size;
    };
    const std::vector<std::vector<Spelling>> families{
        {{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"seconds", 1}, {"min", 60}, {"h", 3600}},
        {{"MB", 1}, {"GB", 1e3}, {"kB", 1e-3}, {"MiB", 1.048576}, {"GiB", 1073.741824}},
        {{"it/s", 1},
         {"steps/sec", 1},
         {"k it/s", 1e3},
         {"it/min", 1.0 / 60},
         {"s/it", -1},
         {"ms/step", -1e3}}};
    const Strings regexes{"v={number}", "v=([0-9.]+)", "v={number}.*", R"(v=\s*{number}(?#))"};
    const Strings wrappers{"{}", "{}", "{}", "tensor({})", "np.float64({})"};
    const Strings rests{"", "", ", lr=3", " | acc 0.5", " loss=2", ")", " (best)"};
    Random random(16, 0);
    const auto any = [&](const auto& list) { return list[random.below(list.size())]; };
    for (int round = 0; round < 500; ++round) {
        const std::vector<Spelling> family = any(families);
        MetricPattern pattern{any(regexes), false, Aggregation::mean};
        pattern.unit = family[0].unit;
        std::string log;
        double sum = 0;
        const std::size_t count = 1 + random.below(8);
        Spelling spelling = any(family);
        for (std::size_t i = 0; i < count; ++i) {
            spelling = random.below(2) == 0 ? spelling : any(family);
            const double number = static_cast<double>(1 + random.below(99'999)) / 100;
            sum += spelling.size > 0 ? number * spelling.size : -spelling.size / number;
            log += "v=" + replace_all(any(wrappers), "{}", fmt::format("{}", number));
            log += (round % 2 == 0 ? " " : "") + spelling.unit + any(rests) + "\n";
        }
        CAPTURE(pattern.regex, log);
        const PatternResult found = read_objective(pattern, log);
        REQUIRE(std::cmp_equal(found.count, count));
        REQUIRE(std::abs((found.value.value_or(0) * static_cast<double>(count) / sum) - 1) < 1e-12);
        REQUIRE(found.caveats.empty());
    }
}

TEST_CASE("how often a bar is redrawn changes nothing") {
    const Strings starts{"\r", "\r\x1b[2K", "\n\x1b[1A", "\x1b[1G"};
    Random random(17, 0);
    for (int round = 0; round < 200; ++round) {
        Spec spec = units_spec(
            {round % 2 == 0 ? "v={number}" : "v=(.*) ?;", false, Aggregation::mean, 1, 4});
        spec.stop_early.rule = StopEarly::Rule::median;
        std::string log;
        for (int epoch = 1; epoch <= 7; ++epoch) {
            for (std::size_t left = 1 + random.below(5); left > 0; --left) {
                log += starts[random.below(starts.size())] +
                       fmt::format("{}% v={}{};", left, epoch, round % 3 == 0 ? " ms" : "");
            }
            log += random.below(2) == 0 ? "\n" : "\r\n";
        }
        LogReader reader(spec);
        const std::size_t chunk_size = 1 + random.below(60);
        for (std::size_t at = 0; at < log.size(); at += chunk_size) {
            reader.feed(log.substr(at, chunk_size));
        }
        CAPTURE(log, chunk_size);
        REQUIRE(reader.curve() == Curve{{1, 2}, {2, 2.5}, {3, 3}, {4, 3.5}});
        REQUIRE(reader.finish().objective.count == 5);
    }
}

TEST_CASE("repeated values count as readings on ordinary lines, and for speeds") {
    CHECK(read_objective({"v={number}"}, "v=1\nv=1\r\nv=1\n").count == 3);
    const std::string bar = "\r3it/s\r6it/s\r6it/s\n";
    CHECK(read_objective({"{number}it/s", false, Aggregation::mean}, bar).value == 5);
    CHECK(read_curve("{number}it/s", bar) == Curve{{1, 3}, {2, 6}});
}

TEST_CASE("the group named step gives each reading its step number") {
    const std::string log = "step 0 v=9\nstep 500 v=4\nstep 500 v=4\nstep 1,000 v=tensor(4)\n";
    for (const char* const regex :
         {R"(step (?<step>\S+) v={number})", "step (?<step>{number}) v=([0-9.]+)",
          R"(step (?P<step>[\d,]+) (v)=(?<value>\S+))"}) {
        CAPTURE(regex);
        CHECK(read_curve(regex, log) == Curve{{500, 4}, {1000, 4}});
        CHECK(read_objective({regex}, log).count == 3);
    }
    CHECK(read_objective({R"(step (?<step>\d+))"}, "step 7\n").value == 7);
}

TEST_CASE("min_readings counts the readings that remain after skip") {
    const MetricPattern pattern{"v={number}", false, Aggregation::last, 1, 0, 2};
    CHECK(read_objective(pattern, "v=1\nv=2\nv=3\n").value == 3);
    check_contains(read_objective(pattern, "v=1\n\rv=2\rv=2\n").problem,
                   "1 reading, fewer than the 2");
}
