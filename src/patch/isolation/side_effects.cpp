#include "patch/isolation/side_effects.hpp"

#include "patch/environment.hpp"
#include "patch/isolation/outputs.hpp"
#include "patch/options.hpp"
#include "util/error.hpp"
#include "util/matching.hpp"

namespace ztune::isolation {
namespace {

using Kind = Mention::Kind;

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

bool names_its_output(const Scan& scan, const Command* command) {
    return std::ranges::any_of(scan.mentions(), [&](const Mention& one) {
        return one.command == command && one.role != Role::log &&
               is_written(one.role, one.name, one.text, command, false);
    });
}

bool moves_its_output(const Scan& scan, const Command* command, const Request& request) {
    return std::ranges::any_of(scan.mentions(), [&](const Mention& one) {
        return one.command == command && one.role == Role::output && !request.shares(one) &&
               is_seen_by_others(scan.key_of(one), *request.site);
    });
}

/// Many programs save under the experiment's name, and resume from there.
bool may_name_folder(const Scan& scan, const Mention& mention) {
    return mention.command != nullptr &&
           std::ranges::any_of(scan.mentions(), [&](const Mention& one) {
               return one.role == Role::run_name && one.kind != Kind::variable &&
                      one.text == mention.text && one.command != nullptr && one.command->trains &&
                      !names_its_output(scan, one.command);
           });
}

std::optional<Replacement> replacement_for(const Scan& scan, const Mention& mention,
                                           const Request& request) {
    const bool is_off = !mention.is_switch && (mention.text.empty() || is_off_value(mention.text));
    const bool is_utility = mention.kind == Kind::argument && mention.command->is_utility() &&
                            !mention.command->invocation->followed;
    if (is_off || is_utility || mention.kind == Kind::other || mention.name.empty() ||
        contains(mention.text, request.job_name) || request.shares(mention)) {
        return std::nullopt;
    }
    const Trainer* const trainer = mention.command != nullptr ? mention.command->trainer : nullptr;
    if (trainer != nullptr && is_listed_setting(mention.name, trainer->publishes)) {
        return Replacement{std::nullopt, "is left out, so that no trial publishes its model"};
    }
    const bool is_private = mention.kind == Kind::variable && !mention.exported;
    switch (is_private ? Role::none : mention.role) {
    case Role::side_effect:
        return Replacement{"false", "is turned off"};
    case Role::resume:
        return plain_name(mention.name).ends_with("resume_from_checkpoint") &&
                       lower(mention.text) == "true" &&
                       moves_its_output(scan, mention.command, request)
                   ? std::optional(
                         Replacement{std::nullopt, "is left out, as the run's folder starts empty"})
                   : std::nullopt;
    case Role::existing_run:
        return Replacement{
            std::nullopt,
            "is left out, so that no existing run or model of the tracker is changed"};
    case Role::resume_mode:
        return listed(lower(mention.text), "must auto true")
                   ? std::optional(Replacement{"allow", "becomes allow"})
                   : std::nullopt;
    case Role::run_id:
        // A small number is more likely an index that the program parses.
        return mention.is_switch || (is_digits(mention.text) && mention.text.size() < 4)
                   ? std::nullopt
                   : std::optional(Replacement{request.job_name, "becomes " + request.job_name});
    default:
        return std::nullopt;
    }
}

void replace_in_config(const Mention& mention, const Replacement& replacement, Job& job) {
    const std::size_t begin = mention.offset.value_or(0);
    const bool is_quoted = begin > 0 && is_any(job.files.at(mention.file)[begin - 1], "'\"");
    const bool has_null = matches(R"((?i)\.(ya?ml|json)$)", mention.file);
    std::string text = replacement.value.value_or(has_null || !is_quoted ? "null" : "");
    if (text == "false" && (mention.text == "True" || mention.file.ends_with(".py"))) {
        text = "False";
    }
    Mention whole = mention;
    std::size_t length = mention.text.size();
    if (is_quoted && has_null && listed(text, "null false")) {
        whole.offset = begin - 1;
        length += 2;
    }
    edit_mention(whole, {0, length}, text, job);
}

void replace_argument(const Mention& mention, const Replacement& replacement, Job& job) {
    const shell::Invocation& invocation = *mention.command->invocation;
    const bool turns_off = mention.role == Role::side_effect;
    if (replacement.value && !turns_off) {
        edit_mention(mention, {0, mention.text.size()}, *replacement.value, job);
        return;
    }
    shell::Editor editor;
    Strings ignored;
    OptionEditor options(invocation, "", readers_of(invocation, ""), editor, ignored);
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
        options.set({mention.name, {Value::of_boolean(false)}});
    }
    editor.apply(job.slots[mention.slot]);
}

void replace(const Mention& mention, const Replacement& replacement, Job& job) {
    if (mention.kind == Kind::config) {
        replace_in_config(mention, replacement, job);
    } else if (mention.kind == Kind::variable) {
        set_variable(job.slots[mention.slot],
                     {mention.name,
                      replacement.value ? Value::of_text(*replacement.value) : Value(), false});
    } else {
        replace_argument(mention, replacement, job);
    }
}

/// Makes one edit, and returns false if none is left to make.
bool edit_next(const Scan& scan, const Request& request, Job& job, Changes& changes) {
    for (const Mention& mention : scan.mentions()) {
        const auto replacement =
            scan.is_isolated(mention.slot) ? replacement_for(scan, mention, request) : std::nullopt;
        if (!replacement) {
            continue;
        }
        const Job before = job;
        try {
            replace(mention, *replacement, job);
            if (job == before) {
                fail("the job does not spell it out");
            }
        } catch (const Error& error) {
            refuse(fmt::format("every trial would get {} as the base job has it, and ztune cannot "
                               "change that: {}",
                               mention.label(), error.what()),
                   "Take it out of the job, or write it out in the command.", mention.name);
        }
        note_change(changes, {mention.name, mention.label() + " " + replacement->description});
        return true;
    }
    for (const Command& command : scan.commands()) {
        const std::string words = captured(publishing_command, command.line());
        if (!words.empty() && !request.shares(base_name(command.program())) &&
            command.invocation->fields[0].text != "true") {
            shell::Editor editor;
            editor.replace(command.invocation->fields[0], "true");
            editor.apply(job.slots[command.slot]);
            note_change(changes, {std::string(base_name(command.program())),
                                  fmt::format("'{}' is not run", trim(words))});
            return true;
        }
    }
    return false;
}

/// Returns where the tag goes in each mention of a name under which a training program may save,
/// and in each later path that has a folder of that name.
std::map<std::size_t, std::size_t> folder_names(const Scan& scan, const Request& request) {
    const std::vector<Mention>& mentions = scan.mentions();
    std::map<std::size_t, std::size_t> places;
    for (std::size_t i = 0; i < mentions.size(); ++i) {
        const Mention& name = mentions[i];
        if (name.role != Role::run_name || name.kind == Kind::variable ||
            !is_path_value("dir", name.text) || contains(name.text, request.job_name) ||
            request.shares(name) || !may_name_folder(scan, name)) {
            continue;
        }
        places[i] = (name.text.size() + name.path().size()) / 2;
        for (std::size_t j = 0; j < mentions.size(); ++j) {
            const std::size_t at = (mentions[j].text + "/").find("/" + name.text + "/");
            if (at != std::string::npos && mentions[j].role != Role::input &&
                runs_before(name.command, mentions[j].command)) {
                places[j] = at + 1 + name.text.size();
            }
        }
    }
    return places;
}

/// A variable that comes from a Secret or a ConfigMap has no text to be scanned.
void replace_unseen_variables(const Request& request, Slot& slot, Changes& changes) {
    for (const Slot::Variable& variable : std::vector(slot.env)) {
        const Role role = role_of(variable.name, true);
        if (variable.text || variable.removed || request.shares(variable.name)) {
            continue;
        }
        if (role == Role::run_id) {
            set_variable(slot, {variable.name, Value::of_text(request.job_name), false});
            note_change(changes, {variable.name, variable.name + " becomes " + request.job_name});
        } else if (role == Role::existing_run || role == Role::side_effect ||
                   role == Role::resume_mode) {
            set_variable(slot, {variable.name, Value(), false});
            note_change(changes, {variable.name, variable.name + " is left out"});
        }
    }
}

} // namespace

void stop_side_effects(Scan& scan, const Request& request, Job& job, Changes& changes) {
    const Job before = job;
    for (std::size_t slot = 0; slot < job.slots.size(); ++slot) {
        if (scan.is_isolated(slot)) {
            replace_unseen_variables(request, job.slots[slot], changes);
        }
    }
    if (job != before) {
        scan = Scan(job, *request.site);
    }
    for (std::size_t left = scan.mentions().size() + scan.commands().size();
         left > 0 && edit_next(scan, request, job, changes); --left) {
        scan = Scan(job, *request.site);
    }
    if (request.site->storage.is_private()) {
        return;
    }
    for (const auto& [index, end] : folder_names(scan, request)) {
        const Mention& name = scan.mentions().at(index);
        if (contains(name.text, request.job_name)) {
            continue;
        }
        edit_mention(name, {end, end}, "-" + request.tag(), job);
        if (name.role == Role::run_name) {
            note_change(
                changes,
                {name.name, fmt::format("{} ends in -{}, as the program may save under that name",
                                        name.label(), request.tag())});
        }
        scan = Scan(job, *request.site);
    }
}

} // namespace ztune::isolation
