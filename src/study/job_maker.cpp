#include "study/job_maker.hpp"

#include "search/checks.hpp"
#include "search/suggest.hpp"
#include "spec/names.hpp"
#include "util/log.hpp"

namespace ztune {
namespace {

void check_objective_can_use(const Spec& spec, Scope scope) {
    const Expression& value = spec.objective.value;
    for (const std::string& name : value.names()) {
        if (!spec.places.contains(name)) {
            scope.set(name, Value::of_real(1));
        }
    }
    try {
        if (value.evaluate_if_present(scope)) {
            return;
        }
    } catch (const Error&) {
        return; // the made-up readings may be the cause
    }
    fail("objective.value, '{}', uses a parameter that is absent there; write 'a if condition "
         "else b'",
         value.text());
}

} // namespace

std::string job_name(const std::string& study_name, const std::string& study_id, int trial,
                     int repeat, int attempt) {
    const std::string again = (repeat > 0 ? fmt::format("r{}", repeat) : "") +
                              (attempt > 0 ? fmt::format("a{}", attempt) : "");
    const std::string tail =
        fmt::format("{}-{}{}{}", study_id, trial, again.empty() ? "" : "-", again);
    const std::size_t longest_stem = std::min<std::size_t>(16, 31 - tail.size());
    std::string stem = lower(study_name);
    std::ranges::replace_if(stem, [](char c) { return !is_letter(c) && !is_digit(c); }, '-');
    stem = join(split(stem, "-"), "-");
    stem = ((stem.empty() || is_digit(stem[0]) ? "z" : "") + stem).substr(0, longest_stem);
    return stem + (stem.ends_with('-') ? "" : "-") + tail;
}

Patched JobMaker::make(const Point& point, int trial, int repeat, int attempt) const {
    return apply_patch(spec_->patch, *blueprint_.format, blueprint_.job, study_->base.templated,
                       trial_scope(point, study_->name, trial, repeat,
                                   job_name(study_->name, study_->id, trial, repeat, attempt)));
}

void JobMaker::rehearse_with(const Point& first, const std::string& parameter,
                             const Value& value) const {
    try {
        if (const auto point = nearby_with(*spec_, first, parameter, value)) {
            std::ignore = make(*point, 0);
            check_objective_can_use(*spec_, *point);
        }
    } catch (const Error& error) {
        fail("with {} = {}: {}", parameter, value.to_json().dump(), error.what());
    }
}

void JobMaker::rehearse() const {
    const Json templates = study_->base.templated ? study_->base.job : Json();
    try {
        check_template_names(template_names(templates), *spec_);
    } catch (const Error& error) {
        fail("in a template of the base job: {}", error.what());
    }
    check_parameters_are_used(*spec_, templates);

    const Strings doubts = check_search(*spec_);
    const Point first = suggest(*spec_, study_->seed, {}).value_or(Point{});
    const Strings warnings = make(first, 0).warnings;
    check_objective_can_use(*spec_, first);
    for (const Parameter& parameter : spec_->space) {
        for (const Value& choice : parameter.choices) {
            rehearse_with(first, parameter.name, choice);
        }
        for (const Condition& condition : parameter.when) {
            rehearse_with(first, condition.parent, condition.values.at(0));
        }
    }
    std::ranges::for_each(blueprint_.notes, log_note);
    for (const Strings& lines : {spec_->warnings, doubts, blueprint_.warnings, warnings}) {
        std::ranges::for_each(lines, log_warning);
    }
    for (const std::string& name : unpatched_parameters(*spec_, templates)) {
        log_warning(fmt::format(
            "{}: only {} uses the parameter '{}'; the job never gets it", spec_->places.at(name),
            has(spec_->objective.value.names(), name) ? "objective.value" : "'when'", name));
    }
}

} // namespace ztune
