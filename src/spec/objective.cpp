#include "spec/names.hpp"
#include "spec/parts.hpp"
#include "spec/pattern.hpp"

namespace ztune {
namespace {

void read_regex(const Yaml& node, const Section& section, Reading& reading) {
    reading.regex = to_text(node);
    // A YAML block ends with a line end that nobody means as part of the pattern.
    if (!reading.multiline && reading.regex.ends_with('\n')) {
        reading.regex.pop_back();
    }
    const auto warn = [&](std::string_view advice) {
        section.mistakes().warn(node, fmt::format("{} {}", section.path("regex"), advice));
    };
    if (compile_pattern(reading.regex).ignores_placeholder) {
        warn("takes its number from group 1, not from {number}; to take that, write "
             "(?<value>{number}), or make the groups before it (?:...); a parenthesis of the log's "
             "own is \\(");
    }
    if (contains_any(reading.regex, "\a\b\f\v\x1b")) {
        warn("holds a control character: in \"double quotes\" YAML reads \\b as a backspace, so "
             "write a regex in 'single quotes'");
    }
}

Reading read_reading(const Section& section) {
    Reading reading;
    section.read("multiline", [&](const Yaml& node) { reading.multiline = to_boolean(node); });
    section.read("regex", [&](const Yaml& node) { read_regex(node, section, reading); });
    section.read_word("take", {"last", "first", "min", "max", "mean", "median", "harmonic_mean"},
                      reading.take);
    section.read("skip", [&](const Yaml& node) { reading.skip = to_integer(node, 0); });
    section.read("stop_after", [&](const Yaml& node) {
        reading.stop_after =
            to_integer(node, 1, std::numeric_limits<std::int64_t>::max() - reading.skip);
    });
    return reading;
}

void read_metric(const Yaml::Entry& entry, Mistakes& mistakes, Spec& spec) {
    Metric& metric = spec.metrics.emplace_back();
    metric.name = to_text(entry.key);
    if (metric.name == "reading" || spec.places.contains(metric.name)) {
        fail("a parameter or the objective's reading has this name; choose another");
    }
    const Section section(entry.value, "metrics." + metric.name,
                          {"regex", "multiline", "take", "skip", "min", "max"}, mistakes);
    section.require("regex", "a pattern such as 'memory: {number}'", [](const Yaml&) {});
    metric.reading = read_reading(section);
    section.read("min", [&](const Yaml& node) { metric.min = to_number(node).number(); });
    section.read("max", [&](const Yaml& node) {
        metric.max = to_number(node).number();
        if (metric.min && *metric.max < *metric.min) {
            fail("{} is below min, so no trial could be the best", node.text);
        }
    });
}

void read_value(const Yaml& node, Spec& spec) {
    const std::string text = to_text(node);
    std::string_view bare = trim(text);
    if (bare.starts_with("${{") && bare.ends_with("}}")) {
        bare = bare.substr(3, bare.size() - 5);
    }
    spec.objective.value = Expression::parse(bare);
    Strings known = parameter_names(spec);
    known.emplace_back("reading");
    for (const Metric& metric : spec.metrics) {
        known.push_back(metric.name);
    }
    check_known(spec.objective.value.names(), known);
}

void read_source(const Section& section, const std::filesystem::path& folder,
                 Objective& objective) {
    const bool has_regex = section.find("regex") != nullptr;
    section.read("source", [&](const Yaml& node) {
        to_word(node, {"duration"});
        objective.duration = true;
        if (has_regex) {
            fail("it stands in place of regex; keep one of the two");
        }
    });
    section.read("exec", [&](const Yaml& node) {
        objective.exec = to_hook(node, folder);
        if (has_regex || objective.duration) {
            fail("it stands in place of regex and source; keep one of them");
        }
    });
    if (has_regex) {
        objective.reading = read_reading(section);
        return;
    }
    if (section.find("source") == nullptr && section.find("exec") == nullptr &&
        has(objective.value.names(), "reading")) {
        section.complain("regex", "objective.regex is missing: a pattern such as 'loss: {number}', "
                                  "or 'source: duration' for the job's run time");
        return;
    }
    for (const std::string_view key : {"take", "skip", "multiline", "stop_after"}) {
        if (section.find(key) != nullptr) {
            section.complain(key, section.path(key) + " needs objective.regex");
        }
    }
}

} // namespace

void read_objective(const Section& top, const std::filesystem::path& folder, Spec& spec) {
    top.each("metrics",
             [&](const Yaml::Entry& entry) { read_metric(entry, top.mistakes(), spec); });
    top.require("objective", "a regex for the number in the log, and a direction",
                [&](const Yaml& node) {
                    const Section section(node, "objective",
                                          {"regex", "direction", "source", "value", "take", "skip",
                                           "multiline", "stop_after", "exec"},
                                          top.mistakes());
                    section.require("direction", "minimize or maximize", [&](const Yaml& word) {
                        spec.objective.direction =
                            static_cast<Direction>(to_word(word, {"minimize", "maximize"}));
                    });
                    section.read("value", [&](const Yaml& value) { read_value(value, spec); });
                    read_source(section, folder, spec.objective);
                });
}

} // namespace ztune
