#include "cli/commands.hpp"
#include "cli/drive.hpp"
#include "store/study_lock.hpp"
#include "util/yaml.hpp"

namespace ztune {

int run_command(const Options& options) {
    const SpecSource source{fs::absolute(options.spec), read_yaml_text(options.spec)};
    const Spec spec = parse_spec(source);
    const std::string name = options.study.empty() ? spec.name : options.study;
    check_study_name(name);

    // A run that is refused leaves no database behind, so a missing one is made last.
    const fs::path database = fs::weakly_canonical(fs::absolute(options.database));
    std::optional<Store> store;
    std::optional<StudyLock> lock;
    std::optional<StudyRecord> earlier;
    std::vector<Trial> trials;
    const auto open = [&]() -> Store& {
        Store& opened = store.emplace(database, Store::Open::or_create);
        lock.emplace(database, name);
        earlier = opened.find_study(name);
        trials = earlier ? opened.trials(earlier->id) : trials;
        return opened;
    };
    if (fs::exists(database)) {
        open();
    }
    StudyRecord study =
        plan_study(name, source, spec, options.overrides, database, earlier, trials);
    const JobMaker maker(spec, study);
    maker.rehearse();
    if (store) {
        return drive_study(*store, study, spec, maker);
    }
    Store& created = open();
    if (earlier) {
        fail("the study '{}' is in use: another run has just started it", name);
    }
    return drive_study(created, study, spec, maker);
}

} // namespace ztune
