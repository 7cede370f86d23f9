#include "draft/survey.hpp"

#include "draft/knobs.hpp"
#include "patch/shell/trace.hpp"
#include "util/error.hpp"
#include "util/numbers.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

#include <span>
#include <tuple>

namespace ztune::draft {
namespace {

using shell::Field;
using shell::Invocation;
using shell::Rank;
using shell::Trace;

constexpr std::size_t most_settings = 2000;

Trace trace_or_nothing(const Slot& slot) {
    try {
        return shell::trace_slot(slot);
    } catch (const Error&) {
        return {};
    }
}

bool is_program(const Invocation& command) {
    return !command.followed && command.layout.rank != Rank::utility;
}

bool is_unknown(std::string_view text) {
    return text.find(shell::unknown_text) != std::string_view::npos;
}

std::string_view written(const shell::Place& place) {
    return place.source == nullptr
               ? ""
               : std::string_view(place.source->text).substr(place.begin, place.end - place.begin);
}

Strings variables_behind(const Field& field) {
    Strings names;
    for (const shell::Use* use = field.cells.empty() ? nullptr : field.cells.back().use;
         use != nullptr; use = use->inner) {
        const Strings parts = split(written(use->place), "${}():-=\"");
        names.push_back(parts.empty() ? "" : parts[0]);
    }
    return names;
}

/// An option with several numbers is passed over.
void add_options(std::span<const Field> fields, Place place, std::vector<Setting>& settings) {
    const auto is_number = [&](std::size_t at) {
        return at < fields.size() && parse_decimal(fields[at].text);
    };
    for (std::size_t at = 0; at < fields.size() && settings.size() < most_settings; ++at) {
        const std::string& word = fields[at].text;
        const bool dashed = shell::is_option(word);
        const std::size_t equals = word.find('=');
        if (equals != std::string::npos && (dashed || place == Place::option)) {
            const std::size_t start = word.find_first_not_of('+');
            settings.push_back({place, word.substr(start, equals - start), word.substr(equals + 1),
                                variables_behind(fields[at])});
        } else if (dashed && (at + 1 == fields.size() || shell::is_option(fields[at + 1].text))) {
            settings.push_back({place, word, ""});
        } else if (dashed && !(is_number(at + 1) && is_number(at + 2))) {
            settings.push_back(
                {place, word, fields[at + 1].text, variables_behind(fields[at + 1])});
        }
    }
}

std::vector<Setting> options_of(const Trace& trace, const Invocation& command) {
    std::vector<Setting> settings;
    add_options(std::span(command.fields).subspan(command.layout.program + 1), Place::option,
                settings);
    for (const Invocation& one : trace.invocations) {
        if (&one != &command && !(one.followed && command.id.starts_with(one.id + "/"))) {
            continue;
        }
        for (const shell::Stage& stage : one.layout.stages) {
            if (stage.launcher) {
                add_options(std::span(one.fields).subspan(stage.begin, stage.end - stage.begin),
                            Place::launcher, settings);
            }
        }
    }
    return settings;
}

/// The command that is most likely to train: by its rank, by what it has to tune, by its name,
/// and else the last.
const Invocation* main_command(const Trace& trace) {
    const Invocation* best = nullptr;
    std::tuple<bool, Rank, std::ptrdiff_t, bool> best_merit;
    for (const Invocation& command : trace.invocations) {
        if (!is_program(command)) {
            continue;
        }
        std::vector<Setting> options;
        add_options(std::span(command.fields).subspan(command.layout.program + 1), Place::option,
                    options);
        const auto knobs = std::ranges::count_if(options, [](const Setting& option) {
            return knob_for(option).value_or(Knob{}).worth == Worth::high;
        });
        const std::tuple merit{!command.captured, command.layout.rank, knobs,
                               contains(command.fields[command.layout.program].text, "train")};
        if (best == nullptr || merit >= best_merit) {
            best = &command;
            best_merit = merit;
        }
    }
    return best;
}

/// The command that the assignment stands before, and lasts only for.
const Invocation* prefixed_by(const Trace& trace, const shell::Place& word) {
    for (const Invocation& command : trace.invocations) {
        const shell::Place& first = command.fields[0].place;
        if (first.source == word.source && first.begin > word.end && !command.captured) {
            const std::string_view gap = written({word.source, word.end, first.begin});
            return contains_any(replace_all(gap, "\\\n", ""), ";&|\n") ? nullptr : &command;
        }
    }
    return nullptr;
}

struct Variable {
    std::string name;
    std::string value;
    /// Null unless only this command gets it.
    const Invocation* only_for = nullptr;
};

/// A trace keeps no assignment's value, so a script of just the assignments is made to show them.
void add_assigned(const Slot& slot, const Trace& trace, std::vector<Variable>& variables) {
    Slot probe;
    probe.script = true;
    probe.env = slot.env;
    std::string& script = probe.command.emplace_back();
    for (std::size_t i = 0; i < std::min(trace.assignments.size(), most_settings); ++i) {
        const shell::Assignment& one = trace.assignments[i];
        script += one.word ? fmt::format("export {}\n: assigned {} \"${}\"\n",
                                         written(one.word->place), i, one.name)
                           : "unset " + one.name + "\n";
    }
    for (const Trace shown = trace_or_nothing(probe); const Invocation& line : shown.invocations) {
        if (line.captured || line.fields.size() != 4 || line.fields[1].text != "assigned") {
            continue;
        }
        const shell::Assignment& one = trace.assignments.at(std::stoul(line.fields[2].text));
        variables.push_back(
            {one.name, line.fields[3].text,
             one.word && !one.command ? prefixed_by(trace, one.word->place) : nullptr});
    }
}

std::vector<Variable> variables_of(const Slot& slot, const Trace& trace) {
    std::vector<Variable> variables;
    for (const Slot::Variable& one : slot.env) {
        if (!one.removed) {
            variables.push_back({one.name, one.text.value_or(std::string(1, shell::unknown_text))});
        }
    }
    add_assigned(slot, trace, variables);
    // As in `env NAME=1` and `mpirun -x NAME=1`.
    for (const Invocation& command : trace.invocations) {
        for (const Field& field : std::span(command.fields).first(command.layout.program)) {
            if (const auto name = shell::assigned_name(field.text)) {
                variables.push_back({*name, field.text.substr(name->size() + 1), &command});
            }
        }
    }
    return variables;
}

/// Its file's name, with the subcommand that follows as in `vllm serve`.
std::string program_words(const Invocation& command) {
    const std::size_t at = command.layout.program;
    const std::string name(base_name(command.fields[at].text));
    const bool subcommand =
        at + 1 < command.fields.size() && is_identifier(command.fields[at + 1].text);
    if (is_unknown(name) || contains_any(name, " \t\n")) {
        return "";
    }
    return subcommand ? name + " " + command.fields[at + 1].text : name;
}

void describe_program(const Trace& trace, const Invocation& main, Survey& survey) {
    const std::string& file = main.fields[main.layout.program].text;
    survey.file = is_unknown(base_name(file)) ? "" : file;
    survey.runs_script = main.layout.runs == shell::Layout::Runs::script_file;
    survey.only_serves = program_words(main) == "vllm serve" || file.ends_with(".api_server") ||
                         file.ends_with(".launch_server");
    survey.in_plain_sight = std::ranges::none_of(
        std::span(main.fields).subspan(main.layout.program), is_unknown, &Field::text);
    for (const Invocation& other : trace.invocations) {
        const std::string& name = other.fields[0].text;
        if (other.followed || other.id == main.id || listed(name, "echo printf tee ls test [")) {
            continue;
        }
        survey.in_plain_sight = survey.in_plain_sight && !listed(name, "cd pushd");
        survey.only_serves = survey.only_serves && !is_program(other);
        if (is_program(other) && !other.captured && other.layout.rank >= main.layout.rank) {
            survey.program = program_words(main);
        }
    }
}

/// Notes Kubernetes' `$(NAME)` behind an option. Where the script computes with the variable behind
/// an option, that is tuned in its place, so that what is computed follows.
void tie_to_variables(const Slot& slot, std::vector<Setting>& settings) {
    const std::string text = valid_utf8(join(slot.command, " ") + " " + join(slot.args, " "));
    for (Setting& option : settings) {
        if (option.place != Place::option || !knob_for(option)) {
            continue;
        }
        for (const Setting& variable : settings) {
            const std::string& name = variable.key;
            if (variable.place != Place::env || variable.value != option.value ||
                !is_identifier(name)) {
                continue;
            }
            const std::string use = "$(" + name + ")";
            if (contains(text, option.key + " " + use) || contains(text, option.key + "=" + use)) {
                option.variables.push_back(name);
            }
            if (has(option.variables, name) &&
                Regex(R"((?:\$\(\(|\bexpr )[^;\n]*\b)" + name + "\\b").search(text)) {
                option = {Place::env, name, option.value, {}, option.key};
                break;
            }
        }
    }
}

std::string with_plain_number(const std::string& word) {
    const std::size_t start = word.rfind('=') + 1;
    const auto number = parse_decimal(word.substr(start));
    return number ? word.substr(0, start) + fmt::format("{}", *number) : word;
}

Strings outline_words(const Invocation& command, const Strings& ignored) {
    Strings words;
    bool after_mpi = false;
    for (std::size_t at = 0; at < command.fields.size(); ++at) {
        const std::string& word = command.fields[at].text;
        // A variable's rule gives an MPI launcher `-x NAME` or `env NAME=value`.
        after_mpi =
            at < command.layout.program && (after_mpi || base_name(word).starts_with("mpi"));
        if (after_mpi && (word == "env" || shell::assigned_name(word))) {
            continue;
        }
        const bool passes_on = word == "-x" && at < command.layout.program;
        if (passes_on || has(ignored, word)) {
            ++at;
        } else if (!has(ignored, word.substr(0, word.find('=')))) {
            words.push_back(with_plain_number(word));
        }
    }
    return words;
}

} // namespace

Survey survey_slots(const std::vector<Slot>& slots) {
    Survey survey;
    std::vector<Setting> found;
    for (const Slot& slot : slots) {
        if (!slot.main) {
            continue;
        }
        const Trace trace = trace_or_nothing(slot);
        const Invocation* const main = main_command(trace);
        if (main != nullptr && survey.file.empty()) {
            describe_program(trace, *main, survey);
            std::ranges::move(options_of(trace, *main), std::back_inserter(found));
        }
        for (const auto& [name, value, only_for] : variables_of(slot, trace)) {
            if (only_for == nullptr || only_for->followed ||
                (main != nullptr && only_for->id == main->id)) {
                found.push_back({Place::env, name, value});
            }
        }
        tie_to_variables(slot, found);
    }
    // A variable that fills an option is tuned there.
    std::set<std::string> seen;
    for (const Setting& setting : found) {
        if (setting.place != Place::env && knob_for(setting)) {
            seen.insert(setting.variables.begin(), setting.variables.end());
        }
    }
    std::set<std::string> keys;
    for (Setting& setting : found) {
        const bool fills = setting.place == Place::env && seen.contains(setting.key);
        if (!fills && keys.insert(setting.key).second) {
            survey.settings.push_back(std::move(setting));
        }
    }
    return survey;
}

Outline outline_of(const std::vector<Slot>& slots, const Strings& ignored) {
    Outline outline;
    for (const Slot& slot : slots) {
        const Trace trace = trace_or_nothing(slot);
        for (const Invocation& command : trace.invocations) {
            if (is_program(command)) {
                outline.commands.emplace(slot.label, outline_words(command, ignored));
            }
        }
        const bool idle =
            !trace.invocations.empty() && std::ranges::none_of(trace.invocations, is_program);
        for (const Variable& variable : variables_of(slot, trace)) {
            // One that holds options shows in the commands.
            const bool options =
                contains_any(variable.value, " \t\n") || shell::is_option(variable.value);
            // A variable's rule also sets the one from which Apptainer takes it.
            const bool alias = variable.name.starts_with("APPTAINERENV_") ||
                               variable.name.starts_with("SINGULARITYENV_");
            if (!options && !alias && !has(ignored, variable.name)) {
                (idle ? outline.idle_variables : outline.variables)
                    .insert(with_plain_number(slot.label + variable.name + "=" + variable.value));
            }
        }
    }
    return outline;
}

} // namespace ztune::draft
