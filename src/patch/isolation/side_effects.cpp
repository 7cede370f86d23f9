#include "patch/environment.hpp"
#include "patch/isolation/steps.hpp"
#include "patch/options.hpp"
#include "util/error.hpp"
#include "util/regex.hpp"

namespace ztune::isolation {
namespace {

/// Matches the commands that do nothing but publish.
constexpr const char* publishing_command =
    "^((huggingface-cli|hf|modelscope) upload|wandb artifact put|(git|docker|podman|ollama|dvc) "
    "push|kaggle (models|datasets) |(push|upload|publish)[\\w-]*(hub|hf|model)[\\w-]*\\.(py|sh)\\b|"
    "(push|upload|publish)[\\w-]*\\.(py|sh)(?=.* --(repo|hub)))";

/// The new value of one setting. If `value` is unset, the setting is removed.
struct Replacement {
    std::optional<std::string> value;
    std::string description;
};

bool has_output_setting(const JobScan& scan, const JobCommand* command) {
    return std::ranges::any_of(scan.values(), [&](const JobValue& one) {
        return one.command == command && one.role != SettingRole::log &&
               is_written(one.role, one.name, one.text, command, false);
    });
}

bool has_moved_output(const JobScan& scan, const JobCommand* command, const RunSettings& run) {
    return std::ranges::any_of(scan.values(), [&](const JobValue& one) {
        return one.command == command && one.role == SettingRole::output && !run.is_shared(one) &&
               is_on_shared_storage(scan.resolve(one), *run.host);
    });
}

/// Many programs save under the experiment's name, and resume from there.
bool may_name_folder(const JobScan& scan, const JobValue& value) {
    return value.command != nullptr && std::ranges::any_of(scan.values(), [&](const JobValue& one) {
               return one.role == SettingRole::run_name && one.kind != ValueKind::variable &&
                      one.text == value.text && one.command != nullptr && one.command->trains &&
                      !has_output_setting(scan, one.command);
           });
}

std::optional<Replacement> replacement_for(const JobScan& scan, const JobValue& value,
                                           const RunSettings& run) {
    const bool is_off = !value.is_switch && (value.text.empty() || is_off_value(value.text));
    const bool is_utility = value.kind == ValueKind::argument && value.command->is_utility() &&
                            !value.command->invocation->starts_shell;
    if (is_off || is_utility || value.kind == ValueKind::other || value.name.empty() ||
        contains(value.text, run.job_name) || run.is_shared(value)) {
        return std::nullopt;
    }
    const Trainer* const trainer = value.command != nullptr ? value.command->trainer : nullptr;
    if (trainer != nullptr && is_listed_setting(value.name, trainer->publish_settings)) {
        return Replacement{std::nullopt, "is left out, so that no trial publishes its model"};
    }
    switch (value.is_unexported() ? SettingRole::none : value.role) {
    case SettingRole::side_effect:
        return Replacement{"false", "is turned off"};
    case SettingRole::resume:
        return normalize_name(value.name).ends_with("resume_from_checkpoint") &&
                       lower(value.text) == "true" && has_moved_output(scan, value.command, run)
                   ? std::optional(
                         Replacement{std::nullopt, "is left out, as the run's folder starts empty"})
                   : std::nullopt;
    case SettingRole::existing_run:
        return Replacement{
            std::nullopt,
            "is left out, so that no existing run or model of the tracker is changed"};
    case SettingRole::resume_mode:
        return in_word_list(lower(value.text), "must auto true")
                   ? std::optional(Replacement{"allow", "becomes allow"})
                   : std::nullopt;
    case SettingRole::run_id:
        // A small number is more likely an index that the program parses.
        return value.is_switch || (is_digits(value.text) && value.text.size() < 4)
                   ? std::nullopt
                   : std::optional(Replacement{run.job_name, "becomes " + run.job_name});
    default:
        return std::nullopt;
    }
}

void replace_in_config(const JobValue& value, const Replacement& replacement, JobParts& job) {
    const std::size_t begin = value.offset.value_or(0);
    const bool is_quoted = begin > 0 && is_any(job.files.at(value.file)[begin - 1], "'\"");
    const bool has_null = matches(R"((?i)\.(ya?ml|json)$)", value.file);
    std::string text = replacement.value.value_or(has_null || !is_quoted ? "null" : "");
    if (text == "false" && (value.text == "True" || value.file.ends_with(".py"))) {
        text = "False";
    }
    JobValue target = value;
    std::size_t length = value.text.size();
    if (is_quoted && has_null && in_word_list(text, "null false")) {
        target.offset = begin - 1;
        length += 2;
    }
    edit_value(target, {0, length}, text, job);
}

void replace_argument(const JobValue& value, const Replacement& replacement, JobParts& job) {
    const shell::Invocation& invocation = *value.command->invocation;
    const bool turns_off = value.role == SettingRole::side_effect;
    if (replacement.value && !turns_off) {
        edit_value(value, {0, value.text.size()}, *replacement.value, job);
        return;
    }
    shell::Editor editor;
    Strings ignored;
    OptionEditor options(invocation, "", detect_parsers(invocation, ""), editor, ignored);
    const shell::Field& field = invocation.fields[value.field];
    const bool is_attached = field.text.starts_with(value.name + "=");
    if (!value.name.starts_with('-')) {
        editor.replace(field, turns_off ? "false" : "null", value.name.size() + 1);
    } else if (!turns_off || contains_any(value.text, "/:") ||
               (is_attached && has(value.text, shell::unknown_text))) {
        options.remove(value.name);
    } else if (shell::is_unknown(value.text)) {
        editor.replace(field, "False");
    } else {
        options.set({value.name, {Value::from_bool(false)}});
    }
    editor.apply(job.processes[value.process]);
}

void apply_replacement(const JobValue& value, const Replacement& replacement, JobParts& job) {
    if (value.kind == ValueKind::config) {
        replace_in_config(value, replacement, job);
    } else if (value.kind == ValueKind::variable) {
        set_variable(job.processes[value.process],
                     {value.name,
                      replacement.value ? Value::from_text(*replacement.value) : Value(), false});
    } else {
        replace_argument(value, replacement, job);
    }
}

/// Makes one edit, and returns false if none is left to make.
bool edit_next(const JobScan& scan, const RunSettings& run, JobParts& job, Changes& changes) {
    for (const JobValue& value : scan.values()) {
        const auto replacement =
            scan.is_isolated(value.process) ? replacement_for(scan, value, run) : std::nullopt;
        if (!replacement) {
            continue;
        }
        const JobParts before = job;
        try {
            apply_replacement(value, *replacement, job);
            if (job == before) {
                fail("the value is not written in the job");
            }
        } catch (const Error& error) {
            fail_shared(
                fmt::format("every trial would get {} as the base job has it, and ztune cannot "
                            "change that: {}",
                            value.label(), error.what()),
                "Take it out of the job, or write it out in the command.", value.name);
        }
        add_change(changes, {value.name, value.label() + " " + replacement->description});
        return true;
    }
    for (const JobCommand& command : scan.commands()) {
        const std::string words = first_capture(publishing_command, command.line());
        if (!words.empty() && !run.is_shared(base_name(command.program())) &&
            command.invocation->first_word() != "true") {
            shell::Editor editor;
            editor.replace(command.invocation->fields[0], "true");
            editor.apply(job.processes[command.process]);
            add_change(changes, {std::string(base_name(command.program())),
                                 fmt::format("'{}' is not run", trim(words))});
            return true;
        }
    }
    return false;
}

/// Finds the run names under which a training program may save, and the later paths that have a
/// folder of such a name. Maps the index of each such value to the offset at which the tag goes.
std::map<std::size_t, std::size_t> run_name_offsets(const JobScan& scan, const RunSettings& run) {
    const std::vector<JobValue>& values = scan.values();
    std::map<std::size_t, std::size_t> offsets;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const JobValue& name = values[i];
        if (name.role != SettingRole::run_name || name.kind == ValueKind::variable ||
            !is_path_value("dir", name.text) || contains(name.text, run.job_name) ||
            run.is_shared(name) || !may_name_folder(scan, name)) {
            continue;
        }
        offsets[i] = (name.text.size() + name.path().size()) / 2;
        for (std::size_t j = 0; j < values.size(); ++j) {
            const std::size_t at = (values[j].text + "/").find("/" + name.text + "/");
            if (at != std::string::npos && values[j].role != SettingRole::input &&
                runs_before(name.command, values[j].command)) {
                offsets[j] = at + 1 + name.text.size();
            }
        }
    }
    return offsets;
}

/// Handles variables from a Secret or a ConfigMap, whose values the scan cannot see.
void replace_opaque_env(const RunSettings& run, ProcessSpec& process, Changes& changes) {
    for (const ProcessSpec::EnvVar& variable : std::vector(process.env)) {
        const SettingRole role = classify_setting(variable.name, true);
        if (variable.text || variable.removed || run.is_shared(variable.name)) {
            continue;
        }
        if (role == SettingRole::run_id) {
            set_variable(process, {variable.name, Value::from_text(run.job_name), false});
            add_change(changes, {variable.name, variable.name + " becomes " + run.job_name});
        } else if (role == SettingRole::existing_run || role == SettingRole::side_effect ||
                   role == SettingRole::resume_mode) {
            set_variable(process, {variable.name, Value(), false});
            add_change(changes, {variable.name, variable.name + " is left out"});
        }
    }
}

} // namespace

void disable_side_effects(JobScan& scan, const RunSettings& run, JobParts& job, Changes& changes) {
    const JobParts before = job;
    for (std::size_t process = 0; process < job.processes.size(); ++process) {
        if (scan.is_isolated(process)) {
            replace_opaque_env(run, job.processes[process], changes);
        }
    }
    if (job != before) {
        scan = JobScan(job, *run.host);
    }
    for (std::size_t left = scan.values().size() + scan.commands().size();
         left > 0 && edit_next(scan, run, job, changes); --left) {
        scan = JobScan(job, *run.host);
    }
    if (run.host->storage.is_private()) {
        return;
    }
    for (const auto& [index, end] : run_name_offsets(scan, run)) {
        const JobValue& name = scan.values().at(index);
        if (contains(name.text, run.job_name)) {
            continue;
        }
        edit_value(name, {end, end}, "-" + run.tag(), job);
        if (name.role == SettingRole::run_name) {
            add_change(
                changes,
                {name.name, fmt::format("{} ends in -{}, as the program may save under that name",
                                        name.label(), run.tag())});
        }
        scan = JobScan(job, *run.host);
    }
}

} // namespace ztune::isolation
