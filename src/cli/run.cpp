#include "cli/advice.hpp"
#include "cli/commands.hpp"
#include "cli/run_study.hpp"
#include "study/hook.hpp"
#include "study/ownership.hpp"
#include "util/yaml.hpp"

namespace ztune {

int run_command(const Options& options) {
    SpecSource source{fs::absolute(options.spec), read_yaml_text(options.spec)};
    Spec spec = parse_spec(source);
    const std::string name = options.study.empty() ? spec.name : options.study;
    check_study_name(name);
    check_hooks(spec);

    // A run that is refused leaves no database behind, so a missing one is made last.
    const fs::path database = fs::weakly_canonical(fs::absolute(options.database));
    const auto plan = [&](const std::optional<StudyRecord>& earlier,
                          const std::vector<Trial>& trials) {
        StudyRecord study =
            plan_study(name, source, spec, options.overrides, database, earlier, trials);
        JobBuilder(spec, study, database).dry_run();
        return study;
    };
    StudyRecord study = fs::exists(database) ? StudyRecord{} : plan({}, {});
    Store store(database, Store::Open::or_create);
    const StudyLock lock(database, name);
    if (const auto earlier = store.find_study(name)) {
        source.confirms_by_default = earlier->source.confirms_by_default;
        spec = parse_spec(source);
        try {
            study = plan(earlier, owned_trials(store, *earlier, spec));
        } catch (const Unavailable& error) {
            throw with_resume_advice(error, store, *earlier);
        }
    } else if (study.id.empty()) {
        study = plan({}, {});
    }
    return run_study(store, lock, study, spec, JobBuilder(spec, study, database), options);
}

} // namespace ztune
