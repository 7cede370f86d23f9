#include "patch/isolation/outputs.hpp"
#include "util/error.hpp"
#include "util/regex_cache.hpp"

#include <fnmatch.h>

namespace ztune::isolation {
namespace {

/// Returns the folder before the key's first wildcard or unknown part, or else the whole key.
std::string static_prefix(const std::string& key) {
    const std::size_t varies = key.find_first_of("*?[\x01", 1);
    const std::size_t slash = key.rfind('/', varies);
    if (varies == std::string::npos || key.starts_with(shell::unknown_text)) {
        return key.substr(0, key.find_first_of("*?") == std::string::npos
                                 ? key.size()
                                 : key.rfind('/', key.find_first_of("*?")));
    }
    return slash == std::string::npos ? "." : key.substr(0, slash);
}

/// Whether the wildcards in `key` match the output, a folder above it or a file in it.
bool glob_may_match(const std::string& key, const std::string& output) {
    const Strings wanted = split(key, "/");
    const Strings given = split(output, "/");
    for (std::size_t i = 0; i < std::min(wanted.size(), given.size()); ++i) {
        const std::string known = given[i].substr(0, given[i].find(shell::unknown_text));
        const bool fits =
            known == given[i] || i == 0
                ? ::fnmatch(wanted[i].c_str(), given[i].c_str(), 0) == 0 || wanted[i] == given[i]
                : wanted[i].starts_with(known);
        if (!fits) {
            return false;
        }
    }
    return !wanted.empty();
}

bool reads_results(const JobScan& scan, const JobValue& mention, const JobCommand* writer) {
    const auto is_writers = [&](const JobValue& one) {
        return one.command == writer && one.text == mention.text;
    };
    return mention.role != SettingRole::input && !looks_like_input(base_name(mention.text)) &&
           runs_before(writer, mention.command) &&
           (mention.command->is_program() || contains(mention.text, "*")) &&
           std::ranges::none_of(scan.values(), is_writers);
}

/// Returns the folder that must move in the output's place because of this mention, or empty.
std::string parent_to_move(const JobScan& scan, const RunSettings& request, const JobValue& mention,
                           const OutputPath& output) {
    const JobValue& writer = scan.values()[output.value_index];
    const bool removes = matches("^rm ", mention.command->line());
    if (!removes && !reads_results(scan, mention, writer.command)) {
        return "";
    }
    const std::string key = scan.resolve(mention);
    if (output.covers(key) || contains(key, request.job_name) ||
        !glob_may_match(key, output.resolved)) {
        return "";
    }
    const std::string folder =
        std::min(static_prefix(key), static_prefix(output.resolved),
                 [](const auto& a, const auto& b) { return a.size() < b.size(); });
    const bool is_movable = folder != output.resolved && is_under(output.resolved, folder) &&
                            !cannot_add_sibling(folder, scan.path_context(mention), *request.host);
    if (removes && !is_movable) {
        fail_shared(
            fmt::format("'rm {}' would delete the outputs of the base job and of the other runs",
                        replace_all(mention.text, "\x01", "$...")),
            fmt::format("Let it remove only the path of {}, or take it out of the job.",
                        writer.label()),
            mention.text);
    }
    return is_movable ? folder : "";
}

} // namespace

void widen_outputs(const JobScan& scan, const RunSettings& request, JobWrites& writes) {
    for (const JobValue& mention : scan.values()) {
        if (mention.kind != ValueKind::argument || mention.text.empty() ||
            request.is_shared(mention)) {
            continue;
        }
        for (const OutputPath& output : std::vector(writes.outputs)) {
            const std::string folder = parent_to_move(scan, request, mention, output);
            if (folder.empty() || writes.find_output(folder) != nullptr) {
                continue;
            }
            std::erase_if(writes.outputs,
                          [&](const OutputPath& one) { return is_under(one.resolved, folder); });
            writes.outputs.push_back({folder, output.value_index, "-" + request.tag(), 0, false});
            writes.all.push_back({output.value_index, folder});
        }
    }
}

} // namespace ztune::isolation
