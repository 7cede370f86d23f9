#include "study/job_maker.hpp"

#include "search/suggest.hpp"
#include "spec/names.hpp"
#include "util/log.hpp"

namespace ztune {

std::string job_name(const std::string& study_name, const std::string& study_id, int trial,
                     int attempt) {
    const std::string tail =
        fmt::format("{}-{}", study_id, trial) + (attempt > 0 ? fmt::format("-a{}", attempt) : "");
    const std::size_t longest_stem = std::min<std::size_t>(16, 31 - tail.size());
    std::string stem = lower(study_name);
    std::ranges::replace_if(stem, [](char c) { return !is_letter(c) && !is_digit(c); }, '-');
    stem = join(split(stem, "-"), "-");
    stem = ((stem.empty() || is_digit(stem[0]) ? "z" : "") + stem).substr(0, longest_stem);
    return stem + (stem.ends_with('-') ? "" : "-") + tail;
}

Patched JobMaker::make(const Point& point, int trial, int attempt) const {
    return apply_patch(spec_->patch, *blueprint_.format, blueprint_.job, study_->base.templated,
                       trial_scope(point, study_->name, trial, 0,
                                   job_name(study_->name, study_->id, trial, attempt)));
}

void JobMaker::rehearse() const {
    const Json templates = study_->base.templated ? study_->base.job : Json();
    try {
        check_template_names(template_names(templates), *spec_);
    } catch (const Error& error) {
        fail("in a template of the base job: {}", error.what());
    }
    check_parameters_are_used(*spec_, templates);

    const Point first = suggest(spec_->space, spec_->sampler, study_->seed, {}).value_or(Point{});
    const Strings warnings = make(first, 0).warnings;
    for (const Parameter& parameter : spec_->space) {
        Point point = first;
        for (const Value& choice : parameter.choices) {
            point.set(parameter.name, choice);
            try {
                std::ignore = make(point, 0);
            } catch (const Error& error) {
                fail("with {} = {}: {}", parameter.name, choice.to_json().dump(), error.what());
            }
        }
    }
    std::ranges::for_each(blueprint_.notes, log_note);
    for (const Strings& lines : {spec_->warnings, blueprint_.warnings, warnings}) {
        std::ranges::for_each(lines, log_warning);
    }
    for (const std::string& name : unpatched_parameters(*spec_, templates)) {
        log_warning(fmt::format("{}: only objective.value uses the parameter '{}'; the job never "
                                "gets it",
                                spec_->places.at(name), name));
    }
}

} // namespace ztune
