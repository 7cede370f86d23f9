#include "patch/status/watched_programs.hpp"

#include "patch/shell/path.hpp"
#include "patch/shell/retries.hpp"
#include "patch/status/program_names.hpp"
#include "patch/status/script_files.hpp"
#include "patch/target.hpp"

namespace ztune {
namespace {

using program_names::is_evaluation;
using program_names::is_helper;
using program_names::is_main;
using program_names::is_program;
using program_names::is_programmable_tool;
using program_names::name_of;
using program_names::program_word;
using shell::Invocation;
using shell::Rank;
using Runs = shell::Layout::Runs;

/// How sure it is that a command does the job's main work.
enum class Role : std::uint8_t { unknown, own_program, given_parameter, main, tuned };

struct Candidate {
    const Invocation* invocation = nullptr;
    Role role = Role::unknown;
    bool is_stopped = false;
    bool is_abandoned = false;

    /// Servers and monitors run in the background, and are stopped or never waited for.
    [[nodiscard]] bool is_service() const { return is_stopped || is_abandoned; }
};
using Candidates = std::vector<Candidate>;

bool has_launcher(const Invocation& invocation) {
    return std::ranges::any_of(invocation.layout.stages, [](const shell::Stage& stage) {
        return stage.launcher || stage.container;
    });
}

bool is_inside(const Invocation& inner, const shell::Trace& trace, const Invocation& outer) {
    return std::ranges::any_of(inner.path, [&](const shell::Frame& frame) {
        return frame.starter && &trace.invocations[*frame.starter] == &outer;
    });
}

/// Whether one of the command's words holds a variable that the patch sets.
bool uses_tuned_variable(const Invocation& invocation, const Slot& slot, const Patch& patch) {
    const std::size_t words = slot.command.size() + slot.args.size();
    const auto is_tuned = [&](const shell::Cell& cell) {
        const shell::Source* const source = cell.place.source;
        return source != nullptr && source->depth == 0 && source->root >= words &&
               std::ranges::any_of(patch.env, [&](const auto& rule) {
                   return rule.first == slot.env[source->root - words].name;
               });
    };
    return std::ranges::any_of(invocation.fields, [&](const shell::Field& field) {
        return std::ranges::any_of(field.cells, is_tuned);
    });
}

Role role_of(const Invocation& invocation, bool has_parameter) {
    if (is_helper(invocation) || (invocation.followed && !has_launcher(invocation))) {
        return Role::unknown;
    }
    if (is_main(invocation)) {
        return Role::main;
    }
    if (has_parameter) {
        return Role::given_parameter;
    }
    const bool is_file = invocation.layout.runs == Runs::script_file ||
                         (!name_of(invocation).empty() && contains(program_word(invocation), "/"));
    return is_file || invocation.layout.rank == Rank::trainer ? Role::own_program : Role::unknown;
}

/// The index in the path of the nearest chain that runs in the background.
std::optional<std::size_t> background_level(const shell::Path& path) {
    for (std::size_t level = path.size(); level-- > 0;) {
        if (path[level].node->background) {
            return level;
        }
    }
    return std::nullopt;
}

/// Whether an argument of `kill` or `wait` may name the background job.
bool may_name(const shell::Field& field, const shell::Node& job, const shell::Trace& trace) {
    if (shell::is_option(field.text)) {
        return false;
    }
    if (shell::unknown_expansion(field) != "$!" ||
        field.cells[0].place.source != job.place.source) {
        return !is_digits(field.text) || field.text == "0";
    }
    // `$!` is the job that was started last before it.
    const std::size_t taken = field.cells[0].place.begin;
    const auto is_between = [&](const shell::Frame& frame) {
        const shell::Place& place = frame.node->place;
        return frame.node->background && place.source == job.place.source &&
               place.end > job.place.end && place.end <= taken;
    };
    return job.place.end <= taken &&
           std::ranges::none_of(trace.invocations, [&](const Invocation& one) {
               return std::ranges::any_of(one.path, is_between);
           });
}

void find_background_use(const shell::Trace& trace, Candidate& candidate) {
    const auto level = background_level(candidate.invocation->path);
    if (!level) {
        return;
    }
    const shell::Node& job = *candidate.invocation->path[*level].node;
    const auto first = static_cast<std::size_t>(candidate.invocation - trace.invocations.data());
    bool waited_for = false;
    for (const Invocation& later : std::span(trace.invocations).subspan(first + 1)) {
        const auto names_job = [&] {
            return std::ranges::any_of(std::span(later.fields).subspan(1), [&](const auto& field) {
                return may_name(field, job, trace);
            });
        };
        candidate.is_stopped = candidate.is_stopped || (sends_signal(later) && names_job());
        waited_for = waited_for ||
                     (later.fields[0].text == "wait" && (later.fields.back().text == "-n" ||
                                                         later.fields.size() == 1 || names_job()));
    }
    candidate.is_abandoned = !waited_for;
}

Role best_role(const Candidates& all) {
    return all.empty() ? Role::unknown : std::ranges::max(all, {}, &Candidate::role).role;
}

/// The commands that pass the test, but not the shells that only run one of them.
Candidates commands_in(const shell::Trace& trace, bool (*test)(const Invocation&)) {
    Candidates candidates;
    for (const Invocation& one : trace.invocations) {
        const bool runs_program =
            one.followed && std::ranges::any_of(trace.invocations, [&](const Invocation& inner) {
                return is_inside(inner, trace, one) &&
                       (is_program(inner) || is_programmable_tool(inner)) && !reruns_file(inner);
            });
        if (test(one) && !runs_program && !reruns_file(one)) {
            find_background_use(trace, candidates.emplace_back(Candidate{&one}));
        }
    }
    return candidates;
}

Candidates candidates_in(const shell::Trace& trace, const Slot& slot, const Patch& patch,
                         const Strings& templated) {
    Candidates candidates = commands_in(trace, is_program);
    if (candidates.empty()) {
        candidates = commands_in(trace, is_programmable_tool);
        std::erase_if(candidates, [](const Candidate& one) {
            return shell::is_tested(*one.invocation) && name_of(*one.invocation) == "awk";
        });
    }
    const auto has_parameter = [&](const Candidate& one) {
        return has(templated, one.invocation->id) ||
               uses_tuned_variable(*one.invocation, slot, patch);
    };
    for (Candidate& one : candidates) {
        one.role = role_of(*one.invocation, has_parameter(one));
    }
    // A program that alone gets the parameters is no helper, whatever its name is.
    if (best_role(candidates) < Role::given_parameter) {
        for (Candidate& one : candidates) {
            one.role = has_parameter(one) ? Role::given_parameter : one.role;
        }
    }
    for (const CommandRules& rules :
         candidates.size() > 1 ? patch.command : std::vector<CommandRules>()) {
        const Target target = find_target(trace, rules);
        for (Candidate& one : candidates) {
            const bool is_tuned = target.doubt.empty() && has(target.invocations, one.invocation);
            one.role = is_tuned ? Role::tuned : one.role;
        }
    }
    // A service is watched only if it is the training program, or if there is nothing else.
    const auto may_be_client = [](const Candidate& one) {
        return !one.is_service() && !is_helper(*one.invocation);
    };
    if (std::ranges::any_of(candidates, may_be_client)) {
        std::erase_if(candidates, [](const Candidate& one) {
            return one.is_service() && !is_main(*one.invocation);
        });
    }
    return candidates;
}

/// Whether the script expects that the command may fail, or only wants its output.
bool is_optional(const Candidate& one) {
    return one.invocation->captured || shell::is_tested(*one.invocation);
}

/// Inline code whose status is tested, as in `python -c 'import x' || ...`, is mostly a probe.
std::size_t length_of(const Candidate& one) {
    const Invocation& command = *one.invocation;
    const bool is_probe = name_of(command).empty() && shell::is_tested(command);
    return is_helper(command) || command.captured || is_probe ? 0 : command.fields.size();
}

/// Whether `tee` keeps a log of the command, as scripts do for the program that they are about.
bool is_logged(const Invocation& invocation) {
    const shell::Path& path = invocation.path;
    if (path.size() < 2 || !shell::is_piped(path, path.size() - 1)) {
        return false;
    }
    return shell::child_index(path, path.size() - 1) == 0 &&
           contains(path[path.size() - 2].node->children.back().written(), "tee ");
}

/// Whether a command of which nothing is known may be the training program.
bool unknown_matters(const Candidate& one, const Candidates& all) {
    const Role best = best_role(all);
    if (best >= Role::main) {
        return false;
    }
    if (!is_helper(*one.invocation) && !is_optional(one) &&
        (best == Role::unknown || is_logged(*one.invocation))) {
        return true;
    }
    // Otherwise the longest is the likeliest, if the known programs only read what it has left.
    std::size_t longest = 0;
    for (const Candidate& other : all) {
        if (other.role == Role::unknown) {
            longest = std::max(longest, length_of(other));
        } else if (other.role != Role::own_program || !is_evaluation(*other.invocation)) {
            return false;
        }
    }
    return length_of(one) == longest &&
           (best == Role::unknown || (longest > 0 && !is_optional(one)) ||
            is_logged(*one.invocation));
}

bool matters(const Candidate& one, const Candidates& all) {
    if (one.role == Role::unknown) {
        return unknown_matters(one, all);
    }
    const Role best = best_role(all);
    if (one.role >= Role::main || !is_optional(one)) {
        return true;
    }
    if (one.role != best) {
        return false;
    }
    // A `$(...)` before another program mostly computes one of its settings.
    const auto is_likelier = [&](const Candidate& other) {
        return other.role == best && !is_optional(other) && !is_evaluation(*other.invocation) &&
               (shell::is_tested(*one.invocation) || other.invocation > one.invocation) &&
               !shell::runs_only_after_failure(*one.invocation, *other.invocation);
    };
    return one.role == Role::given_parameter || std::ranges::none_of(all, is_likelier);
}

bool is_secondary(const Candidate& one, const Candidates& all) {
    const Role best = best_role(all);
    return one.role < best || (best == Role::unknown &&
                               length_of(one) < length_of(std::ranges::max(all, {}, length_of)));
}

bool is_same_call(const Invocation& one, const Invocation& other) {
    const auto calls = [](const Invocation& invocation) {
        std::vector<const shell::Node*> callers;
        for (std::size_t level = 1; level < invocation.path.size(); ++level) {
            if (invocation.path[level].entry == shell::Frame::Entry::call) {
                callers.push_back(invocation.path[level - 1].node);
            }
        }
        return callers;
    };
    return one.id == other.id && calls(one) == calls(other);
}

std::string new_label(const Invocation& invocation, const std::vector<WatchedProgram>& watched) {
    for (const WatchedProgram& other : watched) {
        if (is_same_call(*other.invocation, invocation)) {
            return other.label;
        }
    }
    // A regex for numbers must find nothing in it, and the shell must see one plain word.
    const std::string_view name = name_of(invocation);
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

bool can_replace(const Candidate& later, const Invocation& earlier) {
    const Invocation& one = *later.invocation;
    return (program_word(one) == program_word(earlier) ||
            (later.role != Role::unknown && !is_evaluation(one))) &&
           shell::runs_only_after_failure(earlier, one);
}

/// A launcher can fail by itself, and a script file has a status of its own.
void add_outer_shells(const shell::Trace& trace, std::vector<WatchedProgram>& watched) {
    for (const Invocation& outer : trace.invocations) {
        const bool is_file = !inlined_name(outer).empty();
        const auto inner = std::ranges::find_if(watched, [&](const WatchedProgram& one) {
            return is_inside(*one.invocation, trace, outer);
        });
        if (inner != watched.end() && (has_launcher(outer) || is_file)) {
            WatchedProgram copy = *inner;
            copy.invocation = &outer;
            watched.push_back(std::move(copy));
        }
    }
}

} // namespace

std::vector<WatchedProgram> watched_programs(const shell::Trace& trace, const Slot& slot,
                                             const Patch& patch, const Strings& templated) {
    const Candidates candidates = candidates_in(trace, slot, patch, templated);
    std::vector<WatchedProgram> watched;
    for (const Candidate& one : candidates) {
        std::string label;
        for (WatchedProgram& earlier : watched) {
            if (can_replace(one, *earlier.invocation)) {
                earlier.fallbacks.push_back(one.invocation);
                label = earlier.label;
            }
        }
        if (!label.empty() || matters(one, candidates)) {
            const bool is_retry = !label.empty() || shell::is_in_retry_loop(*one.invocation);
            label = label.empty() ? new_label(*one.invocation, watched) : label;
            watched.push_back({one.invocation,
                               label,
                               {},
                               is_retry,
                               one.is_stopped,
                               one.is_abandoned,
                               is_secondary(one, candidates)});
        }
    }
    add_outer_shells(trace, watched);
    return watched;
}

bool sends_signal(const Invocation& invocation) {
    return listed(name_of(invocation), "kill pkill killall") &&
           std::ranges::none_of(invocation.fields,
                                [](const shell::Field& field) { return field.text == "-0"; });
}

} // namespace ztune
