#include "patch/isolation/program_files.hpp"

#include "patch/isolation/config_settings.hpp"
#include "util/files.hpp"
#include "util/matching.hpp"
#include "util/unicode.hpp"

#include <fmt/core.h>

#include <array>

namespace ztune::isolation {
namespace {

using Source = HiddenSetting::Source;
using Settings = std::vector<HiddenSetting>;

/// A way in which Python code gives a setting a text. Group 1 is the name and group 2 the text.
struct Idiom {
    Source source;
    std::string_view pattern;
};

constexpr std::string_view text_literal = R"((?:(?:pathlib\.)?Path\()?["']([^"'{}\n\\]+)["'])";

constexpr std::array idioms{
    Idiom{Source::option_default,
          R"((?:add_argument|click\.option)\(\s*(?:["']-\w+["']\s*,\s*)?["'](--[\w.-]+)["'])"
          R"((?:[^()]|\([^()]*\))*?\bdefault\s*=\s*TEXT\)?\s*[,)])"},
    Idiom{Source::variable_default, R"(os\.(?:getenv|environ\.get)\(\s*["'](\w+)["']\s*,\s*TEXT)"},
    Idiom{
        Source::code,
        R"((?<![\w.])(?!default\b)(\w+(?i:dir|dirpath|folder|path))\s*=\s*TEXT\)?\s*(?:[,)#]|$))"},
    Idiom{Source::code, R"((?<![\w.])(dirpath)\s*=\s*TEXT)"},
    Idiom{Source::code, R"((?:torch\.save\((?:[^(),]|\([^()]*\)|\{[^{}]*\})+,|)"
                        R"(\.save_(?:pretrained|checkpoint|model|weights)\()\s*()TEXT\)?\s*[,)])"},
    Idiom{Source::code, R"((?<![\w.])(push_to_hub)\s*=\s*(True)\b)"},
    Idiom{Source::code, R"(^(?: {4})?[\w.]+\.(push_to_hub)\(\s*TEXT)"},
};

std::string without_comments(const std::string& code) {
    Strings lines = split(valid_utf8(code), "\n");
    std::erase_if(lines, [](const std::string& line) { return trim(line).starts_with('#'); });
    return join(lines, "\n");
}

/// An option of one subcommand would be an error for another.
bool may_give_option(const Command& command, std::string_view code, std::size_t declared_at) {
    if (!contains(code, "add_subparsers(")) {
        return true;
    }
    const std::size_t parser = code.rfind("add_parser(", declared_at);
    return parser != std::string_view::npos &&
           has(split(command.line(), " "),
               captured(R"(^add_parser\(\s*["']([\w-]+))", code.substr(parser, 80)));
}

void read_python(const Command& command, Settings& settings) {
    static std::vector<Regex> regexes = [] {
        std::vector<Regex> all;
        all.reserve(idioms.size());
        for (const Idiom& idiom : idioms) {
            all.emplace_back(replace_all(idiom.pattern, "TEXT", text_literal));
        }
        return all;
    }();
    const std::string code = without_comments(command.source);
    for (std::size_t i = 0; i < idioms.size(); ++i) {
        Regex& regex = regexes[i];
        const Source source = idioms.at(i).source;
        for (Span match; regex.search(code, match.end);) {
            match = regex.group(0).value_or(Span{0, code.size()});
            const std::string name(regex.group(1).value_or(Span{}).of(code));
            const std::string value(regex.group(2).value_or(Span{}).of(code));
            if (source != Source::option_default || may_give_option(command, code, match.begin)) {
                const Role role = name.empty() ? Role::output
                                               : role_for(command.trainer, name,
                                                          source == Source::variable_default);
                settings.push_back(
                    {source, name.empty() ? value : name, value, role, command.source_path});
            }
        }
    }
}

class ConfigReader {
public:
    ConfigReader(const Command& command, const Site& site, Settings& settings)
        : command_(&command), site_(&site), settings_(&settings) {}

    /// Adds the file's settings with `prefix` before their keys. Returns those of the file as it
    /// is.
    std::vector<ConfigSetting> read(const std::string& path, std::string prefix) {
        const auto text = is_known(path) ? site_->read_file(path) : std::nullopt;
        if (!text || text->size() > largest) {
            return {};
        }
        prefix = matches("^# *@package _global_", *text) ? "" : prefix;
        std::vector<ConfigSetting> found = config_settings(path, *text);
        for (const auto& [key, value, offset] : found) {
            settings_->push_back({Source::config_file, prefix + key, value,
                                  role_for(command_->trainer, prefix + key, false), path});
        }
        return found;
    }

    /// Reads a Hydra application's primary config, and the groups that its `defaults` choose.
    void read_hydra(const Scan& scan) {
        const auto given = [&](std::string_view names, const std::string& otherwise) {
            const auto found = std::ranges::find_if(scan.mentions(), [&](const Mention& one) {
                return one.command == command_ && listed(one.name, names);
            });
            return found != scan.mentions().end() ? found->text : otherwise;
        };
        const auto in_code = [&](std::string_view name) {
            return captured(fmt::format(R"({}\s*=\s*["']([^"']+))", name), command_->source);
        };
        const fs::path folder = fs::path(command_->source_path).parent_path() /
                                given("--config-path -cp", in_code("config_path"));
        const auto file = [&](const std::string& name) {
            return (folder / (name.ends_with(".yaml") ? name : name + ".yaml"))
                .lexically_normal()
                .string();
        };
        for (const ConfigSetting& one :
             read(file(given("--config-name -cn", in_code("config_name"))), "")) {
            if (const std::string group =
                    captured(R"(^defaults\.(?:override )?([\w/]+)$)", one.key);
                !group.empty()) {
                read(file(group + "/" + given(group, one.value)),
                     replace_all(group, "/", ".") + ".");
            }
        }
        std::erase_if(*settings_, [](const auto& one) { return one.name.starts_with("defaults"); });
    }

private:
    /// A larger file is data.
    static constexpr std::size_t largest = std::size_t{256} << 10U;

    const Command* command_;
    const Site* site_;
    Settings* settings_;
};

bool names_config_file(const Mention& mention) {
    if (mention.kind == Mention::Kind::variable) {
        return mention.exported && matches("(?i)config|conf\\b|cfg", mention.name) &&
               looks_like_config_file(mention.text);
    }
    const bool is_config_option =
        matches("(?i)conf|cfg|param|args|recipe|settings|^-c$", mention.name);
    // A JSON file is more often data, or a record of an earlier run.
    return mention.kind == Mention::Kind::argument && looks_like_config_file(mention.text) &&
           !mention.text.ends_with(".sh") &&
           (is_config_option ||
            (mention.role == Role::none &&
             (!mention.text.ends_with(".json") || mention.command->trainer != nullptr)));
}

} // namespace

std::vector<HiddenSetting> hidden_settings(const Scan& scan, const Command& command, const Job& job,
                                           const Site& site) {
    Settings settings;
    if (!site.read_file) {
        return settings;
    }
    ConfigReader configs(command, site, settings);
    if (command.trainer != nullptr && command.trainer->overrides == Trainer::Overrides::hydra &&
        !command.source.empty()) {
        configs.read_hydra(scan);
    }
    for (const Mention& mention : scan.mentions()) {
        if (mention.command == &command && names_config_file(mention) &&
            !job.files.contains(std::string(base_name(mention.text)))) {
            configs.read(scan.key_of(mention), "");
        }
    }
    if (command.source_path.ends_with(".py")) {
        read_python(command, settings);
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
        const bool is_whole =
            is_file || contains(path, "/")
                ? is_any(after, "\"' \n);")
                : is_any(after, "\"'") &&
                      matches(R"((Path|join|listdir|pretrained)\(\s*["']$)", before.substr(line));
        if ((before.empty() || is_any(before.back(), "\"' =<\n")) &&
            !contains(before.substr(line), "#") && (after == '/' || is_whole)) {
            return true;
        }
    }
    return false;
}

} // namespace ztune::isolation
