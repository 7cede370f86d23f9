#include "patch/isolation/defaults.hpp"

#include "patch/environment.hpp"
#include "patch/isolation/outputs.hpp"
#include "patch/isolation/program_files.hpp"
#include "patch/options.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/matching.hpp"

namespace ztune::isolation {
namespace {

using Overrides = Trainer::Overrides;
using Source = HiddenSetting::Source;

/// Finds what one program's command lacks.
class Completer {
public:
    Completer(const Scan& scan, const Command& command, const Job& job, const Request& request)
        : scan_(&scan), command_(&command), request_(&request),
          hidden_(hidden_settings(scan, command, job, *request.site)) {
        for (const Mention& mention : scan.mentions()) {
            if (mention.command == &command && mention.kind != Mention::Kind::launcher_option &&
                (mention.kind != Mention::Kind::variable || mention.exported)) {
                given_.push_back(&mention);
                has_output_ = has_output_ || (mention.role == Role::output && !mention.is_switch &&
                                              is_path_value(mention.name, mention.text));
            }
        }
    }

    void complete(Changes& changes) {
        const bool hides_output = std::ranges::any_of(hidden_, [](const HiddenSetting& one) {
            return one.role == Role::output && one.source != Source::code &&
                   is_path_value(one.name, one.value);
        });
        // A config file wins over a default in the code, so it comes first.
        for (const HiddenSetting& setting : hidden_) {
            if (!is_given(setting.name) && !request_->shares(setting.name) &&
                !has(request_->shared->names, setting.value) && matters(setting, hides_output)) {
                spell_out(setting);
            }
        }
        if (const Trainer* const trainer = command_->trainer) {
            check_resuming(*trainer);
            add_default(trainer->output);
            add_default(trainer->second_output);
            allow_fresh_start(*trainer, changes);
        }
    }

    /// The words to add to the command, as pairs of a name and a value.
    std::vector<std::pair<std::string, std::string>> options;
    std::vector<std::pair<std::string, std::string>> variables;

private:
    [[nodiscard]] const Mention* find_given(std::string_view name) const {
        const auto found = std::ranges::find_if(given_, [&](const Mention* one) {
            // Argparse takes any start of a long option, and code also uses other short names.
            return is_same_setting(one->name, name) ||
                   (one->name.starts_with("--") && one->name.size() > 4 &&
                    one->role != Role::none && name.starts_with(one->name) &&
                    role_of(name, false) == one->role && !names_folder(one->name)) ||
                   (one->name.size() == 2 && one->name.starts_with('-') &&
                    matches(fmt::format(R"(["']\Q{}\E["']\s*,\s*["']\Q{}\E["'])", one->name,
                                        is_identifier(plain_name(name)) ? name : "-"),
                            command_->source));
        });
        return found != given_.end() ? *found : nullptr;
    }

    [[nodiscard]] bool is_given(std::string_view name) const {
        const auto is_it = [&](const auto& added) { return is_same_setting(added.first, name); };
        return find_given(name) != nullptr || std::ranges::any_of(options, is_it) ||
               std::ranges::any_of(variables, is_it);
    }

    [[nodiscard]] std::string key_of(const std::string& path) const {
        return command_->location.key(cells_of(path), *request_->site);
    }

    /// Whether an earlier program writes a folder that holds this path.
    [[nodiscard]] bool is_written_earlier(const std::string& path) const {
        return std::ranges::any_of(scan_->mentions(), [&](const Mention& one) {
            return runs_before(one.command, command_) && !request_->shares(one) &&
                   is_written(one.role, one.name, one.text, one.command, false) &&
                   one.text != "." && lies_in(key_of(path), scan_->key_of(one));
        });
    }

    [[nodiscard]] bool must_be_unset(const HiddenSetting& setting) const {
        return setting.role == Role::existing_run ||
               (command_->trainer != nullptr &&
                is_listed_setting(setting.name, command_->trainer->publishes));
    }

    [[nodiscard]] bool matters(const HiddenSetting& setting, bool hides_output) const {
        const auto& [source, name, value, role, file] = setting;
        if (role == Role::side_effect || role == Role::run_id || must_be_unset(setting)) {
            return !value.empty() && !is_off_value(value) && !value.starts_with("${");
        }
        if (!is_path_value(name, value) || !is_seen_by_others(key_of(value), *request_->site)) {
            return false;
        }
        if (source == Source::code) {
            return is_fixed_checkpoint(setting, hides_output);
        }
        // An interpolation such as `${paths.output_dir}/ckpt` follows the key that it names.
        const std::string reference = captured(R"(^\$\{([\w.:]+))", value);
        if (reference.starts_with("hydra:") ||
            is_written(role_of(reference, false), "", "path", nullptr, true)) {
            return false;
        }
        return is_written(role, name, value, command_, has_output_ || hides_output) ||
               is_written_earlier(value);
    }

    /// The code's own path is a danger if something is there to be damaged, or to resume from.
    [[nodiscard]] bool is_fixed_checkpoint(const HiddenSetting& setting, bool hides_output) const {
        std::error_code ignored;
        const bool is_known_trainer =
            command_->trainer != nullptr &&
            is_listed_setting(setting.name, command_->trainer->output.settings);
        const bool is_joined = setting.name != setting.value && !contains(setting.value, "/") &&
                               (has_output_ || hides_output);
        return setting.role != Role::log && !is_known_trainer && !is_joined &&
               is_written(setting.role, setting.name, setting.value, command_, true) &&
               ((request_->site->is_here && fs::exists(key_of(setting.value), ignored)) ||
                (!has_output_ && !hides_output &&
                 matches("(?i)resume|ckpt_path|torch\\.load", command_->source)));
    }

    void spell_out(const HiddenSetting& setting) {
        const auto& [source, name, value, role, file] = setting;
        const std::string shown = shown_path(file, *request_->site, true);
        const std::string problem =
            must_be_unset(setting) || role > Role::model
                ? fmt::format("{} sets {}, which every trial would get", shown, name)
                : fmt::format("{} has the path {}{}, which every trial would share with the base "
                              "job",
                              shown, value, name == value ? "" : " as " + name);
        if (source == Source::option_default) {
            options.emplace_back(name, value);
        } else if (source == Source::variable_default) {
            variables.emplace_back(name, value);
        } else if (source == Source::code) {
            refuse(problem,
                   role > Role::model
                       ? "Let the program do that only if an option tells it to."
                       : "Let the program take that path from an option, such as --output_dir.",
                   name);
        } else if (const std::string option = override_for(name);
                   !option.empty() && !(option.starts_with('-') && must_be_unset(setting))) {
            options.emplace_back(option, value);
        } else {
            refuse(problem,
                   fmt::format("To give each run its own copy of the file, add this line under "
                               "patch, and write ${{{{ files.config }}}} where the job names the "
                               "file:\n    files: {{config: {}}}",
                               Json(shown).dump()),
                   name);
        }
    }

    /// Returns the argument that replaces a key of the program's config file, or empty.
    [[nodiscard]] std::string override_for(const std::string& key) const {
        const Trainer* const trainer = command_->trainer;
        if (trainer == nullptr) {
            return "";
        }
        for (const std::string& setting : split(trainer->output.settings, " ")) {
            if (plain_name(setting) == plain_name(key)) {
                return setting;
            }
        }
        switch (trainer->overrides) {
        case Overrides::none:
            return "";
        case Overrides::hydra:
            return "++" + key;
        case Overrides::options:
        case Overrides::attached:
            return "--" + key;
        default:
            return key;
        }
    }

    /// Fills in each `${key}` that the command gives a value.
    [[nodiscard]] std::string resolved(std::string_view path) const {
        std::string text(path);
        for (const Mention* const one : given_) {
            if (!has(one->text, shell::unknown_text) && one->path().size() == one->text.size()) {
                text = replace_all(text, "${" + plain_name(one->name) + "}", one->text);
            }
        }
        return text;
    }

    void add_default(const DefaultOutput& output) {
        const Strings names = split(output.settings, " ");
        const auto is_settled = [&](const std::string& name) {
            const Mention* const given = find_given(name);
            const bool is_hidden = std::ranges::any_of(hidden_, [&](const HiddenSetting& one) {
                return one.source == Source::config_file && is_same_setting(one.name, name) &&
                       is_path_value(one.name, one.value);
            });
            return is_hidden || request_->shares(name) ||
                   (given != nullptr
                        ? given->kind != Mention::Kind::variable && is_path_value(name, given->text)
                        : is_given(name));
        };
        const Site& site = *request_->site;
        if (names.empty() || std::ranges::any_of(names, is_settled) || site.storage.is_private()) {
            return;
        }
        const bool has_read_config =
            std::ranges::any_of(
                given_, [](const Mention* one) { return one->kind == Mention::Kind::config; }) ||
            std::ranges::count(hidden_, Source::config_file, &HiddenSetting::source) > 0;
        if (output.path.empty() && !has_read_config) {
            refuse(fmt::format("{} saves where its config says, and ztune cannot read that config",
                               command_->trainer->name),
                   fmt::format("Name the folder with this line under patch.command.set, and each "
                               "run gets its own beside it:\n    {}: PATH",
                               names[0]),
                   plain_name(names[0]));
        }
        const std::string path = output.path.empty() ? "output" : resolved(output.path);
        if (is_seen_by_others(key_of(path), site)) {
            const Mention* const unset = find_given(names[0]);
            const bool is_argument = unset != nullptr && unset->kind == Mention::Kind::argument;
            options.emplace_back(is_argument ? unset->name : names[0], path);
        }
    }

    [[nodiscard]] bool keeps_output(const Trainer& trainer) const {
        return std::ranges::any_of(split(trainer.output.settings, " "),
                                   [&](const std::string& name) { return request_->shares(name); });
    }

    void check_resuming(const Trainer& trainer) const {
        for (const Mention* const one :
             keeps_output(trainer) ? std::vector<const Mention*>() : given_) {
            if (!trainer.resumes_in_place.empty() &&
                matches(std::string(trainer.resumes_in_place),
                        plain_name(one->name) + "=" +
                            (one->is_switch ? "true" : lower(one->text)))) {
                refuse(fmt::format("with {}, {} writes to the folder that it resumes from",
                                   one->name, trainer.name),
                       fmt::format("To start each trial anew, add this line under "
                                   "patch.command:\n    remove: [{}]",
                                   one->name),
                       plain_name(split(trainer.output.settings, " ").at(0)));
            }
        }
    }

    void allow_fresh_start(const Trainer& trainer, Changes& changes) {
        const Mention* const given = find_given(trainer.resumes);
        const bool resumes = given == nullptr || !is_off_value(given->text);
        if (!trainer.fresh_start.empty() && resumes && !keeps_output(trainer) &&
            !request_->shares(trainer.fresh_start)) {
            const Mention* const own = find_given(trainer.fresh_start);
            const std::string name = own != nullptr && own->kind == Mention::Kind::argument
                                         ? own->name
                                         : std::string(trainer.fresh_start);
            options.emplace_back(name, "true");
            note_change(changes, {plain_name(name),
                                  plain_name(name) + " is set, as the run's folder starts empty"});
        }
    }

    const Scan* scan_;
    const Command* command_;
    const Request* request_;
    std::vector<HiddenSetting> hidden_;
    std::vector<const Mention*> given_;
    bool has_output_ = false;
};

void add_option(const Command& command, const std::string& name, const std::string& value,
                shell::Editor& editor) {
    const shell::Invocation& invocation = *command.invocation;
    const Overrides style =
        command.trainer != nullptr ? command.trainer->overrides : Overrides::none;
    Strings ignored;
    // A trainer's own launch script is known to pass its arguments on.
    OptionEditor options(invocation, command.program(), readers_of(invocation, ""), editor,
                         ignored);
    if (style == Overrides::attached) {
        options.append({name + "=" + value});
    } else if (style == Overrides::key_words) {
        options.append({name, value});
    } else {
        options.set({name, {Value::of_text(value)}});
    }
}

} // namespace

void spell_out_defaults(const Scan& scan, const Request& request, Job& job, Changes& changes) {
    std::map<std::size_t, shell::Editor> editors;
    std::vector<std::pair<std::size_t, VariableSetting>> variables;
    for (const Command& command : scan.commands()) {
        if (!command.is_program() || !scan.is_isolated(command.slot)) {
            continue;
        }
        Completer completer(scan, command, job, request);
        completer.complete(changes);
        for (const auto& [name, value] : completer.options) {
            try {
                add_option(command, name, value, editors[command.slot]);
            } catch (const Error& error) {
                refuse(
                    fmt::format("{} would use {} in every trial, and ztune cannot give it {}: {}",
                                base_name(command.program()), value, name, error.what()),
                    fmt::format("Write {} into the command.", name), name);
            }
        }
        for (const auto& [name, value] : completer.variables) {
            variables.emplace_back(command.slot,
                                   VariableSetting{name, Value::of_text(value), true});
        }
    }
    for (const auto& [slot, editor] : editors) {
        editor.apply(job.slots[slot]);
    }
    for (const auto& [slot, variable] : variables) {
        if (!sets_variable(job.slots[slot], variable.name)) {
            set_variable(job.slots[slot], variable);
        }
    }
}

} // namespace ztune::isolation
