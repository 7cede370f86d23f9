#include "patch/status/log_descriptor.hpp"

#include "patch/shell/node_path.hpp"

namespace ztune {
namespace {

/// Wrappers that leave all descriptors open for the program that they run.
constexpr std::string_view transparent_wrappers =
    "exec command env time nohup timeout nice ionice taskset numactl stdbuf setsid";

/// A descriptor that no script of the job uses.
std::optional<char> free_descriptor(const shell::Trace& trace) {
    for (const char digit : std::string_view("76589")) {
        const auto uses = [&](const shell::SourceText& source) {
            return contains(source.text, std::string{digit, '>'}) ||
                   contains(source.text, std::string{digit, '<'}) ||
                   contains(source.text, std::string{'&', digit});
        };
        if (std::ranges::none_of(trace.arena->sources, uses)) {
            return digit;
        }
    }
    return std::nullopt;
}

/// The command's own redirections do not count, as the additions lie outside them.
bool is_redirected(const shell::NodePath& path, std::size_t level) {
    const shell::Node& node = *path[level].node;
    if (level + 1 < path.size() || !node.redirects_stderr) {
        return node.redirects_stderr;
    }
    return shell::is_piped(path, level) && contains(path[level - 1].node->source_text(), "|&");
}

} // namespace

LogDescriptor choose_log_descriptor(const shell::Trace& trace, const shell::NodePath& path) {
    const bool redirected_by_exec = std::ranges::any_of(trace.invocations, [](const auto& one) {
        return one.fields.size() == 1 && one.fields[0].text == "exec" && !one.path.empty() &&
               one.path.back().node->redirects_stderr;
    });
    // The copy is made in the outermost shell whose descriptors the command inherits.
    std::size_t script = 0;
    bool launched = false;
    bool redirected_inside = redirected_by_exec;
    bool redirected_outside = false;
    for (std::size_t level = 0; level < path.size(); ++level) {
        if (const auto starter = path[level].started_by) {
            const shell::Invocation& shell = trace.invocations[*starter];
            const auto& stages = shell.layout.prefixes;
            const bool closes_descriptors = std::ranges::any_of(stages, [](const auto& stage) {
                return !in_word_list(stage.name, transparent_wrappers);
            });
            if (closes_descriptors) {
                script = level;
                launched = launched || std::ranges::any_of(stages, &shell::Prefix::launcher);
                redirected_outside = redirected_outside || (level > 0 && redirected_inside);
                redirected_inside = redirected_by_exec;
            }
        }
        redirected_inside = redirected_inside || is_redirected(path, level);
    }
    if (!redirected_inside) {
        return {'2', nullptr, !redirected_outside};
    }
    // An MPI launcher gives its ranks descriptors of its own, with any numbers.
    const auto number = launched ? std::nullopt : free_descriptor(trace);
    return number ? LogDescriptor{*number, path[script].node, !redirected_outside}
                  : LogDescriptor{'2', nullptr, false};
}

} // namespace ztune
