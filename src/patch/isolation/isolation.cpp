#include "patch/isolation/isolation.hpp"

#include "patch/isolation/implicit_settings.hpp"
#include "patch/isolation/steps.hpp"
#include "patch/status/script_inlining.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/regex.hpp"

namespace ztune::isolation {
namespace {

/// The nesting depth to which script files that run other script files are checked.
constexpr int max_script_depth = 4;

/// Matches the variables whose values differ between ztune's environment and the job's.
constexpr const char* host_variable_regex =
    "^(PWD|OLDPWD|HOSTNAME|TMPDIR|SHLVL|PATH|_|(SLURM|PBS|CUDA)_.*)$";

/// Whether a program may read the variable even though the job never names it.
bool is_read_implicitly(const std::string& name) {
    if (!matches("^(WANDB|MLFLOW|COMET|NEPTUNE|CLEARML|TRAINS|SWANLAB|HF|MASTER|PUSH|OUTPUT|OUT|"
                 "SAVE|CHECKPOINT|CKPT)_",
                 name)) {
        return false;
    }
    const SettingRole role = classify_setting(name, true);
    return role >= SettingRole::run_id || role == SettingRole::output ||
           role == SettingRole::checkpoint_folder;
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

/// Copies the relevant inherited variables into the process's `env`, so that they can be edited.
void add_inherited_env(const JobHost& host, const std::string& sources, ProcessSpec& process) {
    const std::string text = " " + process.command_text();
    for (const auto& [name, value] : host.environment) {
        const bool matters =
            is_variable_in(text, name) || is_read_implicitly(name) ||
            (is_variable_in(sources, name) && classify_setting(name, true) >= SettingRole::output);
        if (matters && !matches(host_variable_regex, name) &&
            !contains_any(value, "\x01\x02\x03") &&
            std::ranges::count(process.env, name, &ProcessSpec::EnvVar::name) == 0) {
            process.env.push_back({name, value, false});
        }
    }
}

/// Throws `Error` if an unparsable script or a hidden variable seems to name an output.
void check_opaque_outputs(const JobScan& scan, const RunSettings& run, const ProcessSpec& process,
                          std::size_t index) {
    if (!scan.is_isolated(index) || run.host->storage.is_private()) {
        return;
    }
    const std::string text = process.command_text();
    for (const std::string& word : scan.was_parsed(index) ? Strings() : split(text, " \t\n=\"'")) {
        const SettingRole role =
            word.starts_with("--") ? classify_setting(word, false) : SettingRole::none;
        if ((role == SettingRole::output || role == SettingRole::checkpoint_folder ||
             role == SettingRole::side_effect) &&
            !run.is_shared(word) && !contains(text, run.job_name)) {
            fail_shared(fmt::format("{} has {}, but ztune cannot follow its script to give each "
                                    "run a separate path",
                                    process.label, word),
                        "Put ${{ trial.name }} into that path.", word);
        }
    }
    for (const ProcessSpec::EnvVar& variable : process.env) {
        if (!variable.text && !variable.removed && !run.is_shared(variable.name) &&
            !contains(text, variable.name) &&
            is_written(classify_setting(variable.name, true), variable.name, "path", nullptr,
                       true) &&
            classify_setting(variable.name, true) != SettingRole::log) {
            fail_shared(fmt::format("{} comes from a Secret or a ConfigMap, so ztune cannot see "
                                    "the path to give each run a separate one",
                                    variable.name),
                        fmt::format("Name the path with this line under patch.env, and each run "
                                    "will get a separate path beside it:\n    {}: PATH",
                                    variable.name),
                        variable.name);
        }
    }
}

IsolationResult isolate_commands(const RunSettings& run, JobParts& job) {
    const JobHost& host = *run.host;
    IsolationResult result;
    JobScan scan(job, host);
    for (std::size_t i = 0; i < job.processes.size(); ++i) {
        check_opaque_outputs(scan, run, job.processes[i], i);
    }
    // Two rounds are needed, since a later command's default may lie in a folder that the first
    // round gives to an earlier command.
    for (int round = 0; round < 2; ++round) {
        const JobParts before = job;
        add_default_settings(scan, run, job, result.changes);
        if (job == before) {
            break;
        }
        scan = JobScan(job, host);
    }
    disable_side_effects(scan, run, job, result.changes);
    assign_ports(scan, run, job, result.changes);

    const JobWrites writes = find_writes(job, scan, run);
    if (writes.outputs.empty()) {
        return result;
    }
    apply_path_plan(plan_paths(scan, writes, run), run, job);
    make_missing_folders(scan, writes, run, job);
    for (const OutputPath& output : writes.outputs) {
        const JobValue& value = scan.values()[output.value_index];
        const bool relative =
            !value.text.starts_with('/') || !scan.path_context(value).mounts.empty();
        const MovedPath& path = result.outputs.emplace_back(
            MovedPath{value.name, readable_path(output.resolved, host, relative),
                      readable_path(output.moved_path(output.resolved), host, relative),
                      output.extension > 0});
        add_change(
            result.changes,
            {value.name.empty() || value.role == SettingRole::none ? path.original : value.name,
             fmt::format("{} is {} in place of {}", value.label(), path.moved, path.original),
             is_fully_dynamic(output.resolved),
             !value.redirection.empty() ||
                 (value.kind == ValueKind::argument && value.command->program() == "tee")});
    }
    return result;
}

bool is_shell_script(const JobCommand& command) {
    return !command.source.empty() &&
           (command.invocation->layout.runs == shell::Runs::script_file ||
            matches(R"(\A#!.*\b(ba|da|z|k)?sh\b)", command.source.substr(0, 100)));
}

/// Returns the moved output whose old path is hardcoded in a later program's source, or null.
const MovedPath* find_hardcoded_path(const JobScan& scan, const JobCommand& command,
                                     const RunSettings& run, const IsolationResult& result) {
    const auto found = std::ranges::find_if(result.outputs, [&](const MovedPath& path) {
        const auto has_moved_path = [&](const JobValue& one) {
            return contains(one.text, run.job_name) && contains(one.text, base_name(path.moved));
        };
        const auto is_written_earlier = [&](const JobValue& one) {
            return one.name == path.name && has_moved_path(one) &&
                   runs_before(one.command, &command);
        };
        const auto is_passed = [&](const JobValue& one) {
            return one.command == &command && has_moved_path(one);
        };
        return std::ranges::any_of(scan.values(), is_written_earlier) &&
               std::ranges::none_of(scan.values(), is_passed) &&
               has_path_in_text(command.source, path.original, path.is_file);
    });
    return found == result.outputs.end() ? nullptr : &*found;
}

IsolationResult isolate_recursive(const RunSettings& run, JobParts& job, int depth);

/// Returns what isolation would change inside a script file, if that could be edited.
std::optional<Change> change_in_script(const JobScan& scan, const JobCommand& command,
                                       const JobParts& job, const RunSettings& run, int depth) {
    const shell::Invocation& invocation = *command.invocation;
    ProcessSpec script;
    script.label = command.program();
    script.is_main = scan.is_isolated(command.process);
    const std::string outer_text = join(job.processes[command.process].command, " ");
    const bool exports_all =
        command.is_utility() && matches(R"(\bset +(-\w*a|-o allexport))", outer_text);
    script.command = {"bash", "-c", (exports_all ? "set -a; " : "") + command.source,
                      command.program()};
    script.args =
        shell::texts_of(std::span(invocation.fields).subspan(invocation.layout.program + 1));
    JobHost host = *run.host;
    host.start_dir = command.paths.resolve(literal_chars("."), host);
    host.environment.clear();
    for (const JobValue& one : scan.values()) {
        if (one.kind == ValueKind::variable && one.exported && one.process == command.process &&
            is_variable_in(command.source, one.name)) {
            script.env.push_back({one.name, one.text, false});
        }
    }
    RunSettings inner = run;
    inner.host = &host;
    JobParts copy{{script}, {}};
    // The script reads the files that ztune has rendered, which are isolated already.
    for (const auto& file : job.files) {
        copy.files[file.first] = "";
    }
    std::optional<Change> found;
    for (const Change& change : isolate_recursive(inner, copy, depth + 1).changes) {
        // A variable that a sourced file sets is isolated where the job uses it.
        const bool is_used_outside =
            command.is_utility() && is_variable_in(outer_text, change.name);
        if (!change.is_dynamic && !is_used_outside && (!found || found->is_log)) {
            found = change;
        }
    }
    return found;
}

/// Replaces a call of a script file with a copy of its text, which can be edited. Returns false if
/// that could change the script's behaviour.
bool inline_script(const RunSettings& run, const JobCommand& command, ProcessSpec& process) {
    const JobHost& host = *run.host;
    if (!host.has_local_files) {
        return false;
    }
    const shell::Trace trace = shell::trace_process(process);
    std::vector<WatchedProgram> programs(trace.invocations.size());
    for (std::size_t i = 0; i < programs.size(); ++i) {
        programs[i].invocation = &trace.invocations[i];
    }
    InlinedScripts scripts{process,
                           {},
                           {PathContext::initial(host).cwd, host.submit_dir,
                            fs::path(command.source_path).parent_path()},
                           false,
                           true};
    const Strings only{command.program()};
    if (!inline_script_files(scripts, trace, programs, &only)) {
        return false;
    }
    process = std::move(scripts.process);
    return true;
}

/// Checks the programs' source files for shared outputs. Returns true if it has inlined a script
/// file into `original`, in which case isolation must start again.
bool check_program_files(const RunSettings& run, const JobParts& isolated,
                         const IsolationResult& result, int depth, JobParts& original) {
    const JobScan scan(isolated, *run.host);
    for (const JobCommand& command : scan.commands()) {
        if (command.source.empty() || reruns_file(*command.invocation)) {
            continue;
        }
        const bool is_script = is_shell_script(command) && command.trainer == nullptr;
        const MovedPath* const hardcoded = scan.is_isolated(command.process)
                                               ? find_hardcoded_path(scan, command, run, result)
                                               : nullptr;
        const auto change = hardcoded == nullptr && is_script && depth < max_script_depth
                                ? change_in_script(scan, command, isolated, run, depth)
                                : std::nullopt;
        if (hardcoded == nullptr && !change) {
            continue;
        }
        if (is_script && inline_script(run, command, original.processes[command.process])) {
            return true;
        }
        if (hardcoded != nullptr) {
            fail_shared(
                fmt::format("{} has the path {} written into it, so it would read the base job's "
                            "files and not the trial's",
                            command.program(), hardcoded->original),
                "Change the program to take that path as an argument.",
                hardcoded->name.empty() ? hardcoded->original : hardcoded->name);
        }
        const Change needed = change.value_or(Change{});
        // Runs that never overlap on a machine can share a log, since each run overwrites it.
        if (needed.is_log && !run.first_port) {
            continue;
        }
        const std::string& name = needed.name;
        fail_shared(
            fmt::format("{} has {}, which every trial would share with the base job, and ztune "
                        "cannot edit that script",
                        command.program(), name),
            "Let the script take that value from an argument or a variable, or write its "
            "commands into the job.",
            name);
    }
    return false;
}

IsolationResult isolate_recursive(const RunSettings& run, JobParts& job, int depth) {
    constexpr int max_scripts = 16;
    JobParts original = job;
    for (int scripts = 0; scripts < max_scripts; ++scripts) {
        job = original;
        IsolationResult result = isolate_commands(run, job);
        if (!run.host->read_file || !check_program_files(run, job, result, depth, original)) {
            return result;
        }
    }
    fail("the job runs more than {} script files that have outputs; write their commands into the "
         "job, or add 'shared: all' to the spec",
         max_scripts);
}

} // namespace

IsolationResult isolate(const RunSettings& run, JobParts& job) {
    if (run.shared->all) {
        return {};
    }
    const JobParts given = job;
    if (!run.host->environment.empty()) {
        std::string sources = " ";
        for (const JobScan scan(job, *run.host); const JobCommand& command : scan.commands()) {
            sources += command.source;
        }
        for (ProcessSpec& process : job.processes) {
            if (process.is_main) {
                add_inherited_env(*run.host, sources, process);
            }
        }
    }
    const JobParts completed = job;
    IsolationResult result = isolate_recursive(run, job, 0);
    result.shared_mounts = run.host->storage.mounts;
    // An inherited variable may be a secret, so the job keeps only those that have changed.
    for (std::size_t i = 0; i < job.processes.size(); ++i) {
        std::erase_if(job.processes[i].env, [&](const ProcessSpec::EnvVar& variable) {
            return has(completed.processes[i].env, variable) &&
                   !has(given.processes[i].env, variable);
        });
    }
    return result;
}

} // namespace ztune::isolation
