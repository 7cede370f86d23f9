#include "patch/isolation/isolation.hpp"

#include "patch/isolation/defaults.hpp"
#include "patch/isolation/path_edits.hpp"
#include "patch/isolation/ports.hpp"
#include "patch/isolation/program_files.hpp"
#include "patch/isolation/side_effects.hpp"
#include "patch/status/script_files.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/matching.hpp"

namespace ztune::isolation {
namespace {

/// How deep script files that run each other are followed.
constexpr int deepest_script = 4;

/// These have other values where the job runs than where ztune does.
constexpr const char* volatile_variable =
    "^(PWD|OLDPWD|HOSTNAME|TMPDIR|SHLVL|PATH|_|(SLURM|PBS|CUDA)_.*)$";

/// A program may read these without its job ever naming them.
bool is_read_unasked(const std::string& name) {
    if (!matches("^(WANDB|MLFLOW|COMET|NEPTUNE|CLEARML|TRAINS|SWANLAB|HF|MASTER|PUSH|OUTPUT|OUT|"
                 "SAVE|CHECKPOINT|CKPT)_",
                 name)) {
        return false;
    }
    const Role role = role_of(name, true);
    return role >= Role::run_id || role == Role::output || role == Role::checkpoint_folder;
}

bool is_variable_in(std::string_view text, const std::string& name) {
    for (std::size_t at = 0; (at = text.find(name, at + 1)) != std::string_view::npos;) {
        const std::size_t end = at + name.size();
        if (is_any(text[at - 1], "${(\"'") && (end == text.size() || !is_name_char(text[end]))) {
            return true;
        }
    }
    return false;
}

/// Lists the inherited variables that matter among the slot's own, so that they can be edited.
void add_inherited(const Site& site, const std::string& sources, Slot& slot) {
    const std::string text = " " + join(slot.command, " ") + " " + join(slot.args, " ");
    for (const auto& [name, value] : site.environment) {
        const bool matters = is_variable_in(text, name) || is_read_unasked(name) ||
                             (is_variable_in(sources, name) && role_of(name, true) >= Role::output);
        if (matters && !matches(volatile_variable, name) && !contains_any(value, "\x01\x02\x03") &&
            std::ranges::count(slot.env, name, &Slot::Variable::name) == 0) {
            slot.env.push_back({name, value, false});
        }
    }
}

/// What ztune cannot follow may still show that it has an output.
void check_unseen(const Scan& scan, const Request& request, const Slot& slot, std::size_t index) {
    if (!scan.is_isolated(index) || request.site->storage.is_private()) {
        return;
    }
    const std::string text = join(slot.command, " ") + " " + join(slot.args, " ");
    for (const std::string& word : scan.was_parsed(index) ? Strings() : split(text, " \t\n=\"'")) {
        const Role role = word.starts_with("--") ? role_of(word, false) : Role::none;
        if ((role == Role::output || role == Role::checkpoint_folder ||
             role == Role::side_effect) &&
            !request.shares(word) && !contains(text, request.job_name)) {
            refuse(fmt::format("{} has {}, but ztune cannot follow its script to give each run its "
                               "own",
                               slot.label, word),
                   "Put ${{ trial.name }} into that path.", word);
        }
    }
    for (const Slot::Variable& variable : slot.env) {
        if (!variable.text && !variable.removed && !request.shares(variable.name) &&
            !contains(text, variable.name) &&
            is_written(role_of(variable.name, true), variable.name, "path", nullptr, true) &&
            role_of(variable.name, true) != Role::log) {
            refuse(
                fmt::format("{} comes from a Secret or a ConfigMap, so ztune cannot see the path "
                            "to give each run its own",
                            variable.name),
                fmt::format("Name the path with this line under patch.env, and each run gets "
                            "its own beside it:\n    {}: PATH",
                            variable.name),
                variable.name);
        }
    }
}

Result isolate_commands(const Request& request, Job& job) {
    const Site& site = *request.site;
    Result result;
    Scan scan(job, site);
    for (std::size_t i = 0; i < job.slots.size(); ++i) {
        check_unseen(scan, request, job.slots[i], i);
    }
    // A later step's default may lie in a folder that an earlier step has only just been given.
    for (int round = 0; round < 2; ++round) {
        const Job before = job;
        spell_out_defaults(scan, request, job, result.changes);
        if (job == before) {
            break;
        }
        scan = Scan(job, site);
    }
    stop_side_effects(scan, request, job, result.changes);
    separate_ports(scan, request, job, result.changes);

    const Writes writes = find_writes(job, scan, request);
    if (writes.outputs.empty()) {
        return result;
    }
    carry_out(plan_paths(scan, writes, request), request, job);
    make_missing_folders(scan, writes, request, job);
    for (const Output& output : writes.outputs) {
        const Mention& mention = scan.mentions()[output.mention];
        const bool relative =
            !mention.text.starts_with('/') || !scan.location_of(mention).mounts.empty();
        const MovedPath& path = result.outputs.emplace_back(
            MovedPath{mention.name, shown_path(output.key, site, relative),
                      shown_path(output.moved(output.key), site, relative), output.extension > 0});
        note_change(
            result.changes,
            {mention.name.empty() || mention.role == Role::none ? path.original : mention.name,
             fmt::format("{} is {} in place of {}", mention.label(), path.own, path.original),
             is_wholly_unknown(output.key),
             !mention.redirection.empty() ||
                 (mention.kind == Mention::Kind::argument && mention.command->program() == "tee")});
    }
    return result;
}

bool is_shell_script(const Command& command) {
    return !command.source.empty() &&
           (command.invocation->layout.runs == shell::Layout::Runs::script_file ||
            matches(R"(\A#!.*\b(ba|da|z|k)?sh\b)", command.source.substr(0, 100)));
}

/// Returns the old output that a later program has written into its own text, or null.
const MovedPath* fixed_path_in(const Scan& scan, const Command& command, const Request& request,
                               const Result& result) {
    const auto found = std::ranges::find_if(result.outputs, [&](const MovedPath& path) {
        const auto has_it = [&](const Mention& one) {
            return contains(one.text, request.job_name) && contains(one.text, base_name(path.own));
        };
        const auto is_written_earlier = [&](const Mention& one) {
            return one.name == path.name && has_it(one) && runs_before(one.command, &command);
        };
        const auto is_told = [&](const Mention& one) {
            return one.command == &command && has_it(one);
        };
        return std::ranges::any_of(scan.mentions(), is_written_earlier) &&
               std::ranges::none_of(scan.mentions(), is_told) &&
               has_path_in_text(command.source, path.original, path.is_file);
    });
    return found == result.outputs.end() ? nullptr : &*found;
}

Result isolate_within(const Request& request, Job& job, int depth);

/// Returns what isolation would change inside a script file, if that could be edited.
std::optional<Change> change_inside(const Scan& scan, const Command& command, const Job& job,
                                    const Request& request, int depth) {
    const shell::Invocation& invocation = *command.invocation;
    Slot script;
    script.label = command.program();
    script.main = scan.is_isolated(command.slot);
    const std::string outer_text = join(job.slots[command.slot].command, " ");
    const bool exports_all =
        command.is_utility() && matches(R"(\bset +(-\w*a|-o allexport))", outer_text);
    script.command = {"bash", "-c", (exports_all ? "set -a; " : "") + command.source,
                      command.program()};
    for (const auto& field : std::span(invocation.fields).subspan(invocation.layout.program + 1)) {
        script.args.push_back(field.text);
    }
    Site site = *request.site;
    site.start = command.location.key(cells_of("."), site);
    site.environment.clear();
    for (const Mention& one : scan.mentions()) {
        if (one.kind == Mention::Kind::variable && one.exported && one.slot == command.slot &&
            is_variable_in(command.source, one.name)) {
            script.env.push_back({one.name, one.text, false});
        }
    }
    Request inner = request;
    inner.site = &site;
    Job copy{{script}, {}};
    // The script reads the files that ztune has rendered, which are isolated already.
    for (const auto& file : job.files) {
        copy.files[file.first] = "";
    }
    std::optional<Change> found;
    for (const Change& change : isolate_within(inner, copy, depth + 1).changes) {
        // A variable that a sourced file sets is isolated where the job uses it.
        const bool is_used_outside =
            command.is_utility() && is_variable_in(outer_text, change.name);
        if (!change.is_uncertain && !is_used_outside && (!found || found->is_log)) {
            found = change;
        }
    }
    return found;
}

/// Has the job run a copy of a script file's text, which can be edited. Returns false if the script
/// could tell the difference.
bool inline_script(const Request& request, const Command& command, Slot& slot) {
    const Site& site = *request.site;
    if (!site.is_here) {
        return false;
    }
    const shell::Trace trace = shell::trace_slot(slot);
    std::vector<WatchedProgram> programs(trace.invocations.size());
    for (std::size_t i = 0; i < programs.size(); ++i) {
        programs[i].invocation = &trace.invocations[i];
    }
    InlinedScripts scripts{slot,
                           {},
                           {Location::start_of(site).folder, site.submit_folder,
                            fs::path(command.source_path).parent_path()},
                           false,
                           true};
    const Strings only{command.program()};
    if (!inline_script_files(scripts, trace, programs, &only)) {
        return false;
    }
    slot = std::move(scripts.slot);
    return true;
}

/// Returns true if it has inlined a script file of `original`, so that isolation must start again.
bool check_program_files(const Request& request, const Job& isolated, const Result& result,
                         int depth, Job& original) {
    const Scan scan(isolated, *request.site);
    for (const Command& command : scan.commands()) {
        if (command.source.empty() || reruns_file(*command.invocation)) {
            continue;
        }
        const bool is_script = is_shell_script(command) && command.trainer == nullptr;
        const MovedPath* const fixed = scan.is_isolated(command.slot)
                                           ? fixed_path_in(scan, command, request, result)
                                           : nullptr;
        const auto change = fixed == nullptr && is_script && depth < deepest_script
                                ? change_inside(scan, command, isolated, request, depth)
                                : std::nullopt;
        if (fixed == nullptr && !change) {
            continue;
        }
        if (is_script && inline_script(request, command, original.slots[command.slot])) {
            return true;
        }
        if (fixed != nullptr) {
            refuse(
                fmt::format("{} has the path {} written into it, so it would read the base job's "
                            "files and not the trial's",
                            command.program(), fixed->original),
                "Let it take that path as an argument.",
                fixed->name.empty() ? fixed->original : fixed->name);
        }
        const Change needed = change.value_or(Change{});
        // Runs that take turns cannot read each other's values from a log that each starts anew.
        if (needed.is_log && !request.first_port) {
            continue;
        }
        const std::string& name = needed.name;
        refuse(fmt::format("{} has {}, which every trial would share with the base job, and ztune "
                           "cannot edit that script",
                           command.program(), name),
               "Let the script take that value from an argument or a variable, or write its "
               "commands into the job.",
               name);
    }
    return false;
}

Result isolate_within(const Request& request, Job& job, int depth) {
    constexpr int most_scripts = 16;
    Job original = job;
    for (int scripts = 0; scripts < most_scripts; ++scripts) {
        job = original;
        Result result = isolate_commands(request, job);
        if (!request.site->read_file ||
            !check_program_files(request, job, result, depth, original)) {
            return result;
        }
    }
    fail("the job runs more than {} script files that have outputs; write their commands into the "
         "job, or add 'shared: all' to the spec",
         most_scripts);
}

} // namespace

Result isolate(const Request& request, Job& job) {
    if (request.shared->all) {
        return {};
    }
    const Job given = job;
    if (!request.site->environment.empty()) {
        std::string sources = " ";
        for (const Scan scan(job, *request.site); const Command& command : scan.commands()) {
            sources += command.source;
        }
        for (Slot& slot : job.slots) {
            if (slot.main) {
                add_inherited(*request.site, sources, slot);
            }
        }
    }
    const Job completed = job;
    Result result = isolate_within(request, job, 0);
    result.shared_mounts = request.site->storage.mounts;
    // An inherited variable may be a secret, so the job keeps only those that have changed.
    for (std::size_t i = 0; i < job.slots.size(); ++i) {
        std::erase_if(job.slots[i].env, [&](const Slot::Variable& variable) {
            return has(completed.slots[i].env, variable) && !has(given.slots[i].env, variable);
        });
    }
    return result;
}

} // namespace ztune::isolation
