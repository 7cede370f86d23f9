#include "patch/environment.hpp"
#include "patch/isolation/implicit_settings.hpp"
#include "patch/isolation/steps.hpp"
#include "patch/options.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/regex.hpp"

namespace ztune::isolation {
namespace {

using OverrideStyle = Trainer::OverrideStyle;

/// Finds the implicit settings of one program that must be written into its command.
class DefaultsFinder {
public:
    DefaultsFinder(const JobScan& scan, const JobCommand& command, const JobParts& job,
                   const RunSettings& run)
        : scan_(&scan), command_(&command), run_(&run),
          implicit_(implicit_settings(scan, command, job, *run.host)) {
        for (const JobValue& value : scan.values()) {
            if (value.command == &command && value.kind != ValueKind::launcher_option &&
                !value.is_unexported()) {
                given_.push_back(&value);
                has_output_ =
                    has_output_ || (value.role == SettingRole::output && !value.is_switch &&
                                    is_path_value(value.name, value.text));
            }
        }
    }

    void find_missing(Changes& changes) {
        const bool has_implicit_output =
            std::ranges::any_of(implicit_, [](const ImplicitSetting& one) {
                return one.role == SettingRole::output && one.defined_in != DefinedIn::code &&
                       is_path_value(one.name, one.value);
            });
        // Settings from config files come first, because they override defaults in the code.
        for (const ImplicitSetting& setting : implicit_) {
            if (!is_given(setting.name) && !run_->is_shared(setting.name) &&
                !has(run_->shared->names, setting.value) &&
                needs_isolation(setting, has_implicit_output)) {
                make_explicit(setting);
            }
        }
        if (const Trainer* const trainer = command_->trainer) {
            check_resuming(*trainer);
            add_default(trainer->output);
            add_default(trainer->second_output);
            allow_fresh_start(*trainer, changes);
        }
    }

    /// The options and variables to add, as pairs of a name and a value.
    std::vector<std::pair<std::string, std::string>> options;
    std::vector<std::pair<std::string, std::string>> variables;

private:
    [[nodiscard]] const JobValue* find_given(std::string_view name) const {
        const auto found = std::ranges::find_if(given_, [&](const JobValue* one) {
            // Argparse accepts any prefix of a long option, and the code may declare a short alias.
            return is_same_setting(one->name, name) ||
                   (one->name.starts_with("--") && one->name.size() > 4 &&
                    one->role != SettingRole::none && name.starts_with(one->name) &&
                    classify_setting(name, false) == one->role && !is_folder_name(one->name)) ||
                   (one->name.size() == 2 && one->name.starts_with('-') &&
                    matches(fmt::format(R"(["']\Q{}\E["']\s*,\s*["']\Q{}\E["'])", one->name,
                                        is_identifier(normalize_name(name)) ? name : "-"),
                            command_->source));
        });
        return found != given_.end() ? *found : nullptr;
    }

    [[nodiscard]] bool is_given(std::string_view name) const {
        const auto is_same = [&](const auto& added) { return is_same_setting(added.first, name); };
        return find_given(name) != nullptr || std::ranges::any_of(options, is_same) ||
               std::ranges::any_of(variables, is_same);
    }

    [[nodiscard]] std::string resolve(const std::string& path) const {
        return command_->paths.resolve(literal_chars(path), *run_->host);
    }

    /// Whether an earlier program writes a folder that holds this path.
    [[nodiscard]] bool is_written_earlier(const std::string& path) const {
        return std::ranges::any_of(scan_->values(), [&](const JobValue& one) {
            return runs_before(one.command, command_) && !run_->is_shared(one) &&
                   is_written(one.role, one.name, one.text, one.command, false) &&
                   one.text != "." && is_under(resolve(path), scan_->resolve(one));
        });
    }

    [[nodiscard]] bool must_be_unset(const ImplicitSetting& setting) const {
        return setting.role == SettingRole::existing_run ||
               (command_->trainer != nullptr &&
                is_listed_setting(setting.name, command_->trainer->publish_settings));
    }

    [[nodiscard]] bool needs_isolation(const ImplicitSetting& setting,
                                       bool has_implicit_output) const {
        const auto& [defined_in, name, value, role, file] = setting;
        if (role == SettingRole::side_effect || role == SettingRole::run_id ||
            must_be_unset(setting)) {
            return !value.empty() && !is_off_value(value) && !value.starts_with("${");
        }
        if (!is_path_value(name, value) || !is_on_shared_storage(resolve(value), *run_->host)) {
            return false;
        }
        if (defined_in == DefinedIn::code) {
            return is_hardcoded_output(setting, has_implicit_output);
        }
        // A path such as `${paths.output_dir}/ckpt` moves along with the key that it refers to.
        const std::string reference = first_capture(R"(^\$\{([\w.:]+))", value);
        if (reference.starts_with("hydra:") ||
            is_written(classify_setting(reference, false), "", "path", nullptr, true)) {
            return false;
        }
        return is_written(role, name, value, command_, has_output_ || has_implicit_output) ||
               is_written_earlier(value);
    }

    /// A hardcoded output matters if it already exists, or if the program may resume from it.
    [[nodiscard]] bool is_hardcoded_output(const ImplicitSetting& setting,
                                           bool has_implicit_output) const {
        std::error_code ignored;
        const bool is_known_trainer =
            command_->trainer != nullptr &&
            is_listed_setting(setting.name, command_->trainer->output.settings);
        const bool is_joined = setting.name != setting.value && !contains(setting.value, "/") &&
                               (has_output_ || has_implicit_output);
        return setting.role != SettingRole::log && !is_known_trainer && !is_joined &&
               is_written(setting.role, setting.name, setting.value, command_, true) &&
               ((run_->host->has_local_files && fs::exists(resolve(setting.value), ignored)) ||
                (!has_output_ && !has_implicit_output &&
                 matches("(?i)resume|ckpt_path|torch\\.load", command_->source)));
    }

    void make_explicit(const ImplicitSetting& setting) {
        const auto& [defined_in, name, value, role, file] = setting;
        const std::string shown = readable_path(file, *run_->host, true);
        const std::string problem =
            must_be_unset(setting) || role > SettingRole::model
                ? fmt::format("{} sets {}, which every trial would get", shown, name)
                : fmt::format("{} has the path {}{}, which every trial would share with the base "
                              "job",
                              shown, value, name == value ? "" : " as " + name);
        if (defined_in == DefinedIn::option_default) {
            options.emplace_back(name, value);
        } else if (defined_in == DefinedIn::variable_default) {
            variables.emplace_back(name, value);
        } else if (defined_in == DefinedIn::code) {
            fail_shared(
                problem,
                role > SettingRole::model
                    ? "Change the program to do that only if an option asks for it."
                    : "Let the program take that path from an option, such as --output_dir.",
                name);
        } else if (const std::string option = override_for(name);
                   !option.empty() && !(option.starts_with('-') && must_be_unset(setting))) {
            options.emplace_back(option, value);
        } else {
            fail_shared(
                problem,
                fmt::format("To give each run its own copy of the file, add this line under "
                            "patch, and write ${{{{ files.config }}}} where the job names the "
                            "file:\n    files: {{config: {}}}",
                            Json(shown).dump()),
                name);
        }
    }

    /// Returns the argument that overrides a key of the program's config file, or an empty string.
    [[nodiscard]] std::string override_for(const std::string& key) const {
        const Trainer* const trainer = command_->trainer;
        if (trainer == nullptr) {
            return "";
        }
        for (const std::string& setting : split(trainer->output.settings, " ")) {
            if (normalize_name(setting) == normalize_name(key)) {
                return setting;
            }
        }
        switch (trainer->override_style) {
        case OverrideStyle::none:
            return "";
        case OverrideStyle::hydra:
            return "++" + key;
        case OverrideStyle::options:
        case OverrideStyle::attached:
            return "--" + key;
        default:
            return key;
        }
    }

    /// Fills in each `${key}` that the command gives a value.
    [[nodiscard]] std::string interpolate(std::string_view path) const {
        std::string text(path);
        for (const JobValue* const one : given_) {
            if (!has(one->text, shell::unknown_text) && one->path().size() == one->text.size()) {
                text = replace_all(text, "${" + normalize_name(one->name) + "}", one->text);
            }
        }
        return text;
    }

    void add_default(const DefaultOutput& output) {
        const Strings names = split(output.settings, " ");
        const auto is_settled = [&](const std::string& name) {
            const JobValue* const given = find_given(name);
            const bool is_in_config =
                std::ranges::any_of(implicit_, [&](const ImplicitSetting& one) {
                    return one.defined_in == DefinedIn::config_file &&
                           is_same_setting(one.name, name) && is_path_value(one.name, one.value);
                });
            return is_in_config || run_->is_shared(name) ||
                   (given != nullptr
                        ? given->kind != ValueKind::variable && is_path_value(name, given->text)
                        : is_given(name));
        };
        const JobHost& host = *run_->host;
        if (names.empty() || std::ranges::any_of(names, is_settled) || host.storage.is_private()) {
            return;
        }
        const bool has_read_config =
            std::ranges::any_of(
                given_, [](const JobValue* one) { return one->kind == ValueKind::config; }) ||
            std::ranges::count(implicit_, DefinedIn::config_file, &ImplicitSetting::defined_in) > 0;
        if (output.path.empty() && !has_read_config) {
            fail_shared(
                fmt::format("{} saves where its config says, and ztune cannot read that config",
                            command_->trainer->name),
                fmt::format("Name the folder with this line under patch.command.set, and each run "
                            "will get a separate folder beside it:\n    {}: PATH",
                            names[0]),
                normalize_name(names[0]));
        }
        const std::string path = output.path.empty() ? "output" : interpolate(output.path);
        if (is_on_shared_storage(resolve(path), host)) {
            const JobValue* const unset = find_given(names[0]);
            const bool is_argument = unset != nullptr && unset->kind == ValueKind::argument;
            options.emplace_back(is_argument ? unset->name : names[0], path);
        }
    }

    [[nodiscard]] bool shares_output(const Trainer& trainer) const {
        return std::ranges::any_of(split(trainer.output.settings, " "),
                                   [&](const std::string& name) { return run_->is_shared(name); });
    }

    void check_resuming(const Trainer& trainer) const {
        for (const JobValue* const one :
             shares_output(trainer) ? std::vector<const JobValue*>() : given_) {
            if (!trainer.resumes_in_place.empty() &&
                matches(std::string(trainer.resumes_in_place),
                        normalize_name(one->name) + "=" +
                            (one->is_switch ? "true" : lower(one->text)))) {
                fail_shared(fmt::format("with {}, {} writes to the folder that it resumes from",
                                        one->name, trainer.name),
                            fmt::format("To start each trial from scratch, add this line under "
                                        "patch.command:\n    remove: [{}]",
                                        one->name),
                            normalize_name(split(trainer.output.settings, " ").at(0)));
            }
        }
    }

    void allow_fresh_start(const Trainer& trainer, Changes& changes) {
        const JobValue* const given = find_given(trainer.resume_setting);
        const bool resumes = given == nullptr || !is_off_value(given->text);
        if (!trainer.fresh_start_option.empty() && resumes && !shares_output(trainer) &&
            !run_->is_shared(trainer.fresh_start_option)) {
            const JobValue* const existing = find_given(trainer.fresh_start_option);
            const std::string name = existing != nullptr && existing->kind == ValueKind::argument
                                         ? existing->name
                                         : std::string(trainer.fresh_start_option);
            options.emplace_back(name, "true");
            add_change(changes,
                       {normalize_name(name),
                        normalize_name(name) + " is set, as the run's folder starts empty"});
        }
    }

    const JobScan* scan_;
    const JobCommand* command_;
    const RunSettings* run_;
    std::vector<ImplicitSetting> implicit_;
    std::vector<const JobValue*> given_;
    bool has_output_ = false;
};

void add_option(const JobCommand& command, const std::string& name, const std::string& value,
                shell::Editor& editor) {
    const shell::Invocation& invocation = *command.invocation;
    const OverrideStyle style =
        command.trainer != nullptr ? command.trainer->override_style : OverrideStyle::none;
    Strings ignored;
    // The program is named as the target, since a trainer's launch script passes its arguments on.
    OptionEditor options(invocation, command.program(), detect_parsers(invocation, ""), editor,
                         ignored);
    if (style == OverrideStyle::attached) {
        options.append({name + "=" + value});
    } else if (style == OverrideStyle::trailing_pairs) {
        options.append({name, value});
    } else {
        options.set({name, {Value::from_text(value)}});
    }
}

} // namespace

void add_default_settings(const JobScan& scan, const RunSettings& run, JobParts& job,
                          Changes& changes) {
    std::map<std::size_t, shell::Editor> editors;
    std::vector<std::pair<std::size_t, EnvSetting>> variables;
    for (const JobCommand& command : scan.commands()) {
        if (!command.is_program() || !scan.is_isolated(command.process)) {
            continue;
        }
        DefaultsFinder finder(scan, command, job, run);
        finder.find_missing(changes);
        for (const auto& [name, value] : finder.options) {
            try {
                add_option(command, name, value, editors[command.process]);
            } catch (const Error& error) {
                fail_shared(
                    fmt::format("{} would use {} in every trial, and ztune cannot give it {}: {}",
                                base_name(command.program()), value, name, error.what()),
                    fmt::format("Write {} into the command.", name), name);
            }
        }
        for (const auto& [name, value] : finder.variables) {
            variables.emplace_back(command.process,
                                   EnvSetting{name, Value::from_text(value), true});
        }
    }
    for (const auto& [process, editor] : editors) {
        editor.apply(job.processes[process]);
    }
    for (const auto& [process, variable] : variables) {
        if (!sets_variable(job.processes[process], variable.name)) {
            set_variable(job.processes[process], variable);
        }
    }
}

} // namespace ztune::isolation
