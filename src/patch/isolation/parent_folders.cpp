#include "patch/isolation/parent_folders.hpp"

#include "util/error.hpp"
#include "util/matching.hpp"

#include <fnmatch.h>

namespace ztune::isolation {
namespace {

/// Returns the folder before the key's first wildcard or unknown part, or else the whole key.
std::string fixed_part(const std::string& key) {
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
bool may_match(const std::string& key, const std::string& output) {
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

bool reads_results(const Scan& scan, const Mention& mention, const Command* writer) {
    const auto is_writers = [&](const Mention& one) {
        return one.command == writer && one.text == mention.text;
    };
    return mention.role != Role::input && !looks_like_input(base_name(mention.text)) &&
           runs_before(writer, mention.command) &&
           (mention.command->is_program() || contains(mention.text, "*")) &&
           std::ranges::none_of(scan.mentions(), is_writers);
}

/// Returns the folder that must move in the output's place because of this mention, or empty.
std::string wider_folder(const Scan& scan, const Request& request, const Mention& mention,
                         const Output& output) {
    const Mention& writer = scan.mentions()[output.mention];
    const bool removes = matches("^rm ", mention.command->line());
    if (!removes && !reads_results(scan, mention, writer.command)) {
        return "";
    }
    const std::string key = scan.key_of(mention);
    if (output.holds(key) || contains(key, request.job_name) || !may_match(key, output.key)) {
        return "";
    }
    const std::string folder =
        std::min(fixed_part(key), fixed_part(output.key),
                 [](const auto& a, const auto& b) { return a.size() < b.size(); });
    const bool is_movable = folder != output.key && lies_in(output.key, folder) &&
                            !has_no_room_beside(folder, scan.location_of(mention), *request.site);
    if (removes && !is_movable) {
        refuse(fmt::format("'rm {}' would delete the outputs of the base job and of the other runs",
                           replace_all(mention.text, "\x01", "$...")),
               fmt::format("Let it remove only the path of {}, or take it out of the job.",
                           writer.label()),
               mention.text);
    }
    return is_movable ? folder : "";
}

} // namespace

void widen_outputs(const Scan& scan, const Request& request, Writes& writes) {
    for (const Mention& mention : scan.mentions()) {
        if (mention.kind != Mention::Kind::argument || mention.text.empty() ||
            request.shares(mention)) {
            continue;
        }
        for (const Output& output : std::vector(writes.outputs)) {
            const std::string folder = wider_folder(scan, request, mention, output);
            const auto holds_it = [&](const Output& one) { return one.holds(folder); };
            if (folder.empty() || std::ranges::any_of(writes.outputs, holds_it)) {
                continue;
            }
            std::erase_if(writes.outputs,
                          [&](const Output& one) { return lies_in(one.key, folder); });
            writes.outputs.push_back({folder, output.mention, "-" + request.tag(), 0, false});
            writes.all.push_back({output.mention, folder});
        }
    }
}

} // namespace ztune::isolation
