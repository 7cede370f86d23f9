#include "init/job_settings.hpp"
#include "util/regex.hpp"
#include "util/unicode.hpp"

namespace ztune::init {
namespace {

/// Matches an option's declaration, unless it is commented out. Group 1 has the option's names, and
/// group 2 has the other arguments.
constexpr const char* declaration_pattern =
    R"(^[ \t]*(?:[\w.]+\.add_argument|@click\.option)\(\s*((?:(?:"-[\w-]+"|'-[\w-]+')\s*,\s*)++))"
    R"re(((?:[^()"']++|"[^"\n]*+"|'[^'\n]*+'|\((?2)\))*+)\))re";
constexpr const char* numeric_default_pattern = R"(\bdefault\s*=\s*([-+.\deE]+)\s*(?:,|\z))";

/// Returns whether the setting passes the option `name`. Argparse accepts any prefix of a long
/// name.
bool sets_option(const Setting& setting, const std::string& name) {
    return setting.target == PatchTarget::option && setting.declared_in.empty() &&
           (setting.key.starts_with("--") ? name.starts_with(setting.key)
                                          : name.size() == 2 && setting.key.starts_with(name));
}

/// Returns false if a config file, a subcommand or a second parser may override the defaults.
bool defaults_are_reliable(const std::string& source, const std::vector<Setting>& settings) {
    return !contains(source, "set_defaults(") && !contains(source, "add_subparsers(") &&
           !contains(source, "click.group(") && !contains(source, "fromfile_prefix_chars") &&
           std::ranges::none_of(settings, [](const Setting& one) {
               return one.target == PatchTarget::option &&
                      (contains(one.key, "config") || contains(one.key, "cfg"));
           });
}

} // namespace

void add_python_options(std::string_view source, const std::string& file,
                        std::vector<Setting>& settings) {
    const std::string text = valid_utf8(source);
    const bool takes_defaults = defaults_are_reliable(text, settings);
    Regex call(declaration_pattern);
    Regex number(numeric_default_pattern);
    for (Span rest; call.search(text, rest.end);) {
        Strings names = split(call.group(1).value_or(Span{}).slice(text), "\"', \t\r\n");
        rest = call.group(2).value_or(Span{});
        const std::string longest = *std::ranges::max_element(names, {}, &std::string::size);
        const auto given = std::ranges::find_if(settings, [&](const Setting& setting) {
            return has(names, setting.key) || std::ranges::any_of(names, [&](const auto& name) {
                       return sets_option(setting, name);
                   });
        });
        const std::string_view arguments = rest.slice(text);
        if (given != settings.end() && has(names, given->key)) {
            given->long_name = longest;
        } else if (given == settings.end() && takes_defaults && !contains(arguments, "choices") &&
                   !contains(arguments, "action") && number.search(arguments) &&
                   (contains(arguments, "type") || contains(text, "@click."))) {
            const std::string value(number.group(1).value_or(Span{}).slice(arguments));
            settings.push_back({PatchTarget::option, longest, value, {}, "", file});
        }
    }
}

} // namespace ztune::init
