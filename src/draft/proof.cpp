#include "draft/proof.hpp"

#include "patch/patch.hpp"

namespace ztune::draft {
namespace {

Scope scope_of(const Point& point) {
    return trial_scope(point, "study", 0, 0, "trial");
}

Point defaults_of(const Spec& spec) {
    Point point;
    for (const Parameter& parameter : spec.space) {
        point.set(parameter.name, parameter.default_value.value_or(parameter.from_unit(0)));
    }
    return point;
}

} // namespace

Prover::Prover(const Subject& subject, std::filesystem::path spec_folder)
    : templated_(subject.base.templated), spec_folder_(std::move(spec_folder)),
      blueprint_(make_blueprint(subject.spec, subject.base)) {
    for (const std::string& name : templated_ ? template_names(blueprint_.job) : Strings{}) {
        if (scope_of({}).find(name) == nullptr) {
            fail("the job has a template that uses '{0}', and so no value to start from; put a "
                 "value in its place, or write $${{{{ where ${{{{ is no template",
                 name);
        }
    }
    slots_ = slots_at(subject.spec, {});
}

Spec Prover::parse(const Draft& draft) const {
    return parse_spec({spec_folder_ / "spec.yaml", spec_text(draft)});
}

std::vector<Slot> Prover::slots_at(const Spec& spec, const Point& point) const {
    // A local job is what the spec's own text says.
    const Json job =
        std::holds_alternative<LocalSettings>(spec.job) ? load_base_job(spec).job : blueprint_.job;
    return blueprint_.format->slots(
        apply_patch(spec.patch, *blueprint_.format, job, templated_, scope_of(point)).job);
}

bool Prover::keeps_job(const Draft& draft, const Spec& spec) const {
    Strings added;
    for (const Rule& rule : draft.rules) {
        if (rule.active && rule.adds) {
            added.push_back(rule.key);
        }
    }
    // What an annotation asks for is the job's own wish, whatever it changes.
    Spec own = spec;
    own.patch.fields = Json::object();
    std::erase_if(own.patch.env, [&](const auto& rule) { return has(added, rule.first); });
    const Outline before = outline_of(slots_, added);
    const Outline after = outline_of(slots_at(own, defaults_of(spec)), added);
    return before.commands == after.commands && before.variables == after.variables &&
           std::ranges::includes(after.idle_variables, before.idle_variables);
}

std::string Prover::flaw_of(const Draft& draft) const {
    // No error is quoted, since it may show the command with its credentials.
    try {
        const Spec spec = parse(draft);
        Point point = defaults_of(spec);
        const Outline first = outline_of(slots_at(spec, point), {});
        if (!keeps_job(draft, spec)) {
            return "the job does not give it this one value everywhere";
        }
        const Parameter& last = spec.space.back();
        if (last.name != draft.rules.back().parameter || last.size() == 1U ||
            draft.rules.back().place == Place::field) {
            return "";
        }
        point.set(last.name, last.from_unit(last.from_unit(1) == *point.find(last.name) ? 0 : 1));
        return outline_of(slots_at(spec, point), {}) == first ? "it would not reach the program"
                                                              : "";
    } catch (const Error&) {
        return "ztune cannot set it in this job; uncommented, 'ztune check' says why";
    }
}

void Prover::sift(Draft& draft) const {
    Draft tried;
    tried.job = draft.job;
    tried.program = draft.program;
    // A spec needs a parameter.
    Rule& filler = tried.rules.emplace_back();
    filler = {Place::env,    "ZTUNE_PROOF", "${{ ztune.proof }}",
              "ztune.proof", {"[1]"},       true,
              true,          false,         ""};
    for (Rule& rule : draft.rules) {
        if (rule.unfit) {
            continue;
        }
        tried.rules.emplace_back(rule).active = true;
        if (const std::string flaw = flaw_of(tried); !flaw.empty()) {
            tried.rules.pop_back();
            rule.active = false;
            rule.unfit = true;
            rule.remark = flaw;
        }
    }
}

void Prover::prove(const Draft& draft) const {
    if (!keeps_job(draft, parse(draft))) {
        fail("no spec could be drafted whose trial 0 is this job; write one by hand, as in "
             "ztune-spec(5)");
    }
}

} // namespace ztune::draft
