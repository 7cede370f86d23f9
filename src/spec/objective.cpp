#include "spec/names.hpp"
#include "spec/pattern.hpp"
#include "spec/readers.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

void read_regex(const Yaml& node, MetricPattern& pattern) {
    std::string regex = to_text(node);
    // A YAML block ends with a newline that is not meant to be part of the pattern.
    if (!pattern.multiline && regex.ends_with('\n')) {
        regex.pop_back();
    }
    compile_pattern(regex);
    pattern.regex = regex;
}

MetricPattern read_metric_pattern(const SpecSection& section) {
    MetricPattern pattern;
    section.read("multiline", [&](const Yaml& node) { pattern.multiline = to_boolean(node); });
    section.read("regex", [&](const Yaml& node) { read_regex(node, pattern); });
    section.read_enum("take", aggregation_names(), pattern.aggregation);
    section.read("skip", [&](const Yaml& node) { pattern.skip = to_integer(node, 0); });
    section.read("stop_after", [&](const Yaml& node) {
        pattern.stop_after =
            to_integer(node, 1, std::numeric_limits<std::int64_t>::max() - pattern.skip);
    });
    section.read("min_readings", [&](const Yaml& node) {
        pattern.min_readings = to_integer(node, 1);
        if (pattern.stop_after > 0 && pattern.min_readings > pattern.stop_after) {
            fail("stop_after keeps only {} readings, so every trial would fail",
                 pattern.stop_after);
        }
    });
    return pattern;
}

/// Reads a name or a unit, which must fit on one line of a report.
std::string to_display_name(const Yaml& node) {
    constexpr std::size_t longest = 100;
    const std::string text(trim(to_text(node)));
    if (text.empty() || text.size() > longest || printable(text) != text ||
        contains_any(text, "\n\t")) {
        fail("expected one line of text, of at most {} bytes", longest);
    }
    return text;
}

/// Throws `Error` if `unit` differs from a unit that is literally in the regex. Such readings are
/// never converted, so `unit` would mislabel them.
void check_unit_fits_regex(const MetricPattern& pattern) {
    const std::string& text = pattern.unit;
    const auto wanted = parse_unit(text);
    if (!wanted || pattern.regex.empty()) {
        return;
    }
    const auto spelled = compile_pattern(pattern.regex).unit;
    if (spelled && convert_unit(2, *spelled, *wanted).value_or(2) != 2) {
        fail("the regex spells out '{0}', so its readings stay in {0}. To convert them to {1}, "
             "take '{0}' out of the regex",
             spelled->text, text);
    }
}

void read_metric(const Yaml::Entry& entry, Diagnostics& diagnostics, Spec& spec) {
    Metric& metric = spec.metrics.emplace_back();
    metric.name = to_text(entry.key);
    if (metric.name == "reading" || spec.parameter_locations.contains(metric.name)) {
        fail("a parameter or the objective's reading has this name; choose another");
    }
    const SpecSection section(
        entry.value, "metrics." + metric.name,
        {"regex", "multiline", "take", "skip", "min", "max", "unit", "min_readings"}, diagnostics);
    section.require("regex", "a pattern such as 'memory: {number}'", [](const Yaml&) {});
    metric.pattern = read_metric_pattern(section);
    section.read("unit", [&](const Yaml& node) {
        metric.pattern.unit = to_display_name(node);
        check_unit_fits_regex(metric.pattern);
    });
    section.read("min", [&](const Yaml& node) { metric.min = to_number(node).number(); });
    section.read("max", [&](const Yaml& node) {
        metric.max = to_number(node).number();
        if (metric.min && *metric.max < *metric.min) {
            fail("{} is below min, so no trial could be the best", node.text);
        }
    });
}

void read_objective_value(const Yaml& node, Spec& spec) {
    spec.objective.value = to_expression(node);
    Strings known = parameter_names(spec);
    known.emplace_back("reading");
    for (const Metric& metric : spec.metrics) {
        known.push_back(metric.name);
    }
    check_known_names(spec.objective.value.names(), known);
}

void read_objective_source(const SpecSection& section, const std::filesystem::path& folder,
                           Objective& objective) {
    const bool has_regex = section.find("regex") != nullptr;
    section.read("source", [&](const Yaml& node) {
        to_keyword_index(node, {"duration"});
        objective.duration = true;
        if (has_regex) {
            fail("it is used in place of regex; keep one of the two");
        }
    });
    section.read("exec", [&](const Yaml& node) {
        objective.exec = to_hook(node, folder);
        if (has_regex || objective.duration) {
            fail("it is used in place of regex and source; keep one of them");
        }
    });
    if (has_regex) {
        objective.pattern = read_metric_pattern(section);
        return;
    }
    if (section.find("source") == nullptr && section.find("exec") == nullptr &&
        has(objective.value.names(), "reading")) {
        section.add_error("regex",
                          "objective.regex is missing: a pattern such as 'loss: {number}', "
                          "or 'source: duration' for the job's run time");
        return;
    }
    for (const std::string_view key : {"take", "skip", "multiline", "stop_after", "min_readings"}) {
        if (section.find(key) != nullptr) {
            section.add_error(key, section.path(key) + " needs objective.regex");
        }
    }
}

/// Sets the objective's expression to convert the run time from seconds to the objective's unit.
void convert_run_time(Objective& objective) {
    const auto unit = parse_unit(objective.unit);
    if (!unit || !unit->is_time()) {
        fail("the run time cannot be converted from s to {}; give a unit of time, such as min",
             objective.unit);
    }
    if (unit->scale > 1) {
        objective.value =
            Expression::parse(fmt::format("reading / {}", scale_decimal(1, unit->scale)));
    } else if (unit->scale < 1) {
        objective.value =
            Expression::parse(fmt::format("reading * {}", scale_decimal(1, 1 / unit->scale)));
    }
}

std::string name_in_regex(const std::string& regex) {
    const CompiledPattern pattern = compile_pattern(regex);
    if (!pattern.context.label.empty()) {
        return pattern.context.label;
    }
    if (!pattern.unit) {
        return pattern.context.word.size() > 1 ? pattern.context.word : "";
    }
    if (pattern.unit->is_rate()) {
        return "throughput";
    }
    return pattern.unit->measure == Unit::time ? "time" : "size";
}

/// Returns the name of the hook's script, such as `score` for `python3 tools/score.py`.
std::string name_of_script(const Hook& hook) {
    for (const std::string& word : hook.argv) {
        const std::filesystem::path path(word);
        if (path.has_extension() && is_identifier(path.extension().string().substr(1)) &&
            is_identifier(replace_all(path.stem().string(), "-", "_")) && !contains(word, " ")) {
            return path.stem();
        }
    }
    return "";
}

/// Returns a name for the reading, or an empty string if the spec gives no hint.
std::string name_of_reading(const Objective& objective) {
    if (objective.duration) {
        return "run time";
    }
    if (objective.exec) {
        return name_of_script(*objective.exec);
    }
    return objective.pattern && !objective.pattern->regex.empty()
               ? name_in_regex(objective.pattern->regex)
               : "";
}

/// Returns the name that reports use for an objective whose spec gives no `name`.
std::string default_objective_name(const Objective& objective) {
    constexpr std::size_t longest = 60;
    const std::string reading = name_of_reading(objective);
    const std::string expression = join(split(objective.value.text(), " \t\r\n"), " ");
    if (expression == "reading") {
        return reading.empty() ? "value" : reading;
    }
    std::string name;
    for (std::size_t at = 0; at < expression.size();) {
        std::size_t end = at + 1;
        while (is_name_char(expression[at]) && is_name_char(expression[end])) {
            ++end;
        }
        const std::string word = expression.substr(at, end - at);
        name += word == "reading" && !reading.empty() ? reading : word;
        at = end;
    }
    return name.size() <= longest ? name : "value";
}

/// `unit` describes the objective's value, so it converts the reading only if that is the value.
void read_name_and_unit(const SpecSection& section, Objective& objective) {
    objective.name = default_objective_name(objective);
    section.read("name", [&](const Yaml& node) { objective.name = to_display_name(node); });
    section.read("unit", [&](const Yaml& node) {
        objective.unit = to_display_name(node);
        if (objective.value.text() != "reading") {
            return;
        }
        if (objective.pattern) {
            objective.pattern->unit = objective.unit;
            check_unit_fits_regex(*objective.pattern);
        } else if (objective.duration) {
            convert_run_time(objective);
        }
    });
}

} // namespace

void read_objective(const SpecSection& top, const std::filesystem::path& folder, Spec& spec) {
    top.for_each_entry(
        "metrics", [&](const Yaml::Entry& entry) { read_metric(entry, top.diagnostics(), spec); });
    top.require(
        "objective", "a regex for the number in the log, and a direction", [&](const Yaml& node) {
            const SpecSection section(node, "objective",
                                      {"regex", "direction", "source", "value", "take", "skip",
                                       "multiline", "stop_after", "exec", "name", "unit",
                                       "min_readings"},
                                      top.diagnostics());
            section.require("direction", "minimize or maximize", [&](const Yaml& word) {
                spec.objective.direction =
                    static_cast<Direction>(to_keyword_index(word, {"minimize", "maximize"}));
            });
            section.read("value", [&](const Yaml& value) { read_objective_value(value, spec); });
            read_objective_source(section, folder, spec.objective);
            read_name_and_unit(section, spec.objective);
        });
}

} // namespace ztune
