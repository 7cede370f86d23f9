#include "patch/isolation/outputs.hpp"
#include "util/regex.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

namespace ztune::isolation {
namespace {

/// Returns the folder before the path's first wildcard or dynamic part, or else the entire path.
std::string static_prefix(const std::string& resolved) {
    const std::size_t first_dynamic = resolved.find_first_of("*?[\x01", 1);
    const std::size_t slash = resolved.rfind('/', first_dynamic);
    if (first_dynamic == std::string::npos || resolved.starts_with(shell::unknown_text)) {
        return resolved.substr(0, resolved.find_first_of("*?") == std::string::npos
                                      ? resolved.size()
                                      : resolved.rfind('/', resolved.find_first_of("*?")));
    }
    return slash == std::string::npos ? "." : resolved.substr(0, slash);
}

/// Whether the wildcards in `resolved` match the output, a folder above it or a file in it.
bool glob_may_match(const std::string& resolved, const std::string& output) {
    const Strings wanted = split(resolved, "/");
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

bool reads_results(const JobScan& scan, const JobValue& value, const JobCommand* writer) {
    const auto is_given_to_writer = [&](const JobValue& one) {
        return one.command == writer && one.text == value.text;
    };
    return value.role != SettingRole::input && !looks_like_input(base_name(value.text)) &&
           runs_before(writer, value.command) &&
           (value.command->is_program() || contains(value.text, "*")) &&
           std::ranges::none_of(scan.values(), is_given_to_writer);
}

/// Returns the parent folder that must move with the output because of this value, if any.
std::string parent_to_move(const JobScan& scan, const RunSettings& run, const JobValue& value,
                           const OutputPath& output) {
    const JobValue& writer = scan.values()[output.value_index];
    const bool removes = matches("^rm ", value.command->line());
    if (!removes && !reads_results(scan, value, writer.command)) {
        return "";
    }
    const std::string resolved = scan.resolve(value);
    if (output.covers(resolved) || contains(resolved, run.job_name) ||
        !glob_may_match(resolved, output.resolved)) {
        return "";
    }
    const std::string folder =
        std::min(static_prefix(resolved), static_prefix(output.resolved),
                 [](const auto& a, const auto& b) { return a.size() < b.size(); });
    const bool is_movable = folder != output.resolved && is_under(output.resolved, folder) &&
                            !cannot_add_sibling(folder, scan.path_context(value), *run.host);
    if (removes && !is_movable) {
        fail_shared(
            fmt::format("'rm {}' would delete the outputs of the base job and of the other runs",
                        replace_all(value.text, "\x01", "$...")),
            fmt::format("Change it to remove only the path of {}, or take it out of the job.",
                        writer.label()),
            value.text);
    }
    return is_movable ? folder : "";
}

} // namespace

void widen_outputs(const JobScan& scan, const RunSettings& run, JobWrites& writes) {
    for (const JobValue& value : scan.values()) {
        if (value.kind != ValueKind::argument || value.text.empty() || run.is_shared(value)) {
            continue;
        }
        for (const OutputPath& output : std::vector(writes.outputs)) {
            const std::string folder = parent_to_move(scan, run, value, output);
            if (folder.empty() || writes.find_output(folder) != nullptr) {
                continue;
            }
            std::erase_if(writes.outputs,
                          [&](const OutputPath& one) { return is_under(one.resolved, folder); });
            writes.outputs.push_back({folder, output.value_index, "-" + run.tag(), 0, false});
            writes.all.push_back({output.value_index, folder});
        }
    }
}

} // namespace ztune::isolation
