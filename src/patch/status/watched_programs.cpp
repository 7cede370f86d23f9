#include "patch/status/watched_programs.hpp"

#include "patch/shell/status_flow.hpp"
#include "patch/status/program_names.hpp"
#include "patch/status/script_inlining.hpp"
#include "patch/target_command.hpp"

namespace ztune {
namespace {

using namespace program_names;
using shell::Invocation;
using shell::ProgramKind;
using shell::Runs;

/// How likely a command is to do the job's main work, from least to most likely.
enum class ProgramRole : std::uint8_t { unknown, user_program, has_parameter, main, tuned };

struct WatchCandidate {
    const Invocation* invocation = nullptr;
    ProgramRole role = ProgramRole::unknown;
    bool is_killed = false;
    bool is_unawaited = false;

    /// Servers and monitors run in the background, and are stopped or never waited for.
    [[nodiscard]] bool is_service() const { return is_killed || is_unawaited; }
};
using WatchCandidates = std::vector<WatchCandidate>;

bool has_launcher(const Invocation& invocation) {
    return std::ranges::any_of(invocation.layout.prefixes, [](const shell::Prefix& prefix) {
        return prefix.launcher || prefix.container;
    });
}

bool is_started_by(const Invocation& inner, const shell::Trace& trace, const Invocation& outer) {
    return std::ranges::any_of(inner.path, [&](const shell::PathStep& step) {
        return step.started_by && &trace.invocations[*step.started_by] == &outer;
    });
}

/// Whether one of the command's words holds a variable that the patch sets.
bool uses_tuned_variable(const Invocation& invocation, const ProcessSpec& process,
                         const Patch& patch) {
    const std::size_t words = process.command.size() + process.args.size();
    const auto is_tuned = [&](const shell::SourceChar& ch) {
        const shell::SourceText* const source = ch.range.source;
        return source != nullptr && source->depth == 0 && source->root_index >= words &&
               std::ranges::any_of(patch.env, [&](const auto& rule) {
                   return rule.first == process.env[source->root_index - words].name;
               });
    };
    return std::ranges::any_of(invocation.fields, [&](const shell::Field& field) {
        return std::ranges::any_of(field.chars, is_tuned);
    });
}

ProgramRole classify_program(const Invocation& invocation, bool has_parameter) {
    if (is_helper(invocation) || (invocation.starts_shell && !has_launcher(invocation))) {
        return ProgramRole::unknown;
    }
    if (is_main_program(invocation)) {
        return ProgramRole::main;
    }
    if (has_parameter) {
        return ProgramRole::has_parameter;
    }
    const bool is_file =
        invocation.layout.runs == Runs::script_file ||
        (!program_name(invocation).empty() && contains(invocation.program().text, "/"));
    return is_file || invocation.layout.kind == ProgramKind::trainer ? ProgramRole::user_program
                                                                     : ProgramRole::unknown;
}

/// Whether an argument of `kill` or `wait` may name the background job.
bool may_refer_to_job(const shell::Field& field, const shell::Node& job,
                      const shell::Trace& trace) {
    if (shell::is_option(field.text)) {
        return false;
    }
    if (shell::unknown_expansion(field) != "$!" ||
        field.chars[0].range.source != job.range.source) {
        return !is_digits(field.text) || field.text == "0";
    }
    // `$!` is the last job that was started before the expansion.
    const std::size_t expanded_at = field.chars[0].range.begin;
    const auto is_between = [&](const shell::PathStep& step) {
        const shell::SourceRange& range = step.node->range;
        return step.node->background && range.source == job.range.source &&
               range.end > job.range.end && range.end <= expanded_at;
    };
    return job.range.end <= expanded_at &&
           std::ranges::none_of(trace.invocations, [&](const Invocation& command) {
               return std::ranges::any_of(command.path, is_between);
           });
}

void check_background_use(const shell::Trace& trace, WatchCandidate& candidate) {
    const auto level = shell::background_level(candidate.invocation->path);
    if (!level) {
        return;
    }
    const shell::Node& job = *candidate.invocation->path[*level].node;
    const auto first = static_cast<std::size_t>(candidate.invocation - trace.invocations.data());
    bool waited_for = false;
    for (const Invocation& later : std::span(trace.invocations).subspan(first + 1)) {
        const auto names_job = [&] {
            return std::ranges::any_of(std::span(later.fields).subspan(1), [&](const auto& field) {
                return may_refer_to_job(field, job, trace);
            });
        };
        candidate.is_killed = candidate.is_killed || (sends_signal(later) && names_job());
        waited_for = waited_for ||
                     (later.first_word() == "wait" && (later.fields.back().text == "-n" ||
                                                       later.fields.size() == 1 || names_job()));
    }
    candidate.is_unawaited = !waited_for;
}

ProgramRole best_role(const WatchCandidates& all) {
    return all.empty() ? ProgramRole::unknown
                       : std::ranges::max(all, {}, &WatchCandidate::role).role;
}

/// Returns the commands that pass the test, except for shells that only start another program.
WatchCandidates collect_commands(const shell::Trace& trace, bool (*test)(const Invocation&)) {
    WatchCandidates candidates;
    for (const Invocation& command : trace.invocations) {
        const bool runs_program =
            command.starts_shell &&
            std::ranges::any_of(trace.invocations, [&](const Invocation& inner) {
                return is_started_by(inner, trace, command) &&
                       (is_user_program(inner) || is_programmable_tool(inner)) &&
                       !reruns_file(inner);
            });
        if (test(command) && !runs_program && !reruns_file(command)) {
            check_background_use(trace, candidates.emplace_back(WatchCandidate{&command}));
        }
    }
    return candidates;
}

WatchCandidates watch_candidates(const shell::Trace& trace, const ProcessSpec& process,
                                 const Patch& patch, const Strings& templated) {
    WatchCandidates candidates = collect_commands(trace, is_user_program);
    if (candidates.empty()) {
        candidates = collect_commands(trace, is_programmable_tool);
        std::erase_if(candidates, [](const WatchCandidate& candidate) {
            return shell::is_status_tested(*candidate.invocation) &&
                   program_name(*candidate.invocation) == "awk";
        });
    }
    const auto has_parameter = [&](const WatchCandidate& candidate) {
        return has(templated, candidate.invocation->id) ||
               uses_tuned_variable(*candidate.invocation, process, patch);
    };
    for (WatchCandidate& candidate : candidates) {
        candidate.role = classify_program(*candidate.invocation, has_parameter(candidate));
    }
    // If only programs named like helpers get the parameters, they do not count as helpers.
    if (best_role(candidates) < ProgramRole::has_parameter) {
        for (WatchCandidate& candidate : candidates) {
            candidate.role = has_parameter(candidate) ? ProgramRole::has_parameter : candidate.role;
        }
    }
    for (const CommandRules& rules :
         candidates.size() > 1 ? patch.command : std::vector<CommandRules>()) {
        const TargetCommand target = find_target(trace, rules);
        for (WatchCandidate& candidate : candidates) {
            const bool is_tuned =
                target.ambiguity.empty() && has(target.invocations, candidate.invocation);
            candidate.role = is_tuned ? ProgramRole::tuned : candidate.role;
        }
    }
    // A service is watched only if it is the training program, or if there is nothing else.
    const auto may_be_client = [](const WatchCandidate& candidate) {
        return !candidate.is_service() && !is_helper(*candidate.invocation);
    };
    if (std::ranges::any_of(candidates, may_be_client)) {
        std::erase_if(candidates, [](const WatchCandidate& candidate) {
            return candidate.is_service() && !is_main_program(*candidate.invocation);
        });
    }
    return candidates;
}

/// Whether the script expects that the command may fail, or only wants its output.
bool is_optional(const WatchCandidate& candidate) {
    return candidate.invocation->in_substitution || shell::is_status_tested(*candidate.invocation);
}

/// Returns the number of words, or 0 for a command that is unlikely to be the training program.
/// Inline code whose status is tested, as in `python -c 'import x' || ...`, is usually a probe.
std::size_t main_program_score(const WatchCandidate& candidate) {
    const Invocation& command = *candidate.invocation;
    const bool is_probe = program_name(command).empty() && shell::is_status_tested(command);
    return is_helper(command) || command.in_substitution || is_probe ? 0 : command.fields.size();
}

/// Whether `tee` keeps a log of the command, as scripts often do for their main program.
bool is_piped_to_tee(const Invocation& invocation) {
    const shell::NodePath& path = invocation.path;
    return path.size() >= 2 && shell::is_piped(path, path.size() - 1) &&
           shell::child_index(path, path.size() - 1) == 0 &&
           contains(path[path.size() - 2].node->children.back().source_text(), "tee ");
}

/// Whether a command whose role is unknown may be the training program.
bool should_watch_unknown(const WatchCandidate& candidate, const WatchCandidates& all) {
    const ProgramRole best = best_role(all);
    if (best >= ProgramRole::main) {
        return false;
    }
    if (!is_helper(*candidate.invocation) && !is_optional(candidate) &&
        (best == ProgramRole::unknown || is_piped_to_tee(*candidate.invocation))) {
        return true;
    }
    // Otherwise the longest command is the likeliest, if all known programs only evaluate results.
    std::size_t longest = 0;
    for (const WatchCandidate& other : all) {
        if (other.role == ProgramRole::unknown) {
            longest = std::max(longest, main_program_score(other));
        } else if (other.role != ProgramRole::user_program || !is_evaluation(*other.invocation)) {
            return false;
        }
    }
    return main_program_score(candidate) == longest &&
           (best == ProgramRole::unknown || (longest > 0 && !is_optional(candidate)) ||
            is_piped_to_tee(*candidate.invocation));
}

bool should_watch(const WatchCandidate& candidate, const WatchCandidates& all) {
    if (candidate.role == ProgramRole::unknown) {
        return should_watch_unknown(candidate, all);
    }
    const ProgramRole best = best_role(all);
    if (candidate.role >= ProgramRole::main || !is_optional(candidate)) {
        return true;
    }
    if (candidate.role != best) {
        return false;
    }
    // A `$(...)` before another program usually computes a setting for that program.
    const auto is_likelier = [&](const WatchCandidate& other) {
        return other.role == best && !is_optional(other) && !is_evaluation(*other.invocation) &&
               (shell::is_status_tested(*candidate.invocation) ||
                other.invocation > candidate.invocation) &&
               !shell::runs_only_after_failure(*candidate.invocation, *other.invocation);
    };
    return candidate.role == ProgramRole::has_parameter || std::ranges::none_of(all, is_likelier);
}

bool is_secondary(const WatchCandidate& candidate, const WatchCandidates& all) {
    const ProgramRole best = best_role(all);
    return candidate.role < best ||
           (best == ProgramRole::unknown &&
            main_program_score(candidate) <
                main_program_score(std::ranges::max(all, {}, main_program_score)));
}

bool is_same_call(const Invocation& command, const Invocation& other) {
    const auto calls = [](const Invocation& invocation) {
        std::vector<const shell::Node*> callers;
        for (std::size_t level = 1; level < invocation.path.size(); ++level) {
            if (invocation.path[level].via == shell::PathStep::Via::call) {
                callers.push_back(invocation.path[level - 1].node);
            }
        }
        return callers;
    };
    return command.id == other.id && calls(command) == calls(other);
}

std::string unique_label(const Invocation& invocation, const std::vector<WatchedProgram>& watched) {
    for (const WatchedProgram& other : watched) {
        if (is_same_call(*other.invocation, invocation)) {
            return other.label;
        }
    }
    // A regex for numbers must not match inside the label, and the shell must see one plain word.
    const std::string_view name = program_name(invocation);
    const bool usable =
        !name.empty() && name.size() <= 40 && is_letter(name[0]) &&
        std::ranges::all_of(name, [](char c) { return is_letter(c) || is_any(c, "._-"); }) &&
        !contains(lower(name), "inf") && !contains(lower(name), "nan");
    const std::string stem(usable ? name : "program");
    std::string label = stem;
    for (std::size_t count = 1;
         std::ranges::find(watched, label, &WatchedProgram::label) != watched.end(); ++count) {
        label = stem + ":";
        for (std::size_t rest = count; rest > 0; rest /= 10) {
            label += static_cast<char>('a' + (rest % 10));
        }
    }
    return label;
}

bool is_fallback_for(const WatchCandidate& later, const Invocation& earlier) {
    const Invocation& command = *later.invocation;
    return (command.program().text == earlier.program().text ||
            (later.role != ProgramRole::unknown && !is_evaluation(command))) &&
           shell::runs_only_after_failure(earlier, command);
}

/// Also watches the launchers and script files around a watched program, as they can fail too.
void add_outer_shells(const shell::Trace& trace, std::vector<WatchedProgram>& watched) {
    for (const Invocation& outer : trace.invocations) {
        const bool is_file = !inlined_file_name(outer).empty();
        const auto inner = std::ranges::find_if(watched, [&](const WatchedProgram& program) {
            return is_started_by(*program.invocation, trace, outer);
        });
        if (inner != watched.end() && (has_launcher(outer) || is_file)) {
            WatchedProgram copy = *inner;
            copy.invocation = &outer;
            watched.push_back(std::move(copy));
        }
    }
}

} // namespace

std::vector<WatchedProgram> find_watched_programs(const shell::Trace& trace,
                                                  const ProcessSpec& process, const Patch& patch,
                                                  const Strings& templated) {
    const WatchCandidates candidates = watch_candidates(trace, process, patch, templated);
    std::vector<WatchedProgram> watched;
    for (const WatchCandidate& candidate : candidates) {
        std::string label;
        for (WatchedProgram& earlier : watched) {
            if (is_fallback_for(candidate, *earlier.invocation)) {
                earlier.fallbacks.push_back(candidate.invocation);
                label = earlier.label;
            }
        }
        if (!label.empty() || should_watch(candidate, candidates)) {
            const bool is_retry = !label.empty() || shell::is_in_retry_loop(*candidate.invocation);
            label = label.empty() ? unique_label(*candidate.invocation, watched) : label;
            watched.push_back({candidate.invocation,
                               label,
                               {},
                               is_retry,
                               candidate.is_killed,
                               candidate.is_unawaited,
                               is_secondary(candidate, candidates)});
        }
    }
    add_outer_shells(trace, watched);
    return watched;
}

bool sends_signal(const Invocation& invocation) {
    return in_word_list(program_name(invocation), "kill pkill killall") &&
           !has(shell::texts_of(invocation.fields), "-0");
}

} // namespace ztune
