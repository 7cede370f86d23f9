#include "patch/environment.hpp"
#include "patch/isolation/steps.hpp"
#include "patch/options.hpp"
#include "util/error.hpp"
#include "util/regex_cache.hpp"

namespace ztune::isolation {
namespace {

/// Commands that only publish.
constexpr const char* publishing_command =
    "^((huggingface-cli|hf|modelscope) upload|wandb artifact put|(git|docker|podman|ollama|dvc) "
    "push|kaggle (models|datasets) |(push|upload|publish)[\\w-]*(hub|hf|model)[\\w-]*\\.(py|sh)\\b|"
    "(push|upload|publish)[\\w-]*\\.(py|sh)(?=.* --(repo|hub)))";

/// What one setting must become. No value takes it away.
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

bool has_moved_output(const JobScan& scan, const JobCommand* command, const RunSettings& request) {
    return std::ranges::any_of(scan.values(), [&](const JobValue& one) {
        return one.command == command && one.role == SettingRole::output &&
               !request.is_shared(one) && is_on_shared_storage(scan.resolve(one), *request.host);
    });
}

/// Many programs save under the experiment's name, and resume from there.
bool may_name_folder(const JobScan& scan, const JobValue& mention) {
    return mention.command != nullptr &&
           std::ranges::any_of(scan.values(), [&](const JobValue& one) {
               return one.role == SettingRole::run_name && one.kind != ValueKind::variable &&
                      one.text == mention.text && one.command != nullptr && one.command->trains &&
                      !has_output_setting(scan, one.command);
           });
}

std::optional<Replacement> replacement_for(const JobScan& scan, const JobValue& mention,
                                           const RunSettings& request) {
    const bool is_off = !mention.is_switch && (mention.text.empty() || is_off_value(mention.text));
    const bool is_utility = mention.kind == ValueKind::argument && mention.command->is_utility() &&
                            !mention.command->invocation->starts_shell;
    if (is_off || is_utility || mention.kind == ValueKind::other || mention.name.empty() ||
        contains(mention.text, request.job_name) || request.is_shared(mention)) {
        return std::nullopt;
    }
    const Trainer* const trainer = mention.command != nullptr ? mention.command->trainer : nullptr;
    if (trainer != nullptr && is_listed_setting(mention.name, trainer->publish_settings)) {
        return Replacement{std::nullopt, "is left out, so that no trial publishes its model"};
    }
    switch (mention.is_unexported() ? SettingRole::none : mention.role) {
    case SettingRole::side_effect:
        return Replacement{"false", "is turned off"};
    case SettingRole::resume:
        return normalize_name(mention.name).ends_with("resume_from_checkpoint") &&
                       lower(mention.text) == "true" &&
                       has_moved_output(scan, mention.command, request)
                   ? std::optional(
                         Replacement{std::nullopt, "is left out, as the run's folder starts empty"})
                   : std::nullopt;
    case SettingRole::existing_run:
        return Replacement{
            std::nullopt,
            "is left out, so that no existing run or model of the tracker is changed"};
    case SettingRole::resume_mode:
        return in_word_list(lower(mention.text), "must auto true")
                   ? std::optional(Replacement{"allow", "becomes allow"})
                   : std::nullopt;
    case SettingRole::run_id:
        // A small number is more likely an index that the program parses.
        return mention.is_switch || (is_digits(mention.text) && mention.text.size() < 4)
                   ? std::nullopt
                   : std::optional(Replacement{request.job_name, "becomes " + request.job_name});
    default:
        return std::nullopt;
    }
}

void replace_in_config(const JobValue& mention, const Replacement& replacement, JobParts& job) {
    const std::size_t begin = mention.offset.value_or(0);
    const bool is_quoted = begin > 0 && is_any(job.files.at(mention.file)[begin - 1], "'\"");
    const bool has_null = matches(R"((?i)\.(ya?ml|json)$)", mention.file);
    std::string text = replacement.value.value_or(has_null || !is_quoted ? "null" : "");
    if (text == "false" && (mention.text == "True" || mention.file.ends_with(".py"))) {
        text = "False";
    }
    JobValue whole = mention;
    std::size_t length = mention.text.size();
    if (is_quoted && has_null && in_word_list(text, "null false")) {
        whole.offset = begin - 1;
        length += 2;
    }
    edit_value(whole, {0, length}, text, job);
}

void replace_argument(const JobValue& mention, const Replacement& replacement, JobParts& job) {
    const shell::Invocation& invocation = *mention.command->invocation;
    const bool turns_off = mention.role == SettingRole::side_effect;
    if (replacement.value && !turns_off) {
        edit_value(mention, {0, mention.text.size()}, *replacement.value, job);
        return;
    }
    shell::Editor editor;
    Strings ignored;
    OptionEditor options(invocation, "", detect_parsers(invocation, ""), editor, ignored);
    const shell::Field& field = invocation.fields[mention.field];
    const bool is_attached = field.text.starts_with(mention.name + "=");
    if (!mention.name.starts_with('-')) {
        editor.replace(field, turns_off ? "false" : "null", mention.name.size() + 1);
    } else if (!turns_off || contains_any(mention.text, "/:") ||
               (is_attached && has(mention.text, shell::unknown_text))) {
        options.remove(mention.name);
    } else if (shell::is_unknown(mention.text)) {
        editor.replace(field, "False");
    } else {
        options.set({mention.name, {Value::from_bool(false)}});
    }
    editor.apply(job.processes[mention.process]);
}

void apply_replacement(const JobValue& mention, const Replacement& replacement, JobParts& job) {
    if (mention.kind == ValueKind::config) {
        replace_in_config(mention, replacement, job);
    } else if (mention.kind == ValueKind::variable) {
        set_variable(job.processes[mention.process],
                     {mention.name,
                      replacement.value ? Value::from_text(*replacement.value) : Value(), false});
    } else {
        replace_argument(mention, replacement, job);
    }
}

/// Makes one edit, and returns false if none is left to make.
bool edit_next(const JobScan& scan, const RunSettings& request, JobParts& job, Changes& changes) {
    for (const JobValue& mention : scan.values()) {
        const auto replacement = scan.is_isolated(mention.process)
                                     ? replacement_for(scan, mention, request)
                                     : std::nullopt;
        if (!replacement) {
            continue;
        }
        const JobParts before = job;
        try {
            apply_replacement(mention, *replacement, job);
            if (job == before) {
                fail("the job does not spell it out");
            }
        } catch (const Error& error) {
            fail_shared(
                fmt::format("every trial would get {} as the base job has it, and ztune cannot "
                            "change that: {}",
                            mention.label(), error.what()),
                "Take it out of the job, or write it out in the command.", mention.name);
        }
        add_change(changes, {mention.name, mention.label() + " " + replacement->description});
        return true;
    }
    for (const JobCommand& command : scan.commands()) {
        const std::string words = first_capture(publishing_command, command.line());
        if (!words.empty() && !request.is_shared(base_name(command.program())) &&
            command.invocation->fields[0].text != "true") {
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

/// Returns where the tag goes in each mention of a name under which a training program may save,
/// and in each later path that has a folder of that name.
std::map<std::size_t, std::size_t> run_name_offsets(const JobScan& scan,
                                                    const RunSettings& request) {
    const std::vector<JobValue>& mentions = scan.values();
    std::map<std::size_t, std::size_t> places;
    for (std::size_t i = 0; i < mentions.size(); ++i) {
        const JobValue& name = mentions[i];
        if (name.role != SettingRole::run_name || name.kind == ValueKind::variable ||
            !is_path_value("dir", name.text) || contains(name.text, request.job_name) ||
            request.is_shared(name) || !may_name_folder(scan, name)) {
            continue;
        }
        places[i] = (name.text.size() + name.path().size()) / 2;
        for (std::size_t j = 0; j < mentions.size(); ++j) {
            const std::size_t at = (mentions[j].text + "/").find("/" + name.text + "/");
            if (at != std::string::npos && mentions[j].role != SettingRole::input &&
                runs_before(name.command, mentions[j].command)) {
                places[j] = at + 1 + name.text.size();
            }
        }
    }
    return places;
}

/// A variable that comes from a Secret or a ConfigMap has no text to be scanned.
void replace_opaque_env(const RunSettings& request, ProcessSpec& slot, Changes& changes) {
    for (const ProcessSpec::EnvVar& variable : std::vector(slot.env)) {
        const SettingRole role = classify_setting(variable.name, true);
        if (variable.text || variable.removed || request.is_shared(variable.name)) {
            continue;
        }
        if (role == SettingRole::run_id) {
            set_variable(slot, {variable.name, Value::from_text(request.job_name), false});
            add_change(changes, {variable.name, variable.name + " becomes " + request.job_name});
        } else if (role == SettingRole::existing_run || role == SettingRole::side_effect ||
                   role == SettingRole::resume_mode) {
            set_variable(slot, {variable.name, Value(), false});
            add_change(changes, {variable.name, variable.name + " is left out"});
        }
    }
}

} // namespace

void disable_side_effects(JobScan& scan, const RunSettings& request, JobParts& job,
                          Changes& changes) {
    const JobParts before = job;
    for (std::size_t slot = 0; slot < job.processes.size(); ++slot) {
        if (scan.is_isolated(slot)) {
            replace_opaque_env(request, job.processes[slot], changes);
        }
    }
    if (job != before) {
        scan = JobScan(job, *request.host);
    }
    for (std::size_t left = scan.values().size() + scan.commands().size();
         left > 0 && edit_next(scan, request, job, changes); --left) {
        scan = JobScan(job, *request.host);
    }
    if (request.host->storage.is_private()) {
        return;
    }
    for (const auto& [index, end] : run_name_offsets(scan, request)) {
        const JobValue& name = scan.values().at(index);
        if (contains(name.text, request.job_name)) {
            continue;
        }
        edit_value(name, {end, end}, "-" + request.tag(), job);
        if (name.role == SettingRole::run_name) {
            add_change(
                changes,
                {name.name, fmt::format("{} ends in -{}, as the program may save under that name",
                                        name.label(), request.tag())});
        }
        scan = JobScan(job, *request.host);
    }
}

} // namespace ztune::isolation
