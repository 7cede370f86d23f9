#include "draft/paths.hpp"

#include "draft/quoting.hpp"
#include "draft/words.hpp"
#include "util/unicode.hpp"

namespace ztune::draft {
namespace {

constexpr std::size_t most_paths = 8;

bool names(const SharedPath& shared, const Setting& setting) {
    return shared.name.substr(shared.name.find_first_not_of('+')) == setting.key;
}

bool leads_to(const std::string& word, const std::string& folder) {
    const std::string path = word.substr(word.find('=') + 1);
    return path == folder ||
           (folder != "." && path.starts_with(folder + (folder.ends_with('/') ? "" : "/")));
}

/// The variable that holds just this output's path. With it, a `mkdir` before the program and a
/// command after it move too.
const Setting* variable_behind(const Setting& option, const Survey& survey) {
    const auto found = std::ranges::find_if(survey.settings, [&](const Setting& one) {
        return one.place == Place::env && one.value == option.value &&
               has(option.variables, one.key) &&
               any_listed(words_of(one.key),
                          "out outdir output save checkpoint ckpt log logs result results");
    });
    return found == survey.settings.end() ? nullptr : &*found;
}

/// Whether a path that may be an input is taken for an output. If that is wrong, a trial fails at
/// once; the other mistake would let trials resume from each other unseen.
bool is_likely_written(const SharedPath& shared, const std::vector<SharedPath>& paths,
                       const Survey& survey) {
    const bool trains = contains(survey.file, "train") || contains(survey.file, "finetun") ||
                        std::ranges::any_of(survey.settings, [](const Setting& one) {
                            return knob_for(one).value_or(Knob{}).role == Knob::Role::learning_rate;
                        });
    const auto saves_elsewhere = [&](const SharedPath& one) {
        return one.path != shared.path && any_listed(words_of(one.name), "out output outdir save");
    };
    return trains && !(any_listed(words_of(shared.name), "model") &&
                       std::ranges::any_of(paths, saves_elsewhere));
}

/// Why a path must not be changed unasked, or empty.
std::string doubt_about(const std::string& path, bool moves_all,
                        const std::vector<SharedPath>& paths, const Survey& survey) {
    if (std::ranges::any_of(paths, [&](const SharedPath& one) {
            return one.path == path && !one.certain && !is_likely_written(one, paths, survey);
        })) {
        return "if the job writes there";
    }
    const auto may_be_input = [&](const Setting& one) {
        return one.place == Place::option && leads_to(one.value, path) &&
               std::ranges::none_of(paths, [&](const SharedPath& own) { return names(own, one); });
    };
    const auto leads_there = [&](const std::string& word) { return leads_to(word, path); };
    return std::ranges::any_of(survey.settings, may_be_input) ||
                   (!moves_all && std::ranges::any_of(survey.other_words, leads_there))
               ? "the job names this path elsewhere too; change both"
               : "";
}

void warn(const std::string& name, std::string_view remedy, Draft& draft) {
    const std::string warning =
        fmt::format("trials share the path of {}; to keep their files apart, {}", name, remedy);
    if (!has(draft.warnings, warning)) {
        draft.warnings.push_back(warning);
    }
}

} // namespace

void keep_trials_apart(std::vector<SharedPath> paths, const Survey& survey, Draft& draft) {
    std::erase_if(paths, [](const SharedPath& shared) {
        return is_secret(shared.name, shared.path) || valid_utf8(shared.name) != shared.name;
    });
    paths.resize(std::min(paths.size(), most_paths));
    for (const SharedPath& shared : paths) {
        const auto given = std::ranges::find_if(survey.settings, [&](const Setting& one) {
            return names(shared, one) && one.value == shared.path;
        });
        if (shared.own.empty() || given == survey.settings.end() ||
            std::ranges::count(paths, shared.name, &SharedPath::name) > 1) {
            warn(shared.name, "put ${{ trial.name }} in it", draft);
            continue;
        }
        const Setting* const variable = variable_behind(*given, survey);
        Rule rule;
        rule.place = variable != nullptr ? Place::env : given->place;
        rule.key = variable != nullptr ? variable->key : shared.name;
        rule.value = yaml_text(shared.own);
        rule.adds = true;
        const std::string doubt = doubt_about(shared.path, variable != nullptr, paths, survey);
        rule.active = doubt.empty();
        rule.remark = rule.active ? "keeps the trials' files apart" : doubt;
        if (!rule.active) {
            warn(shared.name, "see its rule under patch, which is commented out", draft);
        }
        if (std::ranges::count(draft.rules, rule.key, &Rule::key) == 0) {
            draft.rules.push_back(rule);
        }
    }
}

} // namespace ztune::draft
