#include "patch/unreached.hpp"

#include "patch/container_env.hpp"
#include "patch/environment.hpp"
#include "patch/shell/trace.hpp"
#include "util/error.hpp"

namespace ztune {
namespace {

using shell::Cell;
using shell::Container;
using shell::Invocation;
using shell::Rank;
using Family = Container::Family;

/// Whether `name` stands in the text as a whole name, with `after` behind it.
bool has_name(std::string_view text, const std::string& name, std::string_view after) {
    for (std::size_t at = text.find(name); at != std::string_view::npos;
         at = text.find(name, at + 1)) {
        const std::string_view rest = text.substr(at + name.size());
        if ((at == 0 || (!is_name_char(text[at - 1]) && text[at - 1] != '-')) &&
            rest.starts_with(after) && (rest.empty() || !is_name_char(rest[0]))) {
            return true;
        }
    }
    return false;
}

bool came_from(const Cell& cell, const std::string& name) {
    const auto names_it = [&](const shell::Place& place) {
        return place.source != nullptr &&
               has_name(std::string_view(place.source->text)
                            .substr(place.begin, place.end - place.begin),
                        name, "");
    };
    for (const shell::Use* use = cell.use; use != nullptr; use = use->inner) {
        if (names_it(use->place)) {
            return true;
        }
    }
    const shell::Source* const source = cell.place.source;
    return (cell.c == shell::unknown_text && names_it(cell.place)) ||
           (source != nullptr && cell.place.begin < source->cells.size() &&
            came_from(source->cells[cell.place.begin], name));
}

/// Whether the command expands the variable outside the container, or assigns it inside.
bool hands_over(const Invocation& command, const Container& container, const std::string& name) {
    const auto gives = [&](const shell::Cells& cells, bool assigns) {
        return (assigns && has_name(shell::text_of(cells), name, "=")) ||
               std::ranges::any_of(cells, [&](const Cell& cell) { return came_from(cell, name); });
    };
    for (std::size_t at = container.start; at < command.fields.size(); ++at) {
        if (gives(command.fields[at].cells,
                  at >= container.command && at <= command.layout.program)) {
            return true;
        }
    }
    return gives(command.input, true);
}

/// Whether the container runs more than utilities, and more than a service beside the job.
bool runs_program(const shell::Trace& trace, const Invocation& command,
                  const Container& container) {
    if (!command.followed && command.layout.runs == shell::Layout::Runs::nothing) {
        return !command.captured && !container.is_on("-d --detach");
    }
    return std::ranges::any_of(trace.invocations, [&](const Invocation& one) {
        const bool aside = one.captured || container.is_on("-d --detach");
        return !one.followed && (&one == &command || one.id.starts_with(command.id + "/")) &&
               one.layout.rank >= (aside ? Rank::trainer : Rank::other);
    });
}

bool sudo_clears(const Invocation& command, const Container& container, const std::string& name) {
    return std::ranges::any_of(command.layout.stages, [&](const shell::Stage& stage) {
        const auto options =
            std::span(command.fields).subspan(stage.begin, stage.end - stage.begin);
        return stage.name == "sudo" && stage.end <= container.start &&
               std::ranges::none_of(options, [&](const shell::Field& field) {
                   return field.text == "--preserve-env" || has_name(field.text, name, "") ||
                          (field.text.starts_with('-') && field.text[1] != '-' &&
                           contains(field.text, "E"));
               });
    });
}

bool has_option_for(const Container& container, const std::string& name, bool inherits) {
    return std::ranges::any_of(container.variables, [&](const Container::Variable& variable) {
        // Podman takes `-e PREFIX*`.
        const bool matches = container.tool == "podman" && variable.name.ends_with('*') &&
                             name.starts_with(variable.name.substr(0, variable.name.size() - 1));
        return variable.assigned ? variable.name == name
                                 : inherits && (variable.name == name || matches);
    });
}

bool docker_passes(const Invocation& command, const Container& container, const std::string& name) {
    const bool inherits = !sudo_clears(command, container, name);
    return has_option_for(container, name, inherits) || (inherits && container.is_on("--env-host"));
}

/// `docker exec` has the variables that its container was started with.
bool started_with(const shell::Trace& trace, const std::string& name) {
    return std::ranges::any_of(trace.invocations, [&](const Invocation& command) {
        return std::ranges::any_of(command.layout.containers, [&](const Container& container) {
            return container.family == Family::docker && container.run &&
                   docker_passes(command, container, name);
        });
    });
}

/// What keeps the variable out, as the subject of a sentence; empty if nothing does.
std::string obstacle(const Slot& slot, const shell::Trace& trace, const Invocation& command,
                     const Container& container, const std::string& name) {
    const bool docker = container.family == Family::docker;
    const std::string words = container.tool + (container.run ? " run" : " exec");
    // The tool's own variables are not meant for the program.
    if (listed(name.substr(0, name.find('_')),
               docker ? "DOCKER PODMAN CONTAINERS"
                      : "APPTAINER APPTAINERENV SINGULARITY SINGULARITYENV") ||
        has_option_for(container, name, false) || hands_over(command, container, name)) {
        return "";
    }
    if (sudo_clears(command, container, name)) {
        return "sudo " + words;
    }
    if (docker) {
        const bool passes = docker_passes(command, container, name) ||
                            (!container.run && started_with(trace, name));
        return passes ? "" : words;
    }
    if (std::ranges::any_of(container_aliases(name),
                            [&](const std::string& alias) { return sets_variable(slot, alias); }) ||
        listed(lower(name), "term http_proxy https_proxy ftp_proxy all_proxy no_proxy")) {
        return "";
    }
    for (const std::string& option : split("--cleanenv -e --containall -C --compat --oci", " ")) {
        if (container.is_on(option) && (option != "--oci" || !container.is_on("--no-compat"))) {
            return words + " " + option;
        }
    }
    return one_of(name, {"PATH", "LD_LIBRARY_PATH"}) ? words : "";
}

std::string warning_about(const Container& container, const std::string& name,
                          const std::string& obstacle) {
    const bool docker = container.family == Family::docker;
    const bool unseen = container.unknown_options || !container.value_of("--env-file").empty() ||
                        std::ranges::any_of(container.variables, [](const auto& variable) {
                            return has(variable.name, shell::unknown_text);
                        });
    return fmt::format("ztune sets {0} for the job, but '{1}' {2} not pass it to the program; put "
                       "this before the {3}:  {4} {0}{5}",
                       name, obstacle, unseen ? "may" : "does",
                       docker && !container.run ? "container's name" : "image",
                       docker ? "-e" : "--env",
                       docker && !obstacle.starts_with("sudo") ? "" : "=\"$" + name + '"');
}

} // namespace

void warn_of_unreached(const Slot& slot, const Strings& names, Strings& warnings) {
    shell::Trace trace;
    try {
        trace = names.empty() ? shell::Trace() : shell::trace_slot(slot);
    } catch (const Error&) {
        return; // a script that cannot be followed shows nothing
    }
    for (const Invocation& command : trace.invocations) {
        for (const Container& container : command.layout.containers) {
            for (const std::string& name :
                 runs_program(trace, command, container) ? names : Strings{}) {
                const std::string cause = obstacle(slot, trace, command, container, name);
                const std::string warning = warning_about(container, name, cause);
                if (!cause.empty() && !has(warnings, warning)) {
                    warnings.push_back(warning);
                }
            }
        }
    }
}

} // namespace ztune
