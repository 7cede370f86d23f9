#include "study/setup/warm_start.hpp"

#include "analysis/confirmation/confirmation.hpp"
#include "io/log.hpp"
#include "platform/registry.hpp"
#include "spec/names.hpp"
#include "study/setup/setup.hpp"
#include "util/files.hpp"

namespace ztune {
namespace {

constexpr std::size_t max_copied_trials = 500;

StudyRecord load_source_study(const Store& store, const WarmStart& start,
                              const std::string& own_name) {
    if (!start.study.empty() && start.study == own_name) {
        fail("a study cannot start from itself; give this one another name");
    }
    Strings names = store.study_names();
    std::erase(names, own_name);
    if (names.empty()) {
        fail("{} holds no other study", display_path(store.path()));
    }
    return load_study(store, start.study.empty() ? names[0] : start.study);
}

/// Returns the trial's observation, corrected by the outcome of its study's `confirm`.
Observation confirmed_observation(const Spec& spec, const Confirmation& confirmation,
                                  const Trial& trial) {
    Observation observation = to_observation(spec.ranking(), trial);
    for (const Confirmation::Finalist& one : confirmation.finalists) {
        if (one.trial != &trial || !confirmation.complete) {
            continue;
        }
        if (confirmation.has_winner && one.trial == confirmation.best) {
            observation.loss =
                std::numeric_limits<double>::lowest(); // Only the order of the losses matters.
        } else if (!one.rejection.empty()) {
            observation.outcome = Outcome::failed;
        }
    }
    return observation;
}

/// Returns the source study's trials, best first, with only the parameters that this study has.
History transferable_history(const Spec& spec, const StudyRecord& source,
                             const std::vector<Trial>& trials) {
    const Spec source_spec = parse_spec(source.source);
    if (std::ranges::none_of(source_spec.space, [&](const Parameter& one) {
            return spec.parameter_locations.contains(one.name);
        })) {
        fail("the study '{}' has none of these parameters; it has {}", source.name,
             join(parameter_names(source_spec), ", "));
    }
    const Confirmation confirmation = confirmation_state(source_spec, trial_pointers(trials));
    History history;
    for (const Trial& trial : trials) {
        if (Observation observation = confirmed_observation(source_spec, confirmation, trial);
            observation.outcome <= Outcome::failed) {
            std::erase_if(observation.point.values, [&](const auto& entry) {
                return !spec.parameter_locations.contains(entry.first);
            });
            history.push_back(std::move(observation));
        }
    }
    std::ranges::stable_sort(history, {}, [](const auto& observation) {
        return std::pair(observation.outcome, observation.loss);
    });
    if (history.empty() || history[0].outcome != Outcome::complete) {
        fail("the study '{}' has no successful trial to learn from", source.name);
    }
    return history;
}

Json copy_source_trials(const Spec& spec, const WarmStart& start, const std::string& name,
                        const fs::path& database) {
    const fs::path path = start.database.empty() ? database : start.database;
    if (!fs::exists(path)) {
        fail("there is no database at {}", display_path(path));
    }
    const Store store(path, Store::Open::read_only);
    const StudyRecord source =
        load_source_study(store, start, store.path() == database ? name : "");
    const History history = transferable_history(spec, source, store.trials(source.id));
    log_note(fmt::format("warm start from the {} trials of the study {} in {}", history.size(),
                         source.name, display_path(path)));
    // For a long study, half of the copied trials are its best, and half are spread evenly over the
    // rest.
    Json trials = Json::array();
    for (std::size_t k = 0; k < history.size();
         k += k < max_copied_trials / 2 ? 1 : (history.size() - 1) / (max_copied_trials / 2)) {
        const Observation& observation = history[k];
        trials.push(
            Json::object({{"params", observation.point.to_stored()},
                          {"loss", observation.outcome == Outcome::complete ? Json(observation.loss)
                                                                            : Json()}}));
    }
    return trials;
}

} // namespace

Json copy_warm_start_trials(const Spec& spec, const std::string& name, const fs::path& database,
                            const Json& copied) {
    Json copies = Json::object();
    Strings errors;
    for (const WarmStart& start : spec.warm_start) {
        // The key is unambiguous, because a study's name has no slash.
        const std::string key = start.database_as_written + "/" + start.study;
        try {
            Json copy =
                copied.has(key) ? copied[key] : copy_source_trials(spec, start, name, database);
            copies.member(key) = std::move(copy);
        } catch (const Error& error) {
            // Advice about --db is dropped, because that flag names this study's database and not
            // the source.
            const std::string why = error.what();
            errors.push_back(
                fmt::format("{}: warm_start: {}", start.location,
                            contains(why, " --db") ? why.substr(0, why.rfind("; ")) : why));
        }
    }
    if (!errors.empty()) {
        throw Error(join(errors, "\n"));
    }
    return copies;
}

std::vector<History> warm_start_histories(const Json& copies) {
    std::vector<History> histories;
    for (const auto& [key, trials] : copies.members()) {
        histories.emplace_back();
        for (const Json& trial : trials.items()) {
            const auto loss = trial["loss"].number();
            histories.back().push_back({Point::from_stored(trial["params"]),
                                        loss ? Outcome::complete : Outcome::failed,
                                        loss.value_or(0),
                                        {}});
        }
    }
    return histories;
}

} // namespace ztune
