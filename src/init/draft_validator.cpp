#include "init/draft_validator.hpp"

#include "patch/patch.hpp"

namespace ztune::init {
namespace {

Scope baseline_scope(const Point& point) {
    return trial_scope(point, "study", 0, 0, "trial");
}

Point default_point(const Spec& spec) {
    Point point;
    for (const Parameter& parameter : spec.space) {
        point.set(parameter.name, parameter.default_value.value_or(parameter.from_unit(0)));
    }
    return point;
}

} // namespace

DraftValidator::DraftValidator(const InspectedJob& inspected, std::filesystem::path spec_folder)
    : templated_(inspected.base.templated), spec_folder_(std::move(spec_folder)),
      template_(inspected.spec.platform->make_job_template(inspected.spec, inspected.base)) {
    for (const std::string& name : templated_ ? template_names(template_.job) : Strings{}) {
        if (baseline_scope({}).find(name) == nullptr) {
            fail("the job has a template that uses '{0}', so there is no value to start from; "
                 "replace the template with a value, or write $${{{{ for a literal ${{{{",
                 name);
        }
    }
    processes_ = processes_at(inspected.spec, {});
}

Spec DraftValidator::parse(const Draft& draft) const {
    return parse_spec({spec_folder_ / "spec.yaml", format_draft(draft)});
}

std::vector<ProcessSpec> DraftValidator::processes_at(const Spec& spec, const Point& point) const {
    // A local job is defined in the spec, so it is loaded from the parsed draft.
    const Json job =
        spec.traits.job_is_in_spec ? spec.platform->load_base_job().job : template_.job;
    return template_.format->processes(
        apply_patch(spec.patch, *template_.format, job, templated_, baseline_scope(point)).job);
}

bool DraftValidator::preserves_base_job(const Draft& draft, const Spec& spec) const {
    Strings added;
    for (const DraftRule& rule : draft.rules) {
        if (rule.active && rule.adds_setting) {
            added.push_back(rule.key);
        }
    }
    // Ignore the settings that the draft adds on purpose, such as those that an annotation
    // requests.
    Spec without_additions = spec;
    without_additions.patch.fields = Json::object();
    std::erase_if(without_additions.patch.env,
                  [&](const auto& rule) { return has(added, rule.first); });
    const JobFingerprint before = fingerprint_job(processes_, added);
    const JobFingerprint after =
        fingerprint_job(processes_at(without_additions, default_point(spec)), added);
    return before.commands == after.commands && before.variables == after.variables &&
           std::ranges::includes(after.idle_variables, before.idle_variables);
}

std::string DraftValidator::last_rule_problem(const Draft& draft) const {
    // The result never quotes an error, because that could show the credentials in the command.
    try {
        const Spec spec = parse(draft);
        Point point = default_point(spec);
        const JobFingerprint first = fingerprint_job(processes_at(spec, point), {});
        if (!preserves_base_job(draft, spec)) {
            return "the job does not use this value everywhere";
        }
        const Parameter& last = spec.space.back();
        if (last.name != draft.rules.back().parameter || last.size() == 1U ||
            draft.rules.back().target == PatchTarget::field) {
            return "";
        }
        point.set(last.name, last.from_unit(last.from_unit(1) == *point.find(last.name) ? 0 : 1));
        return fingerprint_job(processes_at(spec, point), {}) == first
                   ? "it would not reach the program"
                   : "";
    } catch (const Error&) {
        return "ztune cannot set it in this job; uncomment it and run 'ztune check' to see why";
    }
}

void DraftValidator::reject_invalid_rules(Draft& draft) const {
    Draft tried;
    tried.job = draft.job;
    tried.program = draft.program;
    // A spec needs at least one parameter, so add one that has no effect.
    DraftRule& filler = tried.rules.emplace_back();
    filler.target = PatchTarget::env;
    filler.key = "ZTUNE_PROOF";
    filler.parameter = "ztune.proof";
    filler.value = "${{ ztune.proof }}";
    filler.tunable.range = "[1]";
    filler.active = filler.adds_setting = true;
    for (DraftRule& rule : draft.rules) {
        if (rule.rejected) {
            continue;
        }
        tried.rules.emplace_back(rule).active = true;
        if (const std::string problem = last_rule_problem(tried); !problem.empty()) {
            tried.rules.pop_back();
            rule.active = false;
            rule.rejected = true;
            rule.remark = problem;
        }
    }
}

void DraftValidator::validate(const Draft& draft) const {
    if (!preserves_base_job(draft, parse(draft))) {
        fail("no spec could be drafted whose trial 0 is this job; write one by hand, as in "
             "ztune-spec(5)");
    }
}

} // namespace ztune::init
