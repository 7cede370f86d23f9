// Finds a Python program's local modules, and the config files that its code names.
#include "study/inputs/finder.hpp"
#include "util/numbers.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

#include <deque>

namespace ztune::inputs {
namespace {

/// Returns the groups of each match. A group that did not match is empty.
std::vector<Strings> all_matches(Regex& regex, std::string_view text) {
    std::vector<Strings> matches;
    for (std::size_t at = 0; regex.search(text, at); at = regex.group(0).value_or(Span{}).end) {
        Strings& groups = matches.emplace_back();
        for (std::size_t i = 1; i <= regex.group_count(); ++i) {
            groups.emplace_back(regex.group(i).value_or(Span{}).slice(text));
        }
    }
    return matches;
}

/// Returns the dotted names that the code may import. A relative name starts with dots.
Strings imported_names(std::string_view code) {
    static Regex statement(
        R"((?:^|[;:])[ \t]*+(?:from[ \t]++([.\w]++)[ \t]++)?import[ \t]++(\([^)]*+\)|(?:\\\n|[^\n#;])++))");
    Strings names;
    for (const Strings& match : all_matches(statement, code)) {
        const std::string& package = match[0];
        if (!package.empty()) {
            names.push_back(package);
        }
        const std::string prefix = package + (package.empty() || package.ends_with('.') ? "" : ".");
        for (const std::string& line : split(match[1], "\n")) {
            for (const std::string& item : split(line.substr(0, line.find('#')), ",()\\")) {
                if (const Strings words = split(item, " \t\r"); !words.empty() && words[0] != "*") {
                    names.push_back(prefix + words[0]);
                }
            }
        }
    }
    return names;
}

/// Whether the code writes to a path that it holds in a variable, as in `open(args.config, "w")`.
/// A path that is built in place, as in `open(out / "log", "w")`, does not count.
bool writes_a_given_path(std::string_view code) {
    return matches(R"(\bopen\((?:[\w.\[\]]+|os\.environ\[\S+\]), *(?:mode=)?["'](?:[wa]|r\+))"
                   R"(|(?:\w|Path\([\w.\[\]]+\))\.open\(["'](?:[wa]|r\+))"
                   R"(|(?:\w|Path\([\w.\[\]]+\))\.write_text\(|OmegaConf\.save\(\w+, *[\w.]+\))",
                   code);
}

class PythonScanner {
public:
    PythonScanner(InputFinder& finder, const ShellContext& context, const PythonCall& call)
        : finder_(&finder), context_(&context), call_(&call) {}

    void scan() {
        std::optional<FoundFile> program;
        if (call_->kind == PythonCall::Kind::file) {
            program = finder_->locate(*context_, call_->program);
            if (!program) {
                return;
            }
            set_roots(program->folder());
            enqueue(program);
        } else if (call_->kind == PythonCall::Kind::module) {
            set_roots(".");
            program = import(call_->program + ".__main__", "");
        } else {
            set_roots(".");
            scan_code(call_->program, ".");
        }
        if (writes_a_given_path(program ? program->text : call_->program)) {
            finder_->record_config_writer();
        }
        if (program) {
            scan_hydra(*finder_, *context_, *program, call_->arguments);
        }
        for (; !unread_.empty(); unread_.pop_front()) {
            scan_code(unread_.front().text, unread_.front().folder());
        }
    }

private:
    /// Sets the module search path. `.` and `src` cover a project installed with `pip install -e`.
    void set_roots(const std::string& first) {
        const auto path = context_->variables.find("PYTHONPATH");
        roots_ = path != context_->variables.end() ? split(path->second, ":") : Strings{};
        roots_.insert(roots_.begin(), first);
        roots_.insert(roots_.end(), {".", "src"});
    }

    void enqueue(const std::optional<FoundFile>& file) {
        if (file && seen_.insert(file->path).second) {
            finder_->add(*file, FileRole::program);
            unread_.push_back(*file);
        }
    }

    /// Records the packages and the module along a dotted name, and returns the last one found.
    std::optional<FoundFile> import(const std::string& name, const std::string& importer_folder) {
        const std::size_t dots = std::min(name.find_first_not_of('.'), name.size());
        std::string package = importer_folder;
        for (std::size_t level = 1; level < dots; ++level) {
            package += "/..";
        }
        for (std::string path : dots > 0 ? Strings{package} : roots_) {
            std::optional<FoundFile> last;
            for (const std::string& part : split(name, ".")) {
                path += "/" + part;
                const auto init = finder_->locate(*context_, path + "/__init__.py");
                const auto module = finder_->locate(*context_, path + ".py");
                if (init || module) {
                    last = init ? init : module;
                    enqueue(last);
                }
            }
            if (last) {
                return last;
            }
        }
        return std::nullopt;
    }

    /// Returns the path that an expression gives, if it is a literal, an argument, a variable of
    /// the environment or a constant that holds one of those. Returns empty otherwise.
    [[nodiscard]] std::string evaluate_path(std::string expression, const std::string& code) const {
        if (matches("^[A-Z][A-Z_0-9]*$", expression)) {
            expression =
                first_capture(R"((?:^|[\n;]) *)" + expression + R"( *= *([^\n#;]*[^\s#;]))", code);
        }
        if (const std::string inner = first_capture(R"(^(?:pathlib\.)?Path\((.*)\)$)", expression);
            !inner.empty()) {
            expression = inner;
        }
        const Strings& arguments = call_->arguments;
        const auto index = parse_integer(first_capture(R"(^sys\.argv\[(\d+)\]$)", expression));
        if (index && *index > 0 && *index <= std::ssize(arguments)) {
            return arguments[static_cast<std::size_t>(*index - 1)];
        }
        const std::string option = first_capture(R"(^(?:args|opts?|FLAGS)\.(\w+)$)", expression);
        for (std::size_t i = 0; !option.empty() && i < arguments.size(); ++i) {
            const std::size_t equals = arguments[i].find('=');
            if (replace_all(arguments[i].substr(0, equals), "-", "_") == "__" + option) {
                const bool is_next = equals == std::string::npos && i + 1 < arguments.size();
                return is_next ? arguments[i + 1] : arguments[i].substr(equals + 1);
            }
        }
        const auto variable = context_->variables.find(first_capture(
            R"(^os\.(?:environ\[|environ\.get\(|getenv\()["'](\w+)["'][^\])]*[\])]$)", expression));
        return variable != context_->variables.end()
                   ? variable->second
                   : first_capture(R"(^["']([^"']+)["']$)", expression);
    }

    void record_writes(const std::string& code) {
        static Regex writing(
            R"(\bopen\(((?:[^\n,()]|\([^\n()]*+\))++), *(?:mode=)?["'](?:[wa]|r\+))"
            R"(|\b(Path\([^\n()]++\)|[A-Z][A-Z_0-9]*+)\.(?:write_|open\(["'][wa]))");
        for (const Strings& match : all_matches(writing, code)) {
            const std::string expression = match[0] + match[1];
            const std::string path = evaluate_path(expression, code);
            // Many programs write a config file that they are given only if it is missing.
            if (!path.empty() && (contains(expression, path) || !is_named_as_config(path))) {
                finder_->record_write(context_->host_path(context_->absolute(path)));
            }
        }
    }

    void scan_code(std::string_view bytes, const std::string& folder) {
        const std::string code = valid_utf8(bytes);
        for (const std::string& name : imported_names(code)) {
            if (name.starts_with('.') || imported_.insert(name).second) {
                import(name, folder);
            }
        }
        record_writes(code);
        static Regex literal(R"(#.*+|["']([\w./-]+\.(?:ya?ml|toml|ini|cfg|gin|json|py))["'])");
        ShellContext search_context = *context_;
        search_context.folders.push_back(folder);
        // The configs of MMEngine are Python files, which include others through `_base_`.
        const bool includes_code = contains(code, "_base_ =");
        for (const Strings& match : all_matches(literal, code)) {
            const std::string& path = match[0];
            const bool is_likely = has_extension(path, "py")
                                       ? includes_code
                                       : !has_extension(path, "json") || is_named_as_config(path);
            if (is_likely && !call_->has_config) {
                scan_value(*finder_, search_context, "", path, FileRole::possible_output);
            }
        }
    }

    InputFinder* finder_;
    const ShellContext* context_;
    const PythonCall* call_;
    Strings roots_;
    std::set<std::string> seen_;
    std::set<std::string> imported_;
    std::deque<FoundFile> unread_;
};

} // namespace

void scan_python(InputFinder& finder, const ShellContext& context, const PythonCall& call) {
    PythonScanner(finder, context, call).scan();
}

} // namespace ztune::inputs
