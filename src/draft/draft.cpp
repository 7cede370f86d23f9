#include "draft/draft.hpp"

#include "backend/isolation_site.hpp"
#include "draft/annotation.hpp"
#include "draft/choice.hpp"
#include "draft/declared.hpp"
#include "draft/proof.hpp"
#include "draft/secrets.hpp"
#include "draft/words.hpp"
#include "patch/hazards.hpp"
#include "patch/isolation/isolation.hpp"
#include "util/files.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

namespace ztune::draft {
namespace {

constexpr std::size_t most_knobs = 16;
constexpr std::string_view threads_variable = "OMP_NUM_THREADS";

std::string study_name(std::string_view source) {
    source.remove_suffix(source.ends_with(".py") || source.ends_with(".sh") ? 3 : 0);
    std::string name(source);
    std::ranges::replace_if(name, [](char c) { return !is_name_char(c); }, '-');
    return join(split(name.substr(0, 63), "-"), "-");
}

void read_program(const fs::path& folder, Survey& survey) {
    if (!survey.in_plain_sight || !survey.file.ends_with(".py")) {
        return;
    }
    try {
        const fs::path file = folder / survey.file;
        if (std::error_code ignored; fs::is_regular_file(file, ignored)) {
            add_declared(decode_text_file(read_file(file, std::size_t{1} << 20U)), file.filename(),
                         survey.settings);
        }
    } catch (const Error&) {
        return; // its command still shows what it is given
    }
}

Rule rule_for(const Setting& setting, Knob knob, const Draft& draft) {
    Rule rule;
    rule.place = setting.place;
    rule.key = setting.key;
    rule.parameter = draft.free_name(setting.name());
    rule.value = "${{ " + rule.parameter + " }}";
    rule.knob = std::move(knob);
    rule.adds = !setting.declared_in.empty();
    rule.remark = rule.adds ? setting.declared_in + "'s own default" : "";
    return rule;
}

/// The most promising of the settings that no rule has yet.
void add_knobs(const std::vector<Setting>& settings, Draft& draft) {
    std::int64_t global_batch = 0;
    for (const Setting& setting : settings) {
        if (knob_for(setting).value_or(Knob{}).role == Knob::Role::global_batch) {
            global_batch = parse_integer(setting.value).value_or(0);
        }
    }
    std::vector<std::pair<const Setting*, Knob>> knobs;
    for (const Setting& setting : settings) {
        const bool taken = std::ranges::any_of(draft.rules, [&](const Rule& rule) {
            return rule.key == setting.key || has(setting.variables, rule.key);
        });
        if (const auto knob = knob_for(setting, global_batch); knob && !taken) {
            knobs.emplace_back(&setting, *knob);
        }
    }
    std::ranges::stable_sort(knobs, std::greater(),
                             [](const auto& one) { return one.second.worth; });
    knobs.resize(std::min(knobs.size(), most_knobs));
    for (const auto& [setting, knob] : knobs) {
        draft.rules.push_back(rule_for(*setting, knob, draft));
    }
}

/// A spec needs a parameter: the thread count if it can be had, else one that changes nothing.
void add_stand_in(const Prover& prover, const std::string& own_threads, Draft& draft) {
    const auto threads = std::ranges::find(draft.rules, threads_variable, &Rule::key);
    if (threads != draft.rules.end()) {
        threads->active = !threads->unfit;
    } else {
        const Setting setting{Place::env, std::string(threads_variable), own_threads};
        const Knob unset{"{type: categorical, choices: [null, 1, 2, 4, 8], default: null}"};
        Rule rule = rule_for(setting, knob_for(setting).value_or(unset), draft);
        rule.active = true;
        rule.adds = knob_for(setting).has_value();
        rule.remark = rule.adds ? "" : "null leaves it unset";
        draft.rules.push_back(rule);
        prover.sift(draft);
    }
    if (draft.first_tuned() == nullptr) {
        Rule rule = rule_for({Place::env, "ZTUNE_RUN", ""},
                             {"{type: categorical, choices: [1, 2, 3], default: 1}"}, draft);
        rule.active = rule.adds = true;
        rule.remark = "runs the same job three times";
        draft.rules.push_back(rule);
    }
    draft.warnings.push_back(fmt::format(
        "nothing that the job shows is known to be worth tuning for this objective, so {} stands "
        "in; add your own parameters",
        draft.first_tuned()->parameter));
}

void keep_objective(const Proposal& annotations, const std::vector<LogSource>& logs, Draft& draft) {
    std::vector<Proposal> own{annotations};
    read_values(own, logs);
    draft.others.insert(draft.others.begin(), draft.objective);
    draft.objective = own[0];
    std::erase_if(draft.others, [&](const Proposal& one) {
        return one.doubtful ||
               (one.value && one.value == own[0].value && one.readings == own[0].readings);
    });
    if (!logs.empty() && !draft.objective.value) {
        draft.warnings.emplace_back("the annotation's regex reads nothing in the log");
    }
}

void note_program(const Survey& survey, bool local, Draft& draft) {
    if (survey.file.empty()) {
        draft.notes.emplace_back("The job shows no program whose options could be edited.");
    }
    if (survey.runs_script) {
        draft.notes.push_back(
            fmt::format("Options inside {} cannot be edited from here{}.", base_name(survey.file),
                        local ? "; for those, use 'ztune init " + survey.file + "'" : ""));
    }
    if (survey.only_serves) {
        draft.warnings.emplace_back("the program is a server, so no trial would end; start it in "
                                    "the background, and a benchmark after it");
    }
}

/// Says what `run` will change by itself. Throws the `Error` with which `run` would refuse the job.
void note_isolation(const Subject& subject, const Prover& prover, Draft& draft) {
    const IsolationSites sites(subject.spec, subject.base);
    isolation::Site site = sites.site_of(prover.job(), "RUN");
    site.read_file = site.is_here ? site.read_file : nullptr;
    isolation::Job job{prover.slots(), {}};
    Strings names;
    for (const auto& change :
         isolation::isolate({&site, &subject.spec.shared, "RUN", {}}, job).changes) {
        if (!has(names, change.name) && !is_secret("", change.name)) {
            names.push_back(change.name);
        }
    }
    if (!names.empty()) {
        draft.notes.push_back(fmt::format("To keep the runs apart, ztune changes {} by itself.",
                                          excerpt(join(names, ", "), 200)));
    }
}

void note_log(const Subject& subject, bool has_log, Draft& draft) {
    const bool live = !subject.base.templated;
    if (!draft.objective.reading.regex.empty()) {
        if (live && !subject.original.logs.empty() && !subject.original.succeeded) {
            draft.notes.emplace_back("The job has not run to its end, so its log may lack the "
                                     "number that matters.");
        }
    } else if (!has_log) {
        draft.notes.push_back(fmt::format(
            "With no log{}, the objective is the run time. 'ztune init --log FILE' finds others.",
            live && !subject.original.no_logs.empty() ? " (" + subject.original.no_logs + ")"
                                                      : ""));
    } else {
        draft.notes.emplace_back("The log has no number that the parameters clearly bear on, so "
                                 "the objective is the run time.");
    }
}

} // namespace

const Rule* Draft::first_tuned() const {
    const auto found = std::ranges::find_if(
        rules, [](const Rule& rule) { return rule.active && !rule.parameter.empty(); });
    return found == rules.end() ? nullptr : &*found;
}

std::string Draft::free_name(std::string_view setting) const {
    const auto usable = [](const std::string& words) {
        const bool fits =
            is_identifier(words) && !Expression::is_keyword(words) && words != "reading";
        return fits ? words : "p_" + words;
    };
    const auto is_free = [&](const std::string& one) {
        return std::ranges::count(rules, one, &Rule::parameter) == 0;
    };
    std::string last = usable(join(words_of(setting.substr(setting.rfind('.') + 1)), "_"));
    if (is_free(last)) {
        return last;
    }
    const std::string whole = usable(join(words_of(setting), "_"));
    std::string numbered = whole;
    for (int number = 2; !is_free(numbered); ++number) {
        numbered = fmt::format("{}_{}", whole, number);
    }
    return numbered;
}

Draft draft_spec(const Subject& subject, const std::vector<LogSource>& logs,
                 const Surroundings& surroundings) {
    const Prover prover(subject, surroundings.spec_folder);
    Survey survey = survey_slots(prover.slots());
    const bool local = std::holds_alternative<LocalSettings>(subject.spec.job);
    if (local) {
        read_program(surroundings.folder, survey);
    }
    std::ranges::copy(subject.fields, std::back_inserter(survey.settings));
    Draft draft;
    draft.name = study_name(subject.name.empty() ? base_name(survey.file) : subject.name);
    draft.notes = subject.notes;
    draft.warnings = subject.warnings;
    draft.job = subject.section;
    draft.program = survey.program;
    note_program(survey, local, draft);
    const bool has_objective = convert_annotation(subject.original.job, survey.settings, draft);
    add_knobs(survey.settings, draft);
    prover.sift(draft);

    const Proposals proposals = propose_objectives(logs);
    const Proposal annotations = draft.objective;
    choose(survey.settings, proposals, draft);
    if (has_objective) {
        keep_objective(annotations, logs, draft);
    }
    if (draft.first_tuned() == nullptr) {
        const auto own = surroundings.environment.find(std::string(threads_variable));
        add_stand_in(prover, local && own != surroundings.environment.end() ? own->second : "",
                     draft);
    }
    try {
        check_for_lost_output(prover.slots(), !draft.objective.reading.regex.empty());
        note_isolation(subject, prover, draft);
    } catch (const Error& refusal) {
        const std::string warning = join(split(refusal.what(), " \n"), " ");
        draft.warnings.push_back(masked(warning));
    }
    note_log(subject, !logs.empty(), draft);
    prover.prove(draft);
    return draft;
}

} // namespace ztune::draft
