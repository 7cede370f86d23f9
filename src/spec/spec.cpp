#include "spec/spec.hpp"

#include "spec/names.hpp"
#include "spec/readers.hpp"
#include "util/files.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

void read_run_settings(const SpecSection& top, Spec& spec) {
    const auto read_count = [&](std::string_view key, int minimum, std::int64_t maximum, int& out) {
        top.read(key, [&](const Yaml& node) {
            out = static_cast<int>(to_integer(node, minimum, maximum));
        });
    };
    read_count("trials", 1, Spec::max_trials, spec.trials);
    read_count("parallel", 1, Spec::max_parallel, spec.parallel);
    read_count("max_failures", 1, Spec::max_trials, spec.max_failures);
    top.read("seed", [&](const Yaml& node) {
        spec.seed = to_integer(node, std::numeric_limits<std::int64_t>::min());
    });
    read_count("retries", 0, Spec::max_retries, spec.retries);
    top.read("confirm", [&](const Yaml& node) {
        spec.confirm_auto = lower(trim(node.text)) == "auto";
        try {
            spec.confirm =
                spec.confirm_auto ? 0 : static_cast<int>(to_integer(node, 0, Spec::max_repeats));
        } catch (const Error& error) {
            fail("{}; it may also be auto", error.what());
        }
    });
    top.read("timeout", [&](const Yaml& node) { spec.timeout = to_duration(node); });
    top.read("start_timeout", [&](const Yaml& node) { spec.start_timeout = to_duration(node); });
    top.read("hook_timeout", [&](const Yaml& node) { spec.hook_timeout = to_duration(node); });
    top.read_enum("on_interrupt", {"detach", "cancel"}, spec.on_interrupt);
    top.read_enum("cleanup", {"always", "on_success", "never"}, spec.cleanup);
    top.read_enum("sampler", {"auto", "gp", "tpe", "sobol", "random", "grid"}, spec.sampler);
    if (!spec.warm_start.empty() && spec.sampler > SamplerKind::tpe) {
        top.add_error(
            "warm_start",
            "warm_start: this sampler learns nothing from earlier trials; use auto, gp or tpe");
    }
    for (const Parameter& parameter : spec.space) {
        if (spec.sampler == SamplerKind::grid && parameter.type == Parameter::Type::real &&
            !parameter.size()) {
            top.add_error("sampler", fmt::format("sampler: a grid needs a step for the float '{}'",
                                                 parameter.name));
        }
    }
}

SharedSettings to_shared(const Yaml& node) {
    SharedSettings shared;
    for (const Yaml& item : to_list(node)) {
        // Users also write several names on one line, without brackets.
        for (const std::string& name : split(to_text(item), node.is_list() ? "," : ", ")) {
            if (one_of(lower(name), {"true", "yes", "on"})) {
                fail("write 'all', or list the options, variables and config keys that trials may "
                     "share, as in [--cache_dir, WANDB_RUN_ID]");
            }
            shared.all = shared.all || lower(trim(name)) == "all";
            shared.names.emplace_back(trim(name));
        }
    }
    return shared;
}

/// Adds errors for unused parameters to a spec that already has errors. Those errors can make a
/// parameter look unused, so it is reported only if neither the rest of the spec nor an error
/// mentions it.
void report_unused_parameters(const SpecSection& top, const std::string& text, const Spec& spec) {
    const Yaml* const parameters = top.find("parameters");
    if (parameters == nullptr || top.diagnostics().any_mentions("job") ||
        top.diagnostics().any_mentions("patch.files") ||
        top.diagnostics().any_mentions("patch.exec") || spec.patch.exec ||
        !spec.patch.files.empty() || spec.traits.job_is_in_file) {
        return;
    }
    std::string spaced = text;
    std::ranges::replace_if(spaced, [](char c) { return !is_name_char(c) && c != '.'; }, ' ');
    std::map<std::string, int> uses;
    for (const std::string& word : split(spaced, " ")) {
        ++uses[word];
    }
    for (const auto& [key, value] : parameters->entries) {
        if (uses[key.text] == 1 && spec.parameter_locations.contains(key.text) &&
            !top.diagnostics().any_mentions("'" + key.text + "'")) {
            top.diagnostics().add(key, unused_message(key.text));
        }
    }
}

} // namespace

Duration to_duration(const Yaml& node) {
    const auto duration = parse_duration(to_text(node));
    if (!duration || *duration <= Duration::zero()) {
        fail("'{}' is not a duration above zero, such as 90, 90s, 15m, 1h30m or 2d",
             excerpt(node.text));
    }
    return *duration;
}

void check_study_name(const std::string& name) {
    constexpr std::size_t longest = 200;
    if (trim(name).empty() || name == "." || name == ".." || contains(name, "/") ||
        name.size() > longest || printable(name) != name) {
        fail("'{}' cannot name a study: it becomes a folder's name, so it needs 1 to {} "
             "printable characters and no /",
             excerpt(name), longest);
    }
}

Ranking Spec::ranking() const {
    Ranking result{objective.direction, constraints, {}};
    for (const Metric& metric : metrics) {
        if (metric.min || metric.max) {
            result.bounds.push_back({metric.name, metric.min, metric.max});
        }
    }
    return result;
}

bool is_feasible(const Spec& spec, const Point& point) {
    return is_in_space(spec.space, point) &&
           violated_constraint(spec.constraints, point) == nullptr;
}

Spec parse_spec(const SpecSource& source, const std::vector<JobSection>& sections) {
    const std::string file = display_path(source.path);
    Diagnostics diagnostics(file);
    const std::vector<Yaml> documents =
        parse_yaml(source.text, file, [&](const Yaml& key, const std::string& message) {
            diagnostics.add(key, message);
        });
    if (documents.empty()) {
        fail("{}:1:1: the spec is empty; it needs job, parameters and objective", file);
    }
    if (documents.size() > 1) {
        diagnostics.add(documents[1], "a spec is one YAML document, and a second starts here");
    }
    if (documents[0]["apiVersion"].is_scalar()) {
        fail("{}: this is a Kubernetes manifest, not a spec; name it in a spec, under "
             "job.kubernetes.file",
             diagnostics.location(documents[0]));
    }
    const SpecSection top(documents[0], "",
                          {"job",         "parameters",    "patch",        "objective",
                           "metrics",     "name",          "trials",       "parallel",
                           "timeout",     "start_timeout", "retries",      "max_failures",
                           "cleanup",     "on_interrupt",  "sampler",      "seed",
                           "constraints", "enqueue",       "warm_start",   "confirm",
                           "stop_early",  "budget",        "hook_timeout", "shared"},
                          diagnostics);
    const fs::path folder = source.path.parent_path();
    Spec spec;
    spec.confirm_auto = source.confirms_by_default;
    spec.name = source.path.stem().string();
    top.read("name", [&](const Yaml& node) {
        spec.name = to_text(node);
        check_study_name(spec.name);
    });
    read_parameters(top, spec);
    read_search_keys(top, folder, spec);
    read_file_rules(top, folder, spec);
    read_job(top, sections, folder, spec);
    read_patch(top, folder, spec);
    top.read("shared", [&](const Yaml& node) { spec.shared = to_shared(node); });
    read_objective(top, folder, spec);
    read_stopping(top, spec);
    read_run_settings(top, spec);
    if (diagnostics.error_count() > 0) {
        report_unused_parameters(top, source.text, spec);
    }
    diagnostics.throw_if_any();
    // A manifest or a config file may also use parameters, so it must be read before this check.
    if (spec.patch.files.empty() && !spec.traits.job_is_in_file) {
        check_parameters_are_used(spec, spec.traits.templates);
    }
    return spec;
}

} // namespace ztune
