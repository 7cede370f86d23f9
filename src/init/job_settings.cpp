#include "init/job_settings.hpp"

#include "init/tunables.hpp"
#include "patch/shell/trace.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

#include <span>
#include <tuple>

namespace ztune::init {
namespace {

using shell::Field;
using shell::Invocation;
using shell::ProgramKind;
using shell::Trace;

constexpr std::size_t max_settings = 2000;

Trace try_trace(const ProcessSpec& process) {
    try {
        return shell::trace_process(process);
    } catch (const Error&) {
        return {};
    }
}

bool is_program(const Invocation& command) {
    return !command.starts_shell && command.layout.kind != ProgramKind::utility;
}

bool has_unknown_text(std::string_view text) {
    return text.find(shell::unknown_text) != std::string_view::npos;
}

std::string_view source_text(const shell::SourceRange& range) {
    return range.source == nullptr
               ? ""
               : std::string_view(range.source->text).substr(range.begin, range.end - range.begin);
}

Strings source_variables(const Field& field) {
    Strings names;
    for (const shell::VariableUse* use = field.chars.empty() ? nullptr : field.chars.back().use;
         use != nullptr; use = use->inner) {
        const Strings parts = split(source_text(use->range), "${}():-=\"");
        names.push_back(parts.empty() ? "" : parts[0]);
    }
    return names;
}

/// Adds the options in `fields` to `settings`, except options that are followed by several numbers.
void add_options(std::span<const Field> fields, PatchTarget target,
                 std::vector<Setting>& settings) {
    const auto is_number = [&](std::size_t at) {
        return at < fields.size() && parse_decimal(fields[at].text);
    };
    for (std::size_t at = 0; at < fields.size() && settings.size() < max_settings; ++at) {
        const std::string& word = fields[at].text;
        const bool dashed = shell::is_option(word);
        const std::size_t equals = word.find('=');
        if (equals != std::string::npos && (dashed || target == PatchTarget::option)) {
            const std::size_t start = word.find_first_not_of('+');
            settings.push_back({target, word.substr(start, equals - start), word.substr(equals + 1),
                                source_variables(fields[at])});
        } else if (dashed && (at + 1 == fields.size() || shell::is_option(fields[at + 1].text))) {
            settings.push_back({target, word, ""});
        } else if (dashed && !(is_number(at + 1) && is_number(at + 2))) {
            settings.push_back(
                {target, word, fields[at + 1].text, source_variables(fields[at + 1])});
        }
    }
}

std::vector<Setting> program_options(const Invocation& command) {
    std::vector<Setting> options;
    add_options(std::span(command.fields).subspan(command.layout.program + 1), PatchTarget::option,
                options);
    return options;
}

/// Returns the options of the command's program and of the launchers that start it.
std::vector<Setting> find_options(const Trace& trace, const Invocation& command) {
    std::vector<Setting> settings = program_options(command);
    for (const Invocation& one : trace.invocations) {
        if (&one != &command && !(one.starts_shell && command.id.starts_with(one.id + "/"))) {
            continue;
        }
        for (const shell::Prefix& prefix : one.layout.prefixes) {
            if (prefix.launcher) {
                add_options(std::span(one.fields).subspan(prefix.begin, prefix.end - prefix.begin),
                            PatchTarget::launcher, settings);
            }
        }
    }
    return settings;
}

/// Returns the command that most likely does the training. Commands outside `$(...)` come first,
/// and are compared by kind of program, by number of high-priority options, and by name. The last
/// command wins a tie.
const Invocation* main_command(const Trace& trace) {
    const Invocation* best = nullptr;
    std::tuple<bool, ProgramKind, std::ptrdiff_t, bool> best_score;
    for (const Invocation& command : trace.invocations) {
        if (!is_program(command)) {
            continue;
        }
        const auto tunables =
            std::ranges::count_if(program_options(command), [](const Setting& option) {
                return suggest_tunable(option).value_or(Tunable{}).priority == Priority::high;
            });
        const std::tuple score{!command.in_substitution, command.layout.kind, tunables,
                               contains(command.fields[command.layout.program].text, "train")};
        if (best == nullptr || score >= best_score) {
            best = &command;
            best_score = score;
        }
    }
    return best;
}

/// Returns the command that an assignment is a prefix of, as in `NAME=1 command`, or null.
const Invocation* find_prefixed_command(const Trace& trace, const shell::SourceRange& word) {
    for (const Invocation& command : trace.invocations) {
        const shell::SourceRange& first = command.fields[0].range;
        if (first.source == word.source && first.begin > word.end && !command.in_substitution) {
            const std::string_view gap = source_text({word.source, word.end, first.begin});
            return contains_any(replace_all(gap, "\\\n", ""), ";&|\n") ? nullptr : &command;
        }
    }
    return nullptr;
}

struct EnvVariable {
    std::string name;
    std::string value;
    /// The only command that receives the variable, or null if all commands do.
    const Invocation* only_for = nullptr;
};

/// Adds the variables that the script assigns. A trace does not record their values, so this traces
/// a second script that repeats each assignment and passes its value to a command.
void add_assigned_variables(const ProcessSpec& process, const Trace& trace,
                            std::vector<EnvVariable>& variables) {
    ProcessSpec probe;
    probe.is_script = true;
    probe.env = process.env;
    std::string& script = probe.command.emplace_back();
    for (std::size_t i = 0; i < std::min(trace.assignments.size(), max_settings); ++i) {
        const shell::Assignment& one = trace.assignments[i];
        script += one.word ? fmt::format("export {}\n: assigned {} \"${}\"\n",
                                         source_text(one.word->range), i, one.name)
                           : "unset " + one.name + "\n";
    }
    for (const Trace shown = try_trace(probe); const Invocation& line : shown.invocations) {
        if (line.in_substitution || line.fields.size() != 4 || line.fields[1].text != "assigned") {
            continue;
        }
        const shell::Assignment& one = trace.assignments.at(std::stoul(line.fields[2].text));
        variables.push_back(
            {one.name, line.fields[3].text,
             one.word && !one.command ? find_prefixed_command(trace, one.word->range) : nullptr});
    }
}

std::vector<EnvVariable> find_variables(const ProcessSpec& process, const Trace& trace) {
    std::vector<EnvVariable> variables;
    for (const ProcessSpec::EnvVar& one : process.env) {
        if (!one.removed) {
            variables.push_back({one.name, one.text.value_or(std::string(1, shell::unknown_text))});
        }
    }
    add_assigned_variables(process, trace, variables);
    // Add assignments among a launcher's arguments, as in `env NAME=1` and `mpirun -x NAME=1`.
    for (const Invocation& command : trace.invocations) {
        for (const Field& field : std::span(command.fields).first(command.layout.program)) {
            if (const auto name = shell::assigned_name(field.text)) {
                variables.push_back({*name, field.text.substr(name->size() + 1), &command});
            }
        }
    }
    return variables;
}

/// Returns the program's file name, followed by its subcommand if it has one, as in `vllm serve`.
std::string program_words(const Invocation& command) {
    const std::size_t at = command.layout.program;
    const std::string name(base_name(command.fields[at].text));
    const bool subcommand =
        at + 1 < command.fields.size() && is_identifier(command.fields[at + 1].text);
    if (has_unknown_text(name) || contains_any(name, " \t\n")) {
        return "";
    }
    return subcommand ? name + " " + command.fields[at + 1].text : name;
}

void describe_program(const Trace& trace, const Invocation& main, JobSettings& job_settings) {
    const std::string& file = main.fields[main.layout.program].text;
    job_settings.file = has_unknown_text(base_name(file)) ? "" : file;
    job_settings.runs_script = main.layout.runs == shell::CommandLayout::Runs::script_file;
    job_settings.is_server_only = program_words(main) == "vllm serve" ||
                                  file.ends_with(".api_server") || file.ends_with(".launch_server");
    job_settings.fully_resolved = std::ranges::none_of(
        std::span(main.fields).subspan(main.layout.program), has_unknown_text, &Field::text);
    for (const Invocation& other : trace.invocations) {
        const std::string& name = other.fields[0].text;
        if (other.starts_shell || other.id == main.id ||
            in_word_list(name, "echo printf tee ls test [")) {
            continue;
        }
        job_settings.fully_resolved =
            job_settings.fully_resolved && !in_word_list(name, "cd pushd");
        job_settings.is_server_only = job_settings.is_server_only && !is_program(other);
        if (is_program(other) && !other.in_substitution && other.layout.kind >= main.layout.kind) {
            job_settings.program = program_words(main);
        }
    }
}

/// Records the variables that supply options through Kubernetes' `$(NAME)`. If the script also does
/// arithmetic with an option's variable, the variable is tuned instead of the option, so that
/// derived values change too.
void link_options_to_variables(const ProcessSpec& process, std::vector<Setting>& settings) {
    const std::string text = valid_utf8(join(process.command, " ") + " " + join(process.args, " "));
    for (Setting& option : settings) {
        if (option.target != PatchTarget::option || !suggest_tunable(option)) {
            continue;
        }
        for (const Setting& variable : settings) {
            const std::string& name = variable.key;
            if (variable.target != PatchTarget::env || variable.value != option.value ||
                !is_identifier(name)) {
                continue;
            }
            const std::string use = "$(" + name + ")";
            if (contains(text, option.key + " " + use) || contains(text, option.key + "=" + use)) {
                option.variables.push_back(name);
            }
            if (has(option.variables, name) &&
                Regex(R"((?:\$\(\(|\bexpr )[^;\n]*\b)" + name + "\\b").search(text)) {
                option = {PatchTarget::env, name, option.value, {}, option.key};
                break;
            }
        }
    }
}

std::string normalize_number(const std::string& word) {
    const std::size_t start = word.rfind('=') + 1;
    const auto number = parse_decimal(word.substr(start));
    return number ? word.substr(0, start) + fmt::format("{}", *number) : word;
}

Strings normalized_words(const Invocation& command, const Strings& ignored) {
    Strings words;
    bool after_mpi = false;
    for (std::size_t at = 0; at < command.fields.size(); ++at) {
        const std::string& word = command.fields[at].text;
        // Skip the `-x NAME` or `env NAME=value` that an `env` rule adds to an MPI launcher.
        after_mpi =
            at < command.layout.program && (after_mpi || base_name(word).starts_with("mpi"));
        if (after_mpi && (word == "env" || shell::assigned_name(word))) {
            continue;
        }
        const bool passes_on = word == "-x" && at < command.layout.program;
        if (passes_on || has(ignored, word)) {
            ++at;
        } else if (!has(ignored, word.substr(0, word.find('=')))) {
            words.push_back(normalize_number(word));
        }
    }
    return words;
}

} // namespace

JobSettings find_job_settings(const std::vector<ProcessSpec>& processes) {
    JobSettings job_settings;
    std::vector<Setting> found;
    for (const ProcessSpec& process : processes) {
        if (!process.is_main) {
            continue;
        }
        const Trace trace = try_trace(process);
        const Invocation* const main = main_command(trace);
        if (main != nullptr && job_settings.file.empty()) {
            describe_program(trace, *main, job_settings);
            std::ranges::move(find_options(trace, *main), std::back_inserter(found));
        }
        for (const auto& [name, value, only_for] : find_variables(process, trace)) {
            if (only_for == nullptr || only_for->starts_shell ||
                (main != nullptr && only_for->id == main->id)) {
                found.push_back({PatchTarget::env, name, value});
            }
        }
        link_options_to_variables(process, found);
    }
    // A variable that supplies a tunable option is tuned through that option.
    std::set<std::string> seen;
    for (const Setting& setting : found) {
        if (setting.target != PatchTarget::env && suggest_tunable(setting)) {
            seen.insert(setting.variables.begin(), setting.variables.end());
        }
    }
    std::set<std::string> keys;
    for (Setting& setting : found) {
        const bool fills = setting.target == PatchTarget::env && seen.contains(setting.key);
        if (!fills && keys.insert(setting.key).second) {
            job_settings.settings.push_back(std::move(setting));
        }
    }
    return job_settings;
}

JobFingerprint fingerprint_job(const std::vector<ProcessSpec>& processes, const Strings& ignored) {
    JobFingerprint fingerprint;
    for (const ProcessSpec& process : processes) {
        const Trace trace = try_trace(process);
        for (const Invocation& command : trace.invocations) {
            if (is_program(command)) {
                fingerprint.commands.emplace(process.label, normalized_words(command, ignored));
            }
        }
        const bool idle =
            !trace.invocations.empty() && std::ranges::none_of(trace.invocations, is_program);
        for (const EnvVariable& variable : find_variables(process, trace)) {
            // A variable that holds options is already covered by the commands that expand it.
            const bool options =
                contains_any(variable.value, " \t\n") || shell::is_option(variable.value);
            // An `env` rule also sets the prefixed variable that Apptainer passes into the
            // container.
            const bool alias = variable.name.starts_with("APPTAINERENV_") ||
                               variable.name.starts_with("SINGULARITYENV_");
            if (!options && !alias && !has(ignored, variable.name)) {
                (idle ? fingerprint.idle_variables : fingerprint.variables)
                    .insert(normalize_number(process.label + variable.name + "=" + variable.value));
            }
        }
    }
    return fingerprint;
}

} // namespace ztune::init
