// Finds the config files that Hydra composes, by following the `defaults` lists.
#include "study/inputs/finder.hpp"
#include "util/regex.hpp"
#include "util/yaml.hpp"

namespace ztune::inputs {
namespace {

/// Returns the last value of the option that has one of the space-separated names, or empty.
std::string option_value(const Strings& arguments, std::string_view names) {
    std::string value;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const std::size_t equals = arguments[i].find('=');
        if (!in_word_list(arguments[i].substr(0, equals), names)) {
            continue;
        }
        if (equals != std::string::npos) {
            value = arguments[i].substr(equals + 1);
        } else if (i + 1 < arguments.size()) {
            value = arguments[i + 1];
        }
    }
    return value;
}

/// Returns `model` for `override model@student`.
std::string config_group(std::string_view key) {
    const Strings words = split(key.substr(0, key.find('@')), " +~");
    return words.empty() ? "" : words.back();
}

class HydraComposer {
public:
    HydraComposer(InputFinder& finder, ShellContext context, const Strings& arguments)
        : finder_(&finder), context_(std::move(context)) {
        for (const std::string& word : arguments) {
            if (const std::size_t equals = word.find('='); equals != std::string::npos) {
                overrides_[config_group(word.substr(0, equals))] =
                    split(word.substr(equals + 1), "[], '\"");
            }
        }
    }

    void compose(const std::string& primary) {
        include(primary);
        for (const auto& [group, options] : overrides_) {
            for (const std::string& option : options) {
                include(joined_path(group, option));
            }
        }
    }

private:
    /// `name` is relative to the config folder.
    void include(const std::string& name) {
        const auto file =
            finder_->locate(context_, has_extension(name, "yaml yml") ? name : name + ".yaml");
        if (!file || !seen_.insert(file->path).second) {
            return;
        }
        finder_->add(*file, FileRole::config);
        std::vector<Yaml> documents;
        try {
            documents = parse_yaml(file->text, file->path);
        } catch (const Error&) {
            return; // The job will report the mistake.
        }
        const std::string parent = joined_path("/" + name, "..");
        for (const Yaml& document : documents) {
            for (const Yaml& item : document["defaults"].items) {
                include_default(parent, item);
            }
        }
    }

    void include_default(const std::string& parent, const Yaml& item) {
        if (item.is_scalar()) {
            include(joined_path(parent, config_group(item.text)).substr(1));
        }
        for (const auto& [key, value] : item.entries) {
            const std::string group = joined_path(parent, config_group(key.text)).substr(1);
            if (overrides_.contains(group)) {
                continue;
            }
            for (const Yaml& option : value.is_list() ? value.items : std::vector<Yaml>{value}) {
                include(joined_path(group, option.text));
            }
        }
    }

    InputFinder* finder_;
    ShellContext context_;
    /// The options that the command line chooses, by config group.
    std::map<std::string, Strings> overrides_;
    std::set<std::string> seen_;
};

} // namespace

void scan_hydra(InputFinder& finder, const ShellContext& context, const FoundFile& program,
                const Strings& arguments) {
    if (!contains(program.text, "hydra")) {
        return;
    }
    std::string path = option_value(arguments, "--config-path -cp");
    if (path.empty()) {
        path = first_capture(R"(config_path\s*=\s*["']([^"']+))", program.text);
    }
    std::string name = option_value(arguments, "--config-name -cn");
    if (name.empty()) {
        name = first_capture(R"(config_name\s*=\s*["']([^"']+))", program.text);
    }
    ShellContext search = context;
    search.folders.clear();
    for (const std::string& folder :
         path.empty() ? Strings{"conf", "configs", "config", "."} : Strings{path}) {
        search.folders.push_back(joined_path(program.folder(), folder));
    }
    if (const std::string more = option_value(arguments, "--config-dir -cd"); !more.empty()) {
        search.folders.push_back(context.absolute(more));
    }
    HydraComposer(finder, std::move(search), arguments).compose(name);
}

} // namespace ztune::inputs
