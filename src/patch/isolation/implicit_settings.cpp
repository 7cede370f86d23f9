#include "patch/isolation/implicit_settings.hpp"

#include "patch/isolation/config_settings.hpp"
#include "patch/isolation/outputs.hpp"
#include "util/files.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

#include <fmt/core.h>

#include <array>
#include <set>

namespace ztune::isolation {
namespace {

using ImplicitSettings = std::vector<ImplicitSetting>;

/// A way in which Python code gives a setting a string. Group 1 is the name and group 2 the value.
struct PythonPattern {
    DefinedIn defined_in;
    std::string_view pattern;
    /// If set, the pattern applies only to code that also matches this regex.
    std::string_view library = {}; // NOLINT(readability-redundant-member-init)
    /// Whether the pattern applies only to function parameters and class fields.
    bool is_declaration = false;
};

constexpr std::string_view text_literal = R"((?:(?:pathlib\.)?Path\()?["']([^"'{}\n\\]+)["'])";

constexpr std::array python_patterns{
    PythonPattern{
        DefinedIn::option_default,
        R"((?:add_argument|click\.option)\(\s*(?:["']-\w+["']\s*,\s*)?["'](--[\w.-]+)["'])"
        R"((?:[^()]|\([^()]*\))*?\bdefault\s*=\s*TEXT\)?\s*[,)])"},
    PythonPattern{DefinedIn::option_default, R"(DEFINE_string\(\s*["'](\w+)["']\s*,\s*TEXT)"},
    PythonPattern{
        DefinedIn::option_default,
        R"((?<![\w.])(\w+)(?:\s*:\s*(?:str|Path|Optional\[\w+\]))?\s*=\s*(?:field\(\s*default\s*=\s*)?TEXT)",
        R"(\b(fire\.Fire|tyro\.cli|HfArgumentParser|simple_parsing|draccus)\b)", true},
    PythonPattern{DefinedIn::variable_default,
                  R"(os\.(?:getenv|environ\.get)\(\s*["'](\w+)["']\s*,\s*TEXT)"},
    PythonPattern{
        DefinedIn::code,
        R"((?<![\w.])(?!default\b)(\w+(?i:dir|dirpath|folder|path))\s*=\s*TEXT\)?\s*(?:[,)#]|$))"},
    PythonPattern{DefinedIn::code, R"((?<![\w.])(dirpath)\s*=\s*TEXT)"},
    PythonPattern{DefinedIn::code,
                  R"(^(OUT|OUTPUT|CHECKPOINTS)\s*=\s*(?=(?:pathlib\.)?Path\()TEXT)"},
    PythonPattern{DefinedIn::code, R"(\b(wandb\.init\((?:[^()]*,\s*)?id)\s*=\s*TEXT)"},
    PythonPattern{DefinedIn::code,
                  R"((?:torch\.save\((?:[^(),]|\([^()]*\)|\{[^{}]*\})+,|)"
                  R"(\.save_(?:pretrained|checkpoint|model|weights)\()\s*()TEXT\)?\s*[,)])"},
    PythonPattern{DefinedIn::code, R"((?<![\w.])(push_to_hub)\s*=\s*(True)\b)"},
    // A call to `push_to_hub` counts unless the code has a setting or a test that may guard it.
    PythonPattern{
        DefinedIn::code,
        R"(\A(?![\s\S]*(?:push.to.hub\b(?!\()|\bif\b.*(?:push|hub|upload)))[\s\S]*?\.(push_to_hub)(\())"},
};

std::string without_comments(const std::string& code) {
    Strings lines = split(valid_utf8(code), "\n");
    std::erase_if(lines, [](const std::string& line) { return trim(line).starts_with('#'); });
    return join(lines, "\n");
}

/// Whether an option belongs to the subcommand that is run. Any other subcommand would reject it.
bool accepts_option(const JobCommand& command, std::string_view code, std::size_t declared_at) {
    if (!contains(code, "add_subparsers(")) {
        return true;
    }
    const std::size_t parser = code.rfind("add_parser(", declared_at);
    return parser != std::string_view::npos &&
           has(split(command.line(), " "),
               first_capture(R"(^add_parser\(\s*["']([\w-]+))", code.substr(parser, 80)));
}

bool is_declaration_at(std::string_view code, Span match) {
    const std::string_view before = code.substr(0, match.begin);
    const std::size_t function = before.rfind("def ");
    const bool is_parameter = function != std::string_view::npos &&
                              !matches(R"(\)\s*(->[^:]*)?:)", before.substr(function));
    return is_parameter || matches(R"(\A\w+\s*:)", match.slice(code));
}

std::string setting_name(const PythonPattern& python_pattern, std::string_view written) {
    if (written.starts_with("wandb.init")) {
        return "wandb.id";
    }
    const bool lacks_dashes =
        python_pattern.defined_in == DefinedIn::option_default && !written.starts_with('-');
    return (lacks_dashes ? "--" : "") + std::string(written);
}

void read_python(const JobCommand& command, const std::string& text, const std::string& path,
                 ImplicitSettings& settings) {
    static std::vector<Regex> regexes = [] {
        std::vector<Regex> all;
        all.reserve(python_patterns.size());
        for (const PythonPattern& python_pattern : python_patterns) {
            all.emplace_back(replace_all(python_pattern.pattern, "TEXT", text_literal));
        }
        return all;
    }();
    const std::string code = without_comments(text);
    for (std::size_t i = 0; i < python_patterns.size(); ++i) {
        const PythonPattern& python_pattern = python_patterns.at(i);
        Regex& regex = regexes[i];
        const bool applies =
            python_pattern.library.empty() || matches(std::string(python_pattern.library), code);
        for (Span match; applies && regex.search(code, match.end);) {
            match = regex.group(0).value_or(Span{0, code.size()});
            const std::string value(regex.group(2).value_or(Span{}).slice(code));
            const std::string name =
                setting_name(python_pattern, regex.group(1).value_or(Span{}).slice(code));
            const bool is_option = python_pattern.defined_in == DefinedIn::option_default;
            if ((is_option && !accepts_option(command, code, match.begin)) ||
                (python_pattern.is_declaration && !is_declaration_at(code, match))) {
                continue;
            }

            const SettingRole role = name.empty()
                                         ? SettingRole::output
                                         : classify_for_trainer(command.trainer, name,
                                                                python_pattern.defined_in ==
                                                                    DefinedIn::variable_default);
            settings.push_back(
                {python_pattern.defined_in, name.empty() ? value : name, value, role, path});
        }
    }
}

/// Reads the modules beside the program in which programs usually declare their options.
void read_option_modules(const JobCommand& command, const JobHost& host,
                         ImplicitSettings& settings) {
    for (const std::string& module : split("opts options args arguments cli", " ")) {
        const std::string path =
            (fs::path(command.source_path).parent_path() / (module + ".py")).string();
        const bool is_imported =
            matches(fmt::format(R"(^(import|from) {}\b)", module), command.source);
        if (const auto text = is_imported ? host.read_file(path) : std::nullopt) {
            read_python(command, *text, path, settings);
        }
    }
}

class ConfigReader {
public:
    ConfigReader(const JobCommand& command, const JobHost& host, ImplicitSettings& settings)
        : command_(&command), host_(&host), settings_(&settings) {}

    /// Adds the file's settings with `prefix` before their keys, and returns them without it.
    std::vector<ConfigSetting> read(const std::string& path, std::string prefix) {
        const auto text = is_static_path(path) ? host_->read_file(path) : std::nullopt;
        if (!text || text->size() > max_bytes || !seen_.insert(path).second) {
            return {};
        }
        prefix = matches("^# *@package _global_", *text) ? "" : prefix;
        std::vector<ConfigSetting> found = parse_config_settings(path, *text);
        for (const auto& [key, value, offset] : found) {
            settings_->push_back({DefinedIn::config_file, prefix + key, value,
                                  classify_for_trainer(command_->trainer, prefix + key, false),
                                  path});
        }
        for (const ConfigSetting& one : found) {
            if (matches(
                    R"((?i)^_*(base|bases|include|includes|inherit|extends|imports?)(_config|_from)?_*$)",
                    one.key) &&
                looks_like_config_file(one.value)) {
                read((fs::path(path).parent_path() / one.value).lexically_normal().string(),
                     prefix);
            }
        }
        return found;
    }

    /// Reads the files that Hydra composes for an application.
    void read_hydra(const JobScan& scan) {
        for (const JobValue& one : scan.values()) {
            if (one.command == command_ && one.kind == ValueKind::argument) {
                cli_values_[one.name.substr(
                    std::min(one.name.find_first_not_of('+'), one.name.size()))] = one.text;
            }
        }
        const auto setting = [&](const char* option, const char* short_option,
                                 std::string_view name) {
            const std::string in_code =
                first_capture(fmt::format(R"({}\s*=\s*["']([^"']+))", name), command_->source);
            return cli_value(option, cli_value(short_option, in_code));
        };
        folder_ = fs::path(command_->source_path).parent_path() /
                  setting("--config-path", "-cp", "config_path");
        // Groups that are chosen on the command line override the defaults, so they come first.
        for (const auto& [group, option] : cli_values_) {
            if (matches(R"(^\w[\w/]*$)", group) && matches(R"(^[A-Za-z][\w/.-]*$)", option)) {
                compose(group, option);
            }
        }
        compose("", setting("--config-name", "-cn", "config_name"));
        std::erase_if(*settings_,
                      [](const auto& one) { return matches(R"((^|\.)defaults(\.|$))", one.name); });
    }

private:
    [[nodiscard]] std::string cli_value(const std::string& name,
                                        const std::string& otherwise) const {
        const auto found = cli_values_.find(name);
        return found != cli_values_.end() ? found->second : otherwise;
    }

    void compose(const std::string& group, const std::string& name) {
        const fs::path file = folder_ / group / (name.ends_with(".yaml") ? name : name + ".yaml");
        const std::string prefix = group.empty() ? "" : replace_all(group, "/", ".") + ".";
        for (const ConfigSetting& one : read(file.lexically_normal().string(), prefix)) {
            const std::string inner =
                first_capture(R"(^defaults\.(?:override |optional )?([\w/]+)$)", one.key);
            if (one.key == "defaults" && one.value != "_self_") {
                compose(group, one.value);
            } else if (!inner.empty()) {
                const std::string path =
                    inner.starts_with('/') ? inner.substr(1) : (fs::path(group) / inner).string();
                compose(path, cli_value(path, one.value));
            }
        }
    }

    /// A larger file is assumed to be data.
    static constexpr std::size_t max_bytes = std::size_t{256} << 10U;

    const JobCommand* command_;
    const JobHost* host_;
    ImplicitSettings* settings_;
    std::set<std::string> seen_;
    /// For Hydra, the values on the command line, and the folder of the config files.
    std::map<std::string, std::string> cli_values_;
    fs::path folder_;
};

bool names_config_file(const JobValue& value) {
    if (value.kind == ValueKind::variable) {
        return value.exported && matches("(?i)config|conf\\b|cfg", value.name) &&
               looks_like_config_file(value.text);
    }
    const bool is_config_option =
        matches("(?i)conf|cfg|param|args|recipe|settings|^-c$", value.name);

    return value.kind == ValueKind::argument && looks_like_config_file(value.text) &&
           !value.text.ends_with(".sh") &&
           (is_config_option || (value.role == SettingRole::none &&
                                 (!value.text.ends_with(".json") ||
                                  (value.name.empty() && !looks_like_input(value.text)))));
}

/// Returns the file itself or, if an earlier command such as `sed` generates it, its source files.
std::vector<const JobValue*> config_origins(const JobScan& scan, const JobValue& file) {
    const auto written = std::ranges::find_if(scan.values(), [&](const JobValue& one) {
        return contains(one.redirection, ">") && runs_before(one.command, file.command) &&
               scan.resolve(one) == scan.resolve(file);
    });
    if (written == scan.values().end()) {
        return {&file};
    }
    std::vector<const JobValue*> origins;
    for (const JobValue& one : scan.values()) {
        if (one.command == written->command && one.command->is_utility() && &one != &*written &&
            one.kind != ValueKind::variable && looks_like_config_file(one.text)) {
            origins.push_back(&one);
        }
    }
    return origins;
}

} // namespace

std::vector<ImplicitSetting> implicit_settings(const JobScan& scan, const JobCommand& command,
                                               const JobParts& job, const JobHost& host) {
    ImplicitSettings settings;
    if (!host.read_file) {
        return settings;
    }
    ConfigReader configs(command, host, settings);
    if (command.trainer != nullptr &&
        command.trainer->override_style == Trainer::OverrideStyle::hydra &&
        !command.source.empty()) {
        configs.read_hydra(scan);
    }
    for (const JobValue& value : scan.values()) {
        if (value.command != &command || job.files.contains(std::string(base_name(value.text)))) {
            continue;
        }
        if (value.kind == ValueKind::argument && value.text.starts_with('@')) {
            configs.read(scan.resolve(value, {1, value.text.size()}), "");
        } else if (names_config_file(value)) {
            for (const JobValue* const file : config_origins(scan, value)) {
                if (!job.files.contains(std::string(base_name(file->text)))) {
                    configs.read(scan.resolve(*file), "");
                }
            }
        }
    }
    if (command.source_path.ends_with(".py")) {
        read_python(command, command.source, command.source_path, settings);
        read_option_modules(command, host, settings);
    }
    return settings;
}

bool has_path_in_text(std::string_view text, const std::string& path, bool is_file) {
    for (std::size_t at = 0; (at = text.find(path, at)) != std::string_view::npos; ++at) {
        std::string_view before = text.substr(0, at);
        before.remove_suffix(before.ends_with("./") && !before.ends_with("../") ? 2 : 0);
        const std::size_t line = before.rfind('\n') + 1;
        const char after = at + path.size() < text.size() ? text[at + path.size()] : '\n';
        // A bare word such as "out" is a path only if a slash follows, or a path is built from it.
        const bool is_entire_path =
            is_file || contains(path, "/")
                ? is_any(after, "\"' \n);")
                : is_any(after, "\"'") &&
                      matches(R"((Path|join|listdir|pretrained)\(\s*["']$)", before.substr(line));
        if ((before.empty() || is_any(before.back(), "\"' =<\n")) &&
            !contains(before.substr(line), "#") && (after == '/' || is_entire_path)) {
            return true;
        }
    }
    return false;
}

} // namespace ztune::isolation
