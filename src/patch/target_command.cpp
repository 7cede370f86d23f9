#include "patch/target_command.hpp"

#include "patch/options.hpp"

#include <fmt/core.h>

#include <map>

namespace ztune {
namespace {

using shell::Invocation;
using shell::ProgramKind;

/// One command of a script, in all its variants.
struct TargetCandidate {
    std::vector<const Invocation*> variants;
    ProgramKind kind = ProgramKind::utility;
    /// The number of the rules' options that the command has.
    std::size_t option_count = 0;

    [[nodiscard]] const Invocation& first() const { return *variants.front(); }
};
using TargetCandidates = std::vector<TargetCandidate>;

bool matches_word(const shell::Field& field, const std::string& word) {
    return field.text == word || field.text.ends_with("/" + word) || "./" + field.text == word;
}

/// Counts the rules' options that the command has. A container's options match only launcher rules.
std::size_t count_rule_options(const Invocation& invocation, const CommandRules& rules) {
    shell::Fields program_fields = invocation.fields;
    for (const shell::ContainerCommand& container : invocation.layout.containers) {
        for (std::size_t at = container.start; at < container.end; ++at) {
            program_fields[at].text.clear();
        }
    }
    const auto is_option_of = [](const shell::Fields& fields) {
        return [index = OptionIndex(fields)](const std::string& option) {
            return index.has_option(option);
        };
    };
    return static_cast<std::size_t>(
        std::ranges::count_if(rules.remove, is_option_of(program_fields)) +
        std::ranges::count_if(rules.set, is_option_of(program_fields), &OptionRule::option) +
        std::ranges::count_if(rules.launcher, is_option_of(invocation.fields),
                              &OptionRule::option));
}

TargetCandidates collect_candidates(const shell::Trace& trace, const CommandRules& rules) {
    TargetCandidates candidates;
    std::map<std::string, std::size_t> index;
    for (const Invocation& invocation : trace.invocations) {
        if (invocation.starts_shell) {
            continue;
        }
        const std::size_t at = index.try_emplace(invocation.id, candidates.size()).first->second;
        candidates.resize(index.size());
        TargetCandidate& candidate = candidates[at];
        candidate.variants.push_back(&invocation);
        candidate.kind = std::max(candidate.kind, invocation.layout.kind);
        candidate.option_count =
            std::max(candidate.option_count, count_rule_options(invocation, rules));
    }
    return candidates;
}

/// Keeps only the candidates that pass the test, unless none does.
template <typename Test> void keep_if_any(TargetCandidates& candidates, Test test) {
    if (std::ranges::any_of(candidates, test)) {
        std::erase_if(candidates, std::not_fn(test));
    }
}

ProgramKind top_candidate_kind(const TargetCandidates& candidates, bool with_substitutions) {
    ProgramKind best = ProgramKind::utility;
    for (const TargetCandidate& candidate : candidates) {
        if (with_substitutions || !candidate.first().in_substitution) {
            best = std::max(best, candidate.kind);
        }
    }
    return best;
}

void narrow_candidates(TargetCandidates& candidates, std::size_t option_count) {
    // A command inside `$(...)` is usually a helper, so it never displaces a command outside.
    const ProgramKind best = top_candidate_kind(candidates, true);
    const ProgramKind best_outside = top_candidate_kind(candidates, false);
    keep_if_any(candidates, [&](const TargetCandidate& one) {
        return one.kind == best || (one.kind == best_outside && one.kind != ProgramKind::utility &&
                                    !one.first().in_substitution);
    });
    keep_if_any(candidates,
                [&](const TargetCandidate& one) { return one.option_count == option_count; });
    keep_if_any(candidates, [](const TargetCandidate& one) { return one.option_count > 0; });
    if (best == best_outside) {
        keep_if_any(candidates,
                    [](const TargetCandidate& one) { return !one.first().in_substitution; });
    }
}

/// Whether the commands are in different branches, or the earlier one's branch ends the script.
bool are_exclusive(const shell::Trace& trace, const TargetCandidate& one,
                   const TargetCandidate& other) {
    const auto [a, b] = std::minmax(one.variants.front(), other.variants.front());
    const auto first_unshared = std::ranges::mismatch(a->branches, b->branches).in1;
    return in_different_branches(*a, *b) ||
           std::any_of(first_unshared, a->branches.end(), [&](const shell::Branch& branch) {
               return trace.exiting_branches.contains(branch);
           });
}

/// Whether at most one of the candidates runs, as with the branches of an `if`.
bool only_one_runs(const shell::Trace& trace, const TargetCandidates& candidates) {
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
            if (!are_exclusive(trace, candidates[i], candidates[j])) {
                return false;
            }
        }
    }
    return true;
}

/// Whether a command that was not chosen could well be the one that trains.
bool may_train(const TargetCandidate& one) {
    return one.kind == ProgramKind::trainer ||
           (one.kind == ProgramKind::other &&
            (one.option_count > 0 || one.first().layout.runs == shell::Runs::script_file));
}

bool has_trainer_name(const TargetCandidate& one) {
    const Strings words = split(lower(base_name(one.first().program().text)), "._-");
    return std::ranges::any_of(words, [](const std::string& word) {
        return in_word_list(
            word, "train training trainer pretrain finetune fit run main launch bench benchmark");
    });
}

/// Whether `other` is as likely to be the target as the command that was chosen for its kind, as in
/// `python prepare.py; bash train.sh`.
bool is_as_likely(const TargetCandidate& other, const TargetCandidate& chosen) {
    if (other.first().in_substitution || has_trainer_name(chosen)) {
        return false;
    }
    return other.option_count > chosen.option_count ||
           (other.option_count == chosen.option_count && has_trainer_name(other));
}

/// Keeps the candidates that have the words of `program`, preferably next to each other.
void filter_by_program(TargetCandidates& candidates, const std::string& program) {
    const Strings words = split(program, " \t\n");
    std::erase_if(candidates, [&](const TargetCandidate& one) {
        return std::ranges::none_of(one.variants, [&](const Invocation* variant) {
            return find_program(variant->fields, program).has_value();
        });
    });
    keep_if_any(candidates, [&](const TargetCandidate& one) {
        return !std::ranges::search(one.first().fields, words, matches_word).empty();
    });
    const ProgramKind best = top_candidate_kind(candidates, true);
    keep_if_any(candidates, [&](const TargetCandidate& one) { return one.kind == best; });
}

std::string format_candidates(const TargetCandidates& candidates) {
    constexpr std::size_t max_listed = 20;
    std::string lines;
    for (std::size_t i = 0; i < std::min(candidates.size(), max_listed); ++i) {
        lines += "\n  " + describe(candidates[i].first());
    }
    return lines;
}

} // namespace

std::optional<std::size_t> find_program(const shell::Fields& fields, const std::string& program) {
    std::size_t at = 0;
    for (const std::string& word : split(program, " \t\n")) {
        while (at < fields.size() && !matches_word(fields[at], word)) {
            ++at;
        }
        if (at++ >= fields.size()) {
            return std::nullopt;
        }
    }
    return at > 0 ? std::optional(at - 1) : std::nullopt;
}

TargetCommand find_target(const shell::Trace& trace, const CommandRules& rules) {
    TargetCandidates all = collect_candidates(trace, rules);
    if (!rules.program.empty()) {
        filter_by_program(all, rules.program);
    }
    // Each branch that runs the named program needs the edit, whether or not it has the option.
    const bool every_branch = !rules.program.empty() && only_one_runs(trace, all);
    TargetCandidates chosen = all;
    if (!every_branch) {
        narrow_candidates(chosen, rules.remove.size() + rules.set.size() + rules.launcher.size());
    }

    TargetCommand target;
    for (const TargetCandidate& candidate : chosen) {
        target.invocations.insert(target.invocations.end(), candidate.variants.begin(),
                                  candidate.variants.end());
        target.kind = std::max(target.kind, candidate.kind);
    }
    for (const TargetCandidate& other : chosen.size() == 1 ? all : TargetCandidates{}) {
        if (!may_train(other) || other.variants == chosen[0].variants) {
            continue;
        }
        if (are_exclusive(trace, other, chosen[0]) || is_as_likely(other, chosen[0])) {
            chosen.push_back(other);
        }
    }
    if (chosen.size() > 1 && !every_branch) {
        target.ambiguity =
            fmt::format("several commands could be meant; set patch.command.program to "
                        "words that only the right one has, such as its file's name:{}",
                        format_candidates(chosen));
    }
    return target;
}

std::string list_commands(const shell::Trace& trace) {
    TargetCandidates candidates = collect_candidates(trace, {});
    keep_if_any(candidates,
                [](const TargetCandidate& one) { return one.kind != ProgramKind::utility; });
    return format_candidates(candidates);
}

} // namespace ztune
