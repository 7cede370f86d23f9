#include "patch/target.hpp"

#include "patch/options.hpp"

#include <fmt/core.h>

#include <map>

namespace ztune {
namespace {

using shell::Invocation;
using shell::Rank;

/// One command of a script, in all its variants.
struct Candidate {
    std::vector<const Invocation*> variants;
    Rank rank = Rank::utility;
    /// How many of the rules' options it has.
    std::size_t options = 0;

    [[nodiscard]] const Invocation& first() const { return *variants.front(); }
};
using Candidates = std::vector<Candidate>;

bool is_word(const shell::Field& field, const std::string& word) {
    return field.text == word || field.text.ends_with("/" + word) || "./" + field.text == word;
}

/// How many of the rules' options it has. Those of a container count only for `launcher`.
std::size_t count_held(const Invocation& invocation, const CommandRules& rules) {
    shell::Fields own = invocation.fields;
    for (const shell::Container& container : invocation.layout.containers) {
        for (std::size_t at = container.start; at < container.end; ++at) {
            own[at].text.clear();
        }
    }
    const auto holds = [](const shell::Fields& fields) {
        return [index = OptionIndex(fields)](const std::string& option) {
            return index.holds(option);
        };
    };
    return static_cast<std::size_t>(
        std::ranges::count_if(rules.remove, holds(own)) +
        std::ranges::count_if(rules.set, holds(own), &OptionRule::option) +
        std::ranges::count_if(rules.launcher, holds(invocation.fields), &OptionRule::option));
}

Candidates gather(const shell::Trace& trace, const CommandRules& rules) {
    Candidates candidates;
    std::map<std::string, std::size_t> index;
    for (const Invocation& invocation : trace.invocations) {
        if (invocation.followed) {
            continue;
        }
        const std::size_t at = index.try_emplace(invocation.id, candidates.size()).first->second;
        candidates.resize(index.size());
        Candidate& candidate = candidates[at];
        candidate.variants.push_back(&invocation);
        candidate.rank = std::max(candidate.rank, invocation.layout.rank);
        candidate.options = std::max(candidate.options, count_held(invocation, rules));
    }
    return candidates;
}

/// Keeps those that pass, if any does.
template <typename Test> void prefer(Candidates& candidates, Test test) {
    if (std::ranges::any_of(candidates, test)) {
        std::erase_if(candidates, std::not_fn(test));
    }
}

Rank best_rank(const Candidates& candidates, bool with_captured) {
    Rank best = Rank::utility;
    for (const Candidate& candidate : candidates) {
        if (with_captured || !candidate.first().captured) {
            best = std::max(best, candidate.rank);
        }
    }
    return best;
}

void narrow(Candidates& candidates, std::size_t option_count) {
    // What runs inside `$(...)` is mostly a helper, so it never pushes a real command aside.
    const Rank best = best_rank(candidates, true);
    const Rank best_outside = best_rank(candidates, false);
    prefer(candidates, [&](const Candidate& one) {
        return one.rank == best ||
               (one.rank == best_outside && one.rank != Rank::utility && !one.first().captured);
    });
    prefer(candidates, [&](const Candidate& one) { return one.options == option_count; });
    prefer(candidates, [](const Candidate& one) { return one.options > 0; });
    if (best == best_outside) {
        prefer(candidates, [](const Candidate& one) { return !one.first().captured; });
    }
}

bool exclude_each_other(const shell::Trace& trace, const Candidate& one, const Candidate& other) {
    const auto [a, b] = std::minmax(one.variants.front(), other.variants.front());
    const auto [x, y] = std::ranges::mismatch(a->arms, b->arms);
    return (x != a->arms.end() && y != b->arms.end() && x->first == y->first) ||
           std::any_of(x, a->arms.end(),
                       [&](const shell::Arm& arm) { return trace.final_arms.contains(arm); });
}

/// Whether at most one of them runs, as with the arms of an `if`.
bool only_one_runs(const shell::Trace& trace, const Candidates& candidates) {
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
            if (!exclude_each_other(trace, candidates[i], candidates[j])) {
                return false;
            }
        }
    }
    return true;
}

/// Whether a command that was not chosen could well be the one that trains.
bool may_train(const Candidate& one) {
    return one.rank == Rank::trainer ||
           (one.rank == Rank::other &&
            (one.options > 0 || one.first().layout.runs == shell::Layout::Runs::script_file));
}

bool is_named_like_a_trainer(const Candidate& one) {
    const Invocation& command = one.first();
    const Strings words =
        split(lower(base_name(command.fields[command.layout.program].text)), "._-");
    return std::ranges::any_of(words, [](const std::string& word) {
        return listed(
            word, "train training trainer pretrain finetune fit run main launch bench benchmark");
    });
}

/// Whether `other` is as likely to be meant as the command that was chosen for its rank, as in
/// `python prepare.py; bash train.sh`.
bool is_as_likely(const Candidate& other, const Candidate& chosen) {
    if (other.first().captured || is_named_like_a_trainer(chosen)) {
        return false;
    }
    return other.options > chosen.options ||
           (other.options == chosen.options && is_named_like_a_trainer(other));
}

/// Those with the words of `program`, side by side where any has them so.
void keep_named(Candidates& candidates, const std::string& program) {
    const Strings words = split(program, " \t\n");
    std::erase_if(candidates, [&](const Candidate& one) {
        return std::ranges::none_of(one.variants, [&](const Invocation* variant) {
            return find_program(variant->fields, program).has_value();
        });
    });
    prefer(candidates, [&](const Candidate& one) {
        return !std::ranges::search(one.first().fields, words, is_word).empty();
    });
    const Rank best = best_rank(candidates, true);
    prefer(candidates, [&](const Candidate& one) { return one.rank == best; });
}

std::string lines_for(const Candidates& candidates) {
    constexpr std::size_t most_listed = 20;
    std::string lines;
    for (std::size_t i = 0; i < std::min(candidates.size(), most_listed); ++i) {
        lines += "\n  " + describe(candidates[i].first());
    }
    return lines;
}

} // namespace

std::optional<std::size_t> find_program(const shell::Fields& fields, const std::string& program) {
    std::size_t at = 0;
    for (const std::string& word : split(program, " \t\n")) {
        while (at < fields.size() && !is_word(fields[at], word)) {
            ++at;
        }
        if (at++ >= fields.size()) {
            return std::nullopt;
        }
    }
    return at > 0 ? std::optional(at - 1) : std::nullopt;
}

Target find_target(const shell::Trace& trace, const CommandRules& rules) {
    Candidates all = gather(trace, rules);
    if (!rules.program.empty()) {
        keep_named(all, rules.program);
    }
    // Each arm that runs the named program needs the edit, whether or not it has the option.
    const bool every_arm = !rules.program.empty() && only_one_runs(trace, all);
    Candidates chosen = all;
    if (!every_arm) {
        narrow(chosen, rules.remove.size() + rules.set.size() + rules.launcher.size());
    }

    Target target;
    for (const Candidate& candidate : chosen) {
        target.invocations.insert(target.invocations.end(), candidate.variants.begin(),
                                  candidate.variants.end());
        target.rank = std::max(target.rank, candidate.rank);
    }
    for (const Candidate& other : chosen.size() == 1 ? all : Candidates{}) {
        if (!may_train(other) || other.variants == chosen[0].variants) {
            continue;
        }
        if (exclude_each_other(trace, other, chosen[0]) || is_as_likely(other, chosen[0])) {
            chosen.push_back(other);
        }
    }
    if (chosen.size() > 1 && !every_arm) {
        target.doubt = fmt::format("several commands could be meant; set patch.command.program to "
                                   "words that only the right one has, such as its file's name:{}",
                                   lines_for(chosen));
    }
    return target;
}

std::string list_commands(const shell::Trace& trace) {
    Candidates candidates = gather(trace, {});
    prefer(candidates, [](const Candidate& one) { return one.rank != Rank::utility; });
    return lines_for(candidates);
}

} // namespace ztune
