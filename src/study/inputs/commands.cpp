// Finds the files that a job's commands run, read and write.
#include "study/inputs/shell_script.hpp"
#include "util/regex.hpp"

namespace ztune::inputs {
namespace {

using shell::Runs;

constexpr std::string_view reading_tools = "cat grep egrep sed awk cut head tail jq yq xargs cp";
/// These tools write all their operands.
constexpr std::string_view writing_tools = "tee sponge truncate rm mv patch";
/// These tools write their last operand, or into it if it is a folder.
constexpr std::string_view copying_tools = "cp mv ln install rsync scp";
/// These tools write their operands if they are given `-i`.
constexpr std::string_view editing_tools = "sed perl yq";
constexpr std::string_view build_tools =
    "make cmake ninja meson bazel cargo go rustc gcc g++ cc c++ clang clang++ nvcc hipcc icc icx "
    "mpicc mpicxx mpif90 gfortran";
constexpr std::string_view source_extensions = "c cc cpp cxx cu h hpp f f90 go rs";

bool is_in_subshell(const shell::Invocation& command, const shell::SourceRange& subshell) {
    const shell::SourceRange& word = command.last_word.range;
    return word.source == subshell.source && word.begin >= subshell.begin &&
           word.begin < subshell.end;
}

Strings operands_of(Strings arguments) {
    std::erase_if(arguments, [](const std::string& word) { return word.starts_with('-'); });
    return arguments;
}

void enter_container(ShellContext& context, const shell::ContainerCommand& container) {
    const ShellContext host = context;
    context.mounts_only = container.family == shell::ContainerCommand::Family::docker;
    context.folders = context.mounts_only ? Strings{"/"} : host.folders;
    for (const auto& [name, value] : container.options) {
        if (in_word_list(name, "-w --workdir --pwd --cwd")) {
            context.folders = {value};
        }
        for (const std::string& mount :
             in_word_list(name, "-v --volume -B --bind") ? split(value, ",") : Strings{}) {
            if (const Strings parts = split(mount, ":"); parts.size() > 1) {
                context.mounts.insert(context.mounts.begin(),
                                      {host.absolute(parts[0]), joined_path("/", parts[1])});
            }
        }
    }
}

void scan_utility(InputFinder& finder, const ShellContext& context, std::string_view tool,
                  const Strings& arguments) {
    const Strings operands = operands_of(arguments);
    const auto write = [&](const std::string& path) {
        finder.record_write(context.host_path(context.absolute(path)));
    };
    const bool in_place = in_word_list(tool, editing_tools) &&
                          std::ranges::any_of(arguments, [](const std::string& word) {
                              return matches("^(-[a-zA-Z]*i|--in-?place)", word);
                          });
    if (in_place || in_word_list(tool, writing_tools)) {
        std::ranges::for_each(operands, write);
    }
    for (std::size_t i = 0; in_word_list(tool, copying_tools) && i + 1 < operands.size(); ++i) {
        write(operands.back());
        write(joined_path(operands.back(), base_name(operands[i])));
    }
    for (std::size_t i = 0; i + 1 < arguments.size(); ++i) {
        if (in_word_list(tool, "curl wget sort") && is_output_option(arguments[i])) {
            write(arguments[i + 1]);
        }
    }
    for (const std::string& operand : in_word_list(tool, reading_tools) ? operands : Strings{}) {
        scan_value(finder, context, "", operand);
    }
}

void scan_build(InputFinder& finder, const ShellContext& context, std::string_view tool,
                const Strings& arguments) {
    for (const std::string& word : tool == "make" ? Strings{"Makefile"} : arguments) {
        const bool is_source = word == "Makefile" || has_extension(word, source_extensions);
        if (const auto file = is_source ? finder.locate(context, word) : std::nullopt) {
            finder.add(*file, FileRole::config);
        }
    }
}

/// Follows one script's commands, in order.
class ScriptScanner {
public:
    ScriptScanner(InputFinder& finder, int depth, int& scripts)
        : finder_(&finder), depth_(depth), scripts_(&scripts) {}

    /// Returns the context in which the script ends.
    ShellContext scan(const ProcessSpec& process, ShellContext context) {
        inherit_variables(join(process.command, " "), context);
        script_ = analyze_script(process, context.variables);
        // What a sourced file sets is known only once the script has been parsed.
        if (const Variables sourced = sourced_variables(context); sourced != context.variables) {
            script_ = analyze_script(process, sourced);
        }
        context.variables = script_.variables;
        shells_[""].context = context;
        for (const std::string& path : script_.written) {
            finder_->record_write(path.starts_with('/') ? context.host_path(context.absolute(path))
                                                        : joined_path("", path));
        }
        for (const shell::Invocation& command : script_.trace.invocations) {
            scan_command(command);
        }
        for (const std::string& path : script_.read) {
            scan_value(*finder_, shells_[""].context, "", path);
        }
        return shells_[""].context;
    }

private:
    /// The shell that runs the script, or a shell that the script starts with `bash -c`.
    struct Shell {
        ShellContext context;
        /// For each subshell that has changed its folder, the folders to restore when it ends.
        std::vector<std::pair<shell::SourceRange, Strings>> outer_folders;
    };

    void inherit_variables(const std::string& text, ShellContext& context) const {
        context.variables["PWD"] = context.folders.at(0);
        for (std::size_t at = text.find('$'); at != std::string::npos;
             at = text.find('$', at + 1)) {
            const std::string name = first_capture(R"(^\$\{?([A-Za-z_]\w*))", text.substr(at, 80));
            if (const auto value =
                    name.empty() ? std::nullopt : finder_->reader().inherited_variable(name)) {
                context.variables.try_emplace(name, *value);
            }
        }
    }

    Variables sourced_variables(const ShellContext& context) {
        Variables variables = context.variables;
        for (const shell::Invocation& command : script_.trace.invocations) {
            const auto file = command.sources_file()
                                  ? finder_->locate(context, command.fields.back().text)
                                  : std::nullopt;
            if (file) {
                const ProcessSpec sourced = script_process(file->text, file->job_path, {});
                variables = analyze_script(sourced, variables).variables;
            }
        }
        return variables;
    }

    /// Returns the shell that runs the command. A command's id starts with the id of the command
    /// that started its shell.
    Shell& shell_of(const shell::Invocation& command) {
        std::string id = command.id.substr(0, command.id.find('<'));
        const auto parent = [&] { return id.substr(0, contains(id, "/") ? id.rfind('/') : 0); };
        for (id = parent(); !shells_.contains(id);) {
            id = parent();
        }
        Shell& shell = shells_[id];
        while (!shell.outer_folders.empty() &&
               !is_in_subshell(command, shell.outer_folders.back().first)) {
            shell.context.folders = shell.outer_folders.back().second;
            shell.outer_folders.pop_back();
        }
        return shell;
    }

    void change_folder(Shell& shell, const shell::Invocation& command, const Strings& operands) {
        Strings& folders = shell.context.folders;
        const auto subshell = std::ranges::find_if(
            script_.subshells, [&](const auto& range) { return is_in_subshell(command, range); });
        if (subshell != script_.subshells.end()) {
            shell.outer_folders.emplace_back(*subshell, folders);
        }
        if (!operands.empty()) {
            folders.insert(folders.begin(), shell.context.absolute(operands[0]));
        } else if (folders.size() > 1) { // `popd` or `cd -`
            folders.erase(folders.begin());
        }
    }

    void scan_command(const shell::Invocation& command) {
        const shell::CommandLayout& layout = command.layout;
        const std::string_view tool = base_name(command.program().text);
        const Strings arguments =
            shell::texts_of(std::span(command.fields).subspan(layout.program + 1));
        Shell& shell = shell_of(command);
        if (in_word_list(tool, "cd pushd popd")) {
            if (!command.in_substitution) {
                change_folder(shell, command, operands_of(arguments));
            }
            return;
        }
        ShellContext context = shell.context;
        const bool has_config = scan_launchers(command, context);
        if (command.starts_shell) {
            shells_[command.id] = {context, {}};
        } else if (layout.runs == Runs::script_file) {
            const ShellContext after = scan_program(command, context, arguments, has_config);
            if (command.sources_file()) {
                shell.context.folders = after.folders;
            }
        } else if (in_word_list(tool, build_tools)) {
            scan_build(*finder_, context, tool, arguments);
            finder_->record_program(join(arguments, " "), true);
        } else if (layout.kind == shell::ProgramKind::utility) {
            scan_utility(*finder_, context, tool, arguments);
        } else if (layout.runs == Runs::program) {
            scan_utility(*finder_, context, tool, arguments);
            scan_program(command, context, arguments, has_config);
        }
    }

    /// Applies the prefixes to the context. Returns whether a variable names a config file.
    bool scan_launchers(const shell::Invocation& command, ShellContext& context) {
        auto container = command.layout.containers.begin();
        for (const shell::Prefix& prefix : command.layout.prefixes) {
            const Strings options = shell::texts_of(command.options_of(prefix));
            for (const std::string& word : options) {
                if (const auto name = shell::assigned_name(word)) {
                    context.variables[*name] = word.substr(name->size() + 1);
                }
            }
            if (prefix.container) {
                scan_value(*finder_, context, "config", container->option_value("--env-file"));
                enter_container(context, *container++);
            } else if (prefix.launcher) {
                scan_arguments(*finder_, context, options);
            }
        }
        bool found = false;
        if (command.layout.kind != shell::ProgramKind::utility &&
            command.layout.runs == Runs::program) {
            for (const auto& [name, value] : context.variables) {
                // A script in a variable counts only where a command runs it.
                found = (!has_extension(value, "py sh") &&
                         scan_value(*finder_, context, name, value)) ||
                        found;
            }
        }
        return found;
    }

    static bool is_python(const shell::Invocation& command) {
        return command.layout.kind != shell::ProgramKind::utility &&
               std::ranges::any_of(command.layout.prefixes, &shell::Prefix::python);
    }

    /// Returns the context in which the program ends, which matters for a sourced script.
    ShellContext scan_program(const shell::Invocation& command, const ShellContext& context,
                              const Strings& arguments, bool has_config) {
        const std::size_t at = command.layout.program;
        const std::string& program = command.program().text;
        const std::string before = at > 0 ? command.fields[at - 1].text : "";
        has_config = scan_arguments(*finder_, context, arguments) || has_config;
        PythonCall python{PythonCall::Kind::file, program, arguments, has_config};
        // The shell looks for a bare name on PATH, but an interpreter takes it for a path.
        const bool is_path = contains(program, "/") || at > 0;
        const auto file = is_path ? finder_->locate(context, program) : std::nullopt;
        const std::string_view first_line = file ? file->text.substr(0, file->text.find('\n')) : "";
        if (file &&
            (command.layout.runs == Runs::script_file || shell::has_shell_shebang(first_line))) {
            finder_->add(*file, FileRole::program);
            return depth_ < max_script_depth && ++*scripts_ < max_scripts
                       ? ScriptScanner(*finder_, depth_ + 1, *scripts_)
                             .scan(script_process(file->text, file->job_path, arguments), context)
                       : context;
        }
        if (matches("^(-[a-zA-Z]*m|--module)$", before)) {
            python.kind = PythonCall::Kind::module;
        } else if (is_python(command) && (program == "-" || matches("^-[a-zA-Z]*c$", before))) {
            python.kind = PythonCall::Kind::code;
            python.program = program == "-" ? shell::text_of(command.input) : program;
        }
        if (python.kind != PythonCall::Kind::file || is_python(command) ||
            has_extension(program, "py") || matches("^#!.*python", first_line)) {
            scan_python(*finder_, context, python);
        } else if (file && !finder_->has_built()) {
            finder_->add(*file, FileRole::program);
        }
        if (command.layout.runs == Runs::program) {
            const bool is_code = python.kind == PythonCall::Kind::code;
            finder_->record_program((is_code ? python.program : "") + join(arguments, " "), false);
        }
        return context;
    }

    InputFinder* finder_;
    int depth_;
    int* scripts_;
    ShellScript script_;
    /// The key is the id of the command that started the shell, or empty for the outermost shell.
    std::map<std::string, Shell> shells_;
};

} // namespace

void scan_process(InputFinder& finder, const ProcessSpec& process, ShellContext context) {
    add_job_variables(process, context.folders.back(), context.variables);
    int scripts = 0;
    ScriptScanner(finder, 0, scripts).scan(process, std::move(context));
}

} // namespace ztune::inputs
