#include "patch/status/watched_programs.hpp"

#include "patch/shell/retries.hpp"
#include "patch/target.hpp"

namespace ztune {
namespace {

using shell::Invocation;
using shell::Rank;
using Runs = shell::Layout::Runs;

/// Words in the name of a program that does a job's main work.
constexpr std::string_view main_words =
    "train training trainer pretrain finetune finetuning sft fit bench benchmark main";

/// Words in the name of a program that does not.
constexpr std::string_view helper_words =
    "setup install download fetch prepare prep init env check probe has detect count wait warmup "
    "monitor watch watchdog heartbeat upload sync copy backup push export convert plot plots "
    "visualize summarize report notify alert mail slack cleanup clean teardown failure error";

/// Words in the name of a program that works on what the training program has left.
constexpr std::string_view evaluation_words = "eval evaluate test validate score predict infer";

/// System tools that the layout of a command does not know as utilities.
constexpr std::string_view system_tools =
    "disown jobs killall pgrep pidof diff cmp yes lscpu lsblk lsof lspci uptime top watch vmstat "
    "iostat mpstat dmesg dcgmi rocm-smi ibstat ifconfig ip sysctl mount umount mkfifo md5sum "
    "sha256sum tree less more nl paste column ts logger mail sendmail zip make cmake ninja gcc "
    "g++ cc clang ml spack sinfo sacct sstat scancel sbatch qstat qsub kubectl rclone dvc";

/// How sure it is that a command does the job's main work.
enum class Role : std::uint8_t { unknown, own_program, main, tuned };

struct Candidate {
    const Invocation* invocation = nullptr;
    Role role = Role::unknown;
    bool is_stopped = false;
    bool is_abandoned = false;

    /// Servers and monitors run in the background, and are stopped or never waited for.
    [[nodiscard]] bool is_service() const { return is_stopped || is_abandoned; }
};
using Candidates = std::vector<Candidate>;

std::string_view program_word(const Invocation& invocation) {
    return invocation.fields[invocation.layout.program].text;
}

/// The name of the program's file or module. Empty for code that is written in the command.
std::string_view name_of(const Invocation& invocation) {
    const std::string_view word = program_word(invocation);
    return contains_any(word, " \n(") ? "" : base_name(word);
}

bool is_named(const Invocation& invocation, std::string_view words) {
    return std::ranges::any_of(split(lower(name_of(invocation)), "._-0123456789"),
                               [&](const std::string& word) { return listed(word, words); });
}

bool is_helper(const Invocation& invocation) {
    return is_named(invocation, helper_words) && !is_named(invocation, main_words);
}

bool has_launcher(const Invocation& invocation) {
    return std::ranges::any_of(invocation.layout.stages, [](const shell::Stage& stage) {
        return stage.launcher || stage.container;
    });
}

bool is_program(const Invocation& invocation) {
    const bool only_asks = std::ranges::any_of(invocation.fields, [](const shell::Field& field) {
        return one_of(field.text, {"--help", "--version"});
    });
    const bool manages_ray = invocation.fields[0].text == "ray" && invocation.fields.size() > 1 &&
                             listed(invocation.fields[1].text, "start stop status");
    return invocation.layout.rank != Rank::utility && !only_asks &&
           !listed(base_name(program_word(invocation)), system_tools) && !manages_ray;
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

Role role_of(const Invocation& invocation, const Slot& slot, const Patch& patch) {
    if (is_helper(invocation) || (invocation.followed && !has_launcher(invocation))) {
        return Role::unknown;
    }
    if (is_named(invocation, main_words) || uses_tuned_variable(invocation, slot, patch)) {
        return Role::main;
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

Candidates candidates_in(const shell::Trace& trace, const Slot& slot, const Patch& patch) {
    Candidates candidates;
    for (const Invocation& one : trace.invocations) {
        // A shell counts as a program only if it runs none.
        const bool runs_program =
            one.followed && std::ranges::any_of(trace.invocations, [&](const Invocation& inner) {
                return is_program(inner) && is_inside(inner, trace, one);
            });
        if (is_program(one) && !runs_program) {
            find_background_use(trace, candidates.emplace_back(Candidate{
                                           &one, role_of(one, slot, patch), false, false}));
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
            return one.is_service() && !is_named(*one.invocation, main_words);
        });
    }
    return candidates;
}

/// Whether the script expects that the command may fail, or only wants its output.
bool is_optional(const Candidate& one) {
    return one.invocation->captured || shell::is_tested(*one.invocation);
}

std::size_t length_of(const Candidate& one) {
    return is_helper(*one.invocation) || one.invocation->captured ? 0
                                                                  : one.invocation->fields.size();
}

bool matters(const Candidate& one, const Candidates& all) {
    const Role best = std::ranges::max(all, {}, &Candidate::role).role;
    if (one.role == Role::unknown) {
        // Among commands of which nothing is known, the longest is the likeliest.
        return best == Role::unknown &&
               length_of(one) == length_of(std::ranges::max(all, {}, length_of));
    }
    if (one.role >= Role::main || !is_optional(one)) {
        return true;
    }
    return one.role == best && std::ranges::none_of(all, [&](const Candidate& other) {
               return other.role == best && !is_optional(other) &&
                      !is_named(*other.invocation, evaluation_words) &&
                      !shell::runs_only_after_failure(*one.invocation, *other.invocation);
           });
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
            (later.role != Role::unknown && !is_named(one, evaluation_words))) &&
           shell::runs_only_after_failure(earlier, one);
}

/// A launcher can fail by itself, and a script file has a status of its own.
void add_outer_shells(const shell::Trace& trace, std::vector<WatchedProgram>& watched) {
    for (const Invocation& outer : trace.invocations) {
        const std::size_t name = outer.layout.program + 1;
        const bool is_file = name < outer.fields.size() && outer.fields[name].text.ends_with(".sh");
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
                                             const Patch& patch) {
    const Candidates candidates = candidates_in(trace, slot, patch);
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
            watched.push_back(
                {one.invocation, label, {}, is_retry, one.is_stopped, one.is_abandoned});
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
