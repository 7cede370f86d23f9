#include "study/setup/setup.hpp"

#include "io/log.hpp"
#include "patch/config/render.hpp"
#include "platform/registry.hpp"
#include "search/samplers/sampler.hpp"
#include "search/spec_checks/spec_checks.hpp"
#include "spec/fingerprint.hpp"
#include "study/jobs/job_builder.hpp"
#include "study/jobs/job_secrets.hpp"
#include "study/setup/ownership.hpp"
#include "study/setup/warm_start.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

#include <random>

namespace ztune {
namespace {

constexpr std::size_t id_length = 6;

std::int64_t new_seed() {
    return std::random_device()() >> 1U;
}

/// Returns the path to store for a log folder. It is relative if the folder is inside the
/// database's folder.
fs::path stored_logs_path(const fs::path& folder, const fs::path& database) {
    return relative_if_below(fs::weakly_canonical(fs::absolute(folder)), database.parent_path());
}

/// Returns whether `stored` is `wanted`, or the numbered folder that `claim_logs_folder` chose
/// instead.
bool is_same_or_numbered(const fs::path& wanted, const fs::path& stored) {
    return stored == wanted || stored.string().starts_with(wanted.string() + "-");
}

/// Rejects folder names that are not UTF-8, because a job is stored and passed on as JSON.
void check_folder_names(const StudyRecord& study, const Spec& spec, const fs::path& database) {
    const bool is_local = spec.traits.runs_on_this_machine;
    for (const std::string& folder :
         {study.base.job["workdir"].text(), study.base.location["workdir"].text(),
          study.base.location["home"].text(), is_local ? database.parent_path().string() : ""}) {
        if (valid_utf8(folder) != folder) {
            fail("the path of the folder {} is not UTF-8 text; rename the folder, or use another",
                 valid_utf8(folder));
        }
    }
}

/// Returns everything that must stay the same for a study's trials to be comparable.
Json study_identity(const Spec& spec, const BaseJob& base, bool jobs_left,
                    const ReadingUnits& units = {}) {
    Json job = spec.platform->make_job_template(spec, base).job;
    spec.platform->make_comparable(job);
    Json identity = spec_fingerprint(spec, units);
    identity.member("job") = job;
    identity.member("patch").member("files") = base.files;
    identity.member("namespace") = base.location["namespace"];
    // Jobs that are not cleaned up yet can only be collected from the same cluster.
    identity.member("cluster") = jobs_left ? base.location["cluster"] : Json();
    return identity;
}

bool is_scoring_key(const std::string& change) {
    return in_word_list(change.substr(0, change.find('.')), "objective metrics logs");
}

/// Returns the dotted paths of the changed keys. The changes that `rescore` cannot handle come
/// first.
Strings changed_keys(const Json& earlier, const Json& now) {
    constexpr std::size_t max_listed = 10;
    Strings changed = differing_pointers(earlier, now);
    for (std::string& pointer : changed) {
        pointer = join(pointer_tokens(pointer), ".");
    }
    std::ranges::stable_partition(changed, std::not_fn(is_scoring_key));
    changed.resize(std::min(changed.size(), max_listed));
    return changed;
}

void check_compatible(const StudyRecord& earlier, const StudyRecord& now, const Spec& spec,
                      const std::vector<Trial>& trials) {
    const bool jobs_left = has_jobs_left(trials);
    const ReadingUnits units = reading_units(trials);
    const Strings changed =
        changed_keys(study_identity(parse_spec(earlier.source), earlier.base, jobs_left, units),
                     study_identity(spec, now.base, jobs_left, units));
    if (changed.empty()) {
        return;
    }
    fail("the study '{}' exists, and its trials would not be comparable with new ones; changed:\n  "
         "{}\n{}  Start another study with --name or --db, undo the change, or continue with the "
         "old spec by running 'ztune resume'.",
         now.name, join(changed, "\n  "),
         is_scoring_key(changed[0])
             ? "  To keep them, read their saved logs again with 'ztune rescore SPEC'.\n"
             : "");
}

bool names_same_job(const Spec& a, const Spec& b) {
    return a.traits.section == b.traits.section && a.platform->identity() == b.platform->identity();
}

void warn_of_new_defaults(const Spec& spec, const Trial& first) {
    const bool changed = std::ranges::any_of(spec.space, [&](const Parameter& parameter) {
        const Value* const tried = first.point.find(parameter.name);
        return parameter.default_value && tried != nullptr &&
               tried->text() != parameter.default_value->text();
    });
    if (changed) {
        log_warning(fmt::format("the defaults have changed, but trial 0 stays as it ran: {}",
                                first.point.describe()));
    }
}

BaseJob current_base_job(const Spec& spec, const StudyRecord* earlier) {
    try {
        return spec.platform->load_base_job();
    } catch (const BaseJobMissing& missing) {
        const auto is_same = [&](const Spec& other) {
            return names_same_job(spec, other) &&
                   spec.traits.manifest_file == other.traits.manifest_file;
        };
        if (earlier == nullptr || !is_same(parse_spec(earlier->source))) {
            throw;
        }
        log_note(fmt::format("{}; the study continues with its stored copy", missing.what()));
        return earlier->base;
    }
}

Json read_file_templates(const Spec& spec) {
    Json files = Json::object();
    for (const FileRule& file : spec.patch.files) {
        try {
            files.member(file.file_name) = read_config_template(file.source);
        } catch (const Error& error) {
            fail("patch.files.{}: {}", file.name, error.what());
        }
    }
    return files;
}

/// Rejects a grid that has more points than the default number of trials. The start of a grid never
/// varies the first parameters, so the user must ask for a partial grid by setting `trials`.
void check_grid_fits(const Spec& spec, const SpecSource& source) {
    if (sampler_info(spec).enumerates && grid_exceeds(spec, spec.trials) &&
        std::ranges::all_of(parse_yaml(source.text, source.path.string()),
                            [](const Yaml& parameter) { return parameter["trials"].is_null(); })) {
        fail("sampler: the grid has more points than the {} trials that a study has by default; "
             "set trials to at least the size of the grid, or leave sampler out so that ztune "
             "chooses the points",
             spec.trials);
    }
}

} // namespace

StudyRecord plan_study(const std::string& name, const SpecSource& source, const Spec& spec,
                       const CliOverrides& overrides, const fs::path& database,
                       const std::optional<StudyRecord>& earlier,
                       const std::vector<Trial>& trials) {
    const StudyRecord* const started = earlier && !trials.empty() ? &*earlier : nullptr;
    if (started == nullptr && !overrides.trials) {
        check_grid_fits(spec, source);
    }
    StudyRecord study{
        .id = earlier ? earlier->id : random_name_part(id_length),
        .name = name,
        .source = source,
        .base = current_base_job(spec, started),
        .seed = overrides.seed.value_or(spec.seed.value_or(earlier ? earlier->seed : new_seed())),
        .trials = overrides.trials.value_or(spec.trials),
        .parallel = overrides.parallel.value_or(spec.parallel),
        .logs = stored_logs_path(overrides.output.value_or("outputs") / name, database),
        .stop_reason = "",
        .warm_start = copy_warm_start_trials(spec, name, database,
                                             started != nullptr ? started->warm_start : Json()),
        .inputs = started != nullptr ? started->inputs : Json::object(),
        .database_path = earlier ? earlier->database_path : fs::path(),
        .host = earlier ? earlier->host : "",
    };
    check_folder_names(study, spec, database);
    study.base.files = read_file_templates(spec);
    learn_secrets(study);
    if (started != nullptr) {
        check_compatible(*started, study, spec, trials);
        warn_of_new_defaults(spec, trials.front());
        if (overrides.output && !is_same_or_numbered(study.logs, started->logs)) {
            fail("the study '{}' keeps its logs in {}; leave --output out, or start another study "
                 "with --name",
                 name, display_path(logs_folder(*started, database)));
        }
        study.logs = started->logs;
    }
    return study;
}

void check_only_scoring_differs(const StudyRecord& study, const Spec& spec) {
    const Spec earlier = parse_spec(study.source);
    Strings changed{"job"};
    if (names_same_job(spec, earlier)) {
        // This does not contact the cluster. `run` detects a base job that has changed there.
        BaseJob base = spec.traits.job_is_in_spec ? spec.platform->load_base_job() : study.base;
        base.files = read_file_templates(spec);
        changed = changed_keys(study_identity(earlier, study.base, false),
                               study_identity(spec, base, false));
    }
    std::erase_if(changed, is_scoring_key);
    if (!changed.empty()) {
        fail("the trials of the study '{}' ran with a different spec; changed:\n  {}\n  rescore "
             "only accepts changes to objective, metrics and logs. Undo the other changes, or name "
             "another study with --study.",
             study.name, join(changed, "\n  "));
    }
}

StudyRecord load_study(const Store& store, const std::string& name) {
    const Strings names = store.study_names();
    if (names.empty()) {
        fail("{} holds no study", display_path(store.path()));
    }
    auto study = store.find_study(name.empty() ? names[0] : name);
    if (!study) {
        fail("{} holds no study '{}'{}", display_path(store.path()), name,
             did_you_mean(name, names));
    }
    learn_secrets(*study);
    return *study;
}

fs::path logs_folder(const StudyRecord& study, const fs::path& database) {
    return database.parent_path() / study.logs;
}

std::unique_ptr<Backend> open_study_backend(const Store& store, const StudyRecord& study,
                                            const Spec& spec) {
    return spec.platform->open_backend(spec, study.base, study.id, jobs_folder(store.path()));
}

void continue_study_clock(const Store& store, const StudyRecord& study, const Spec& spec) {
    Time latest;
    for (const Trial& trial : store.trials(study.id)) {
        for (const Run& run : trial.runs) {
            const auto now =
                run.ended() ? std::nullopt
                            : spec.platform->submitter_time(jobs_folder(store.path()) / run.job);
            if (now) {
                set_current_time(*now);
                return;
            }
            latest = std::max(latest, run.submitted + run.run_time(run.submitted));
        }
    }
    // If the clock stayed behind, new jobs would seem to overlap old ones and use no time budget.
    if (spec.budget.time && latest > current_time()) {
        set_current_time(latest);
    }
}

SpecSource read_spec_file(const fs::path& path) {
    return {fs::absolute(path), read_yaml_text(path)};
}

} // namespace ztune
