#include "study/inputs/shell_script.hpp"

#include "util/regex.hpp"
#include "util/unicode.hpp"

#include <array>

namespace ztune::inputs {
namespace {

/// A common way to compute a path, and an equivalent plain word in which `{}` is the second group.
struct PathIdiom {
    Regex pattern;
    std::string_view plain;
};

/// Replaces the command substitutions that only compute a path, which the tracer cannot evaluate.
std::string simplify_path_idioms(std::string text) {
    static std::array<PathIdiom, 6> idioms{{
        {Regex(R"(\$\{(?:0|BASH_SOURCE(?:\[0\])?)%/\*\})"), "${0}/.."},
        {Regex(R"(\$\{BASH_SOURCE(?:\[0\])?(?::-[^}]*)?\}|\$BASH_SOURCE\b)"), "${0}"},
        {Regex(R"(\$\(pwd(?: -P)?\)|`pwd`)"), "${PWD}"},
        {Regex(R"(\$\(\s*(?:realpath|readlink -[fem]) +(?:-- )?("?)([^\s"()]+)\1\s*\))"), "{}"},
        {Regex(R"((?:\$\(|`)\s*dirname +(?:-- )?("?)([^\s"()`]+)\1\s*[)`])"), "{}/.."},
        {Regex(R"(\$\(\s*cd +(?:-[-P] )*("?)([^\s"();&]+)\1[\s;&>/\w]*?\bpwd(?: -P)?\s*\))"), "{}"},
    }};
    for (bool changed = true; std::exchange(changed, false);) {
        for (auto& [regex, plain] : idioms) {
            for (std::size_t at = 0; regex.search(text, at); changed = true) {
                const Span match = regex.group(0).value_or(Span{});
                const Span path =
                    regex.group_count() > 1 ? regex.group(2).value_or(Span{}) : Span{};
                at = match.begin;
                text.replace(at, match.end - at, replace_all(plain, "{}", path.slice(text)));
            }
        }
    }
    return text;
}

/// Finds the values of a script's variables and the targets of its redirections. It builds a second
/// script that passes them as arguments to made-up commands, and traces that script.
class ProbeScript {
public:
    explicit ProbeScript(ShellScript& script) : script_(&script) {
        for (const shell::Assignment& assignment : script.trace.assignments) {
            text_ +=
                fmt::format("{}\n", assignment.word ? std::string(assignment.word->range.text())
                                                    : "unset " + assignment.name);
            if (is_identifier(assignment.name)) {
                text_ += fmt::format("ztune_value {0} \"${0}\"\n", assignment.name);
            }
        }
        std::set<const shell::SourceText*> sources;
        for (const shell::Invocation& command : script.trace.invocations) {
            const shell::SourceText* const source = command.last_word.range.source;
            if (source != nullptr && !source->chars.empty() && sources.insert(source).second) {
                shell::Arena arena;
                visit(shell::parse_script(*source, arena), *source);
            }
        }
    }

    void evaluate(ProcessSpec process) {
        if (text_.empty()) {
            return;
        }
        // A script that runs as `bash -c TEXT NAME ARGUMENTS...` keeps its arguments.
        if (process.command.size() > 2 && process.command[1] == "-c") {
            process.command[2] = text_;
        } else {
            process.command = {text_};
            process.args.clear();
            process.is_script = true;
        }
        for (const shell::Trace trace = shell::trace_process(process);
             const shell::Invocation& probe : trace.invocations) {
            const shell::Fields& fields = probe.fields;
            if (fields[0].text == "ztune_value" && fields.size() == 3) {
                script_->variables[fields[1].text] = fields[2].text;
            } else if (fields[0].text == "ztune_read") {
                script_->read.push_back(fields.back().text);
            } else if (fields[0].text == "ztune_write") {
                script_->written.push_back(fields.back().text);
            }
        }
    }

private:
    void visit(const shell::Node& node, const shell::SourceText& source) {
        for (const shell::Node& child : node.children) {
            visit(child, source);
        }
        for (const shell::Word& word : node.other_words) {
            const std::string_view before =
                trim(std::string_view(source.text).substr(0, word.range.begin));
            if (before.ends_with('>') || before.ends_with(">|") || before.ends_with('<')) {
                text_ += fmt::format("ztune_{} {}\n", before.ends_with('<') ? "read" : "write",
                                     word.source_text());
            }
        }
        if (node.kind == shell::Node::Kind::subshell) {
            script_->subshells.push_back(node.range);
        }
    }

    ShellScript* script_;
    std::string text_;
};

} // namespace

ShellScript analyze_script(ProcessSpec process, const Variables& variables) {
    ShellScript script;
    script.variables = variables;
    process.env.clear();
    for (const auto& [name, value] : variables) {
        process.env.push_back({name, value, false});
    }
    try {
        for (std::string& word : process.command) {
            word = simplify_path_idioms(valid_utf8(word));
        }
        script.trace = shell::trace_process(process);
        ProbeScript(script).evaluate(process);
    } catch (const Error&) {
        // The script could write any of the files that it names, so none counts as an input.
        script.trace.invocations.clear();
        script.was_parsed = false;
    }
    return script;
}

ProcessSpec script_process(std::string_view text, const std::string& path,
                           const Strings& arguments) {
    ProcessSpec process;
    process.command = {"bash", "-c", std::string(text), path};
    process.args = arguments;
    return process;
}

void add_job_variables(const ProcessSpec& process, const std::string& workdir,
                       Variables& variables) {
    variables["SLURM_SUBMIT_DIR"] = workdir;
    variables["PBS_O_WORKDIR"] = workdir;
    for (const ProcessSpec::EnvVar& variable : process.env) {
        if (variable.text && !variable.removed) {
            variables[variable.name] = *variable.text;
        }
    }
}

} // namespace ztune::inputs
