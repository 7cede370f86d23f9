#include "init/draft.hpp"

#include "init/draft_validator.hpp"
#include "patch/isolation/isolation.hpp"
#include "patch/lost_output.hpp"
#include "patch/secret_extractor.hpp"
#include "platform/platform.hpp"
#include "util/files.hpp"
#include "util/numbers.hpp"
#include "util/unicode.hpp"

namespace ztune::init {
namespace {

constexpr std::size_t max_tunables = 16;
constexpr std::string_view threads_variable = "OMP_NUM_THREADS";

std::string study_name(std::string_view source) {
    source.remove_suffix(source.ends_with(".py") || source.ends_with(".sh") ? 3 : 0);
    std::string name(source);
    std::ranges::replace_if(name, [](char c) { return !is_name_char(c); }, '-');
    return join(split(name.substr(0, 63), "-"), "-");
}

void read_python_options(const fs::path& folder, JobSettings& job_settings) {
    if (!job_settings.fully_resolved || !job_settings.file.ends_with(".py")) {
        return;
    }
    try {
        const fs::path file = folder / job_settings.file;
        if (std::error_code ignored; fs::is_regular_file(file, ignored)) {
            add_python_options(decode_text_file(read_file(file, std::size_t{1} << 20U)),
                               file.filename(), job_settings.settings);
        }
    } catch (const Error&) {
        return; // The options on the command line are enough for a draft.
    }
}

DraftRule make_rule(const Setting& setting, Tunable tunable, const Draft& draft) {
    DraftRule rule;
    rule.target = setting.target;
    rule.key = setting.key;
    rule.parameter = draft.unique_parameter_name(setting.name());
    rule.value = "${{ " + rule.parameter + " }}";
    rule.tunable = std::move(tunable);
    rule.adds_setting = !setting.declared_in.empty();
    rule.remark = rule.adds_setting ? setting.declared_in + "'s default" : "";
    return rule;
}

/// Adds inactive rules for the most promising settings that do not have a rule yet.
void add_tunable_rules(const std::vector<Setting>& settings, Draft& draft) {
    std::int64_t global_batch = 0;
    for (const Setting& setting : settings) {
        if (suggest_tunable(setting).value_or(Tunable{}).role == Tunable::Role::global_batch) {
            global_batch = parse_integer(setting.value).value_or(0);
        }
    }
    std::vector<std::pair<const Setting*, Tunable>> tunables;
    for (const Setting& setting : settings) {
        const bool taken = std::ranges::any_of(draft.rules, [&](const DraftRule& rule) {
            return rule.key == setting.key || has(setting.variables, rule.key);
        });
        if (const auto tunable = suggest_tunable(setting, global_batch); tunable && !taken) {
            tunables.emplace_back(&setting, *tunable);
        }
    }
    std::ranges::stable_sort(tunables, std::greater(),
                             [](const auto& one) { return one.second.priority; });
    tunables.resize(std::min(tunables.size(), max_tunables));
    for (const auto& [setting, tunable] : tunables) {
        draft.rules.push_back(make_rule(*setting, tunable, draft));
    }
}

/// Adds a parameter to a draft that tunes nothing, because a spec needs one. It is the thread count
/// if that can be set, and otherwise a variable that has no effect.
void add_fallback_parameter(const DraftValidator& validator, const std::string& current_threads,
                            Draft& draft) {
    const auto threads = std::ranges::find(draft.rules, threads_variable, &DraftRule::key);
    if (threads != draft.rules.end()) {
        threads->active = !threads->rejected;
    } else {
        const Setting setting{PatchTarget::env, std::string(threads_variable), current_threads};
        const Tunable unset{"{type: categorical, choices: [null, 1, 2, 4, 8], default: null}"};
        DraftRule rule = make_rule(setting, suggest_tunable(setting).value_or(unset), draft);
        rule.active = true;
        rule.adds_setting = suggest_tunable(setting).has_value();
        rule.remark = rule.adds_setting ? "" : "null leaves it unset";
        draft.rules.push_back(rule);
        validator.reject_invalid_rules(draft);
    }
    if (draft.first_tuned() == nullptr) {
        DraftRule rule = make_rule({PatchTarget::env, "ZTUNE_RUN", ""},
                                   {"{type: categorical, choices: [1, 2, 3], default: 1}"}, draft);
        rule.active = rule.adds_setting = true;
        rule.remark = "runs the same job three times";
        draft.rules.push_back(rule);
    }
    draft.warnings.push_back(
        fmt::format("no setting of the job is known to be worth tuning for this objective, so {} "
                    "is a placeholder; add your own parameters",
                    draft.first_tuned()->parameter));
}

void use_annotation_objective(const ObjectiveCandidate& annotated,
                              const std::vector<LogSource>& logs, Draft& draft) {
    std::vector<ObjectiveCandidate> candidates{annotated};
    read_candidate_values(candidates, logs);
    draft.other_objectives.insert(draft.other_objectives.begin(), draft.objective);
    draft.objective = candidates[0];
    std::erase_if(draft.other_objectives, [&](const ObjectiveCandidate& one) {
        return one.uncertain || (one.value && one.value == candidates[0].value &&
                                 one.reading_count == candidates[0].reading_count);
    });
    if (!logs.empty() && !draft.objective.value) {
        draft.warnings.emplace_back("the annotation's regex matches no number in the log");
    }
}

void note_program(const JobSettings& job_settings, bool local, Draft& draft) {
    if (job_settings.file.empty()) {
        draft.notes.emplace_back("ztune found no program in the job whose options it can edit.");
    }
    if (job_settings.runs_script) {
        draft.notes.push_back(fmt::format(
            "Options inside {} cannot be edited from here{}.", base_name(job_settings.file),
            local ? "; for those, use 'ztune init " + job_settings.file + "'" : ""));
    }
    if (job_settings.is_server_only) {
        draft.warnings.emplace_back("the program is a server, so no trial would end; start it in "
                                    "the background, and a benchmark after it");
    }
}

/// Adds a note that lists what isolation will change. Throws `Error` if `run` would refuse the job.
void note_isolation(const InspectedJob& inspected, const DraftValidator& validator, Draft& draft) {
    const Platform& platform = *inspected.spec.platform;
    InputCache inputs(platform.input_location(inspected.base));
    isolation::JobHost host = platform.job_host(validator.job(), "RUN", inputs);
    host.read_file = host.has_local_files ? host.read_file : nullptr;
    isolation::JobParts job{validator.processes(), {}};
    Strings names;
    for (const auto& change :
         isolation::isolate({&host, &inspected.spec.shared, "RUN", {}}, job).changes) {
        if (!has(names, change.name) && !is_secret("", change.name)) {
            names.push_back(change.name);
        }
    }
    if (!names.empty()) {
        draft.notes.push_back(fmt::format("To keep the runs apart, ztune changes {} by itself.",
                                          excerpt(join(names, ", "), 200)));
    }
}

void note_log(const InspectedJob& inspected, bool has_log, Draft& draft) {
    const bool live = !inspected.base.templated;
    if (!draft.objective.pattern.regex.empty()) {
        if (live && !inspected.source.logs.empty() && !inspected.source.succeeded) {
            draft.notes.emplace_back("The job has not finished successfully, so its log may lack "
                                     "the number that you want to optimize.");
        }
    } else if (!has_log) {
        draft.notes.push_back(fmt::format(
            "With no log{}, the objective is the run time. 'ztune init --log FILE' finds others.",
            live && !inspected.source.no_logs_reason.empty()
                ? " (" + inspected.source.no_logs_reason + ")"
                : ""));
    } else {
        draft.notes.emplace_back("The log has no number that the parameters clearly affect, so the "
                                 "objective is the run time.");
    }
}

} // namespace

const DraftRule* Draft::first_tuned() const {
    const auto found = std::ranges::find_if(
        rules, [](const DraftRule& rule) { return rule.active && !rule.parameter.empty(); });
    return found == rules.end() ? nullptr : &*found;
}

std::string Draft::unique_parameter_name(std::string_view setting) const {
    const auto usable = [](const std::string& words) {
        const bool fits =
            is_identifier(words) && !Expression::is_keyword(words) && words != "reading";
        return fits ? words : "p_" + words;
    };
    const auto is_free = [&](const std::string& one) {
        return std::ranges::count(rules, one, &DraftRule::parameter) == 0;
    };
    std::string last = usable(join(split_name(setting.substr(setting.rfind('.') + 1)), "_"));
    if (is_free(last)) {
        return last;
    }
    const std::string full_name = usable(join(split_name(setting), "_"));
    std::string numbered = full_name;
    for (int number = 2; !is_free(numbered); ++number) {
        numbered = fmt::format("{}_{}", full_name, number);
    }
    return numbered;
}

Draft draft_spec(const InspectedJob& inspected, const std::vector<LogSource>& logs,
                 const InitRequest& request) {
    const DraftValidator validator(inspected, request.spec_folder);
    JobSettings job_settings = find_job_settings(validator.processes());
    const bool local = inspected.spec.traits.runs_on_this_machine;
    if (local) {
        read_python_options(request.folder, job_settings);
    }
    for (const Json fields = inspected.spec.platform->hyperparameters(inspected.base.job);
         const auto& [pointer, field] : fields.members()) {
        job_settings.settings.push_back(
            {PatchTarget::field, pointer, field.at("/1").text(), {}, field.at("/0").text()});
    }
    Draft draft;
    draft.name = study_name(inspected.name.empty() ? base_name(job_settings.file) : inspected.name);
    draft.notes = inspected.notes;
    draft.warnings = inspected.warnings;
    draft.job = inspected.job_section;
    draft.program = job_settings.program;
    note_program(job_settings, local, draft);
    const bool has_objective =
        convert_annotation(inspected.source.job, job_settings.settings, draft);
    add_tunable_rules(job_settings.settings, draft);
    validator.reject_invalid_rules(draft);

    const ObjectiveCandidates candidates = propose_objectives(logs);
    const ObjectiveCandidate annotated = draft.objective;
    select_objective_and_rules(job_settings.settings, candidates, draft);
    if (has_objective) {
        use_annotation_objective(annotated, logs, draft);
    }
    if (draft.first_tuned() == nullptr) {
        const auto threads = request.environment.find(std::string(threads_variable));
        add_fallback_parameter(
            validator, local && threads != request.environment.end() ? threads->second : "", draft);
    }
    try {
        check_for_lost_output(validator.processes(), !draft.objective.pattern.regex.empty());
        note_isolation(inspected, validator, draft);
    } catch (const Error& error) {
        const std::string warning = join(split(error.what(), " \n"), " ");
        draft.warnings.push_back(mask_script(warning));
    }
    note_log(inspected, !logs.empty(), draft);
    validator.validate(draft);
    return draft;
}

} // namespace ztune::init
