// Reads the spec's section for this back end.
#include "platform/batch/platform.hpp"
#include "spec/readers.hpp"
#include "util/unicode.hpp"

namespace ztune::batch {
namespace {

/// Returns a list of words. A single string is split at spaces, as on a command line.
Json to_argv(const Yaml& node, const Spec& spec) {
    Json words = Json::array();
    if (node.is_list()) {
        for (const Yaml& item : node.items) {
            words.push(to_template_text(item, spec));
        }
        return words;
    }
    const std::string text = to_template_text(node, spec);
    if (contains_any(text, "'\"\\") || (contains(text, "${{") && contains_any(text, " \t"))) {
        fail("with quotes or templates, write it as a list, one item for each word");
    }
    return split(text, " \t\n");
}

void read_section(SchedulerKind kind, const SpecSection& section, const fs::path& folder,
                  Spec& spec) {
    BatchSettings settings;
    settings.kind = kind;
    section.require("script", "the script that you submit", [&](const Yaml& node) {
        settings.script_as_written = to_text(node);
        if (settings.script_as_written.empty() || contains(settings.script_as_written, "\n")) {
            fail("expected the path of a file");
        }
        settings.script = resolve_path(folder, settings.script_as_written);
    });
    section.read("args", [&](const Yaml& node) { settings.args = to_argv(node, spec); });
    section.read("options", [&](const Yaml& node) { settings.options = to_argv(node, spec); });
    section.read("ssh", [&](const Yaml& node) {
        settings.ssh = to_text(node);
        const auto is_allowed = [](char c) { return is_name_char(c) || is_any(c, ".-@:/[]%+"); };
        if (settings.ssh.empty() || settings.ssh[0] == '-' ||
            !std::ranges::all_of(settings.ssh, is_allowed)) {
            fail("expected a host, or user@host; ssh's options go in ~/.ssh/config");
        }
    });
    section.read_text("workdir", settings.workdir_as_written);
    settings.workdir = settings.ssh.empty()
                           ? resolve_path(folder, settings.workdir_as_written).string()
                           : settings.workdir_as_written;
    section.read("jobs_dir", [&](const Yaml& node) {
        settings.jobs_dir =
            settings.ssh.empty() ? resolve_path(folder, to_text(node)).string() : to_text(node);
    });
    section.read("walltime", [&](const Yaml& node) {
        settings.auto_walltime = normalize_keyword(to_text(node)) == "auto";
        if (!settings.auto_walltime && !parse_duration(to_text(node))) {
            fail("expected auto, or a duration such as 30m or 1h30m");
        }
        if (!settings.auto_walltime) {
            settings.walltime = to_duration(node);
        }
    });
    set_platform(spec, settings);
}

} // namespace

void set_platform(Spec& spec, const BatchSettings& settings) {
    spec.platform = std::make_shared<BatchPlatform>(settings);
    PlatformTraits& traits = spec.traits;
    traits.section = settings.key();
    traits.job_is_in_file = true;
    traits.ssh_host = settings.ssh;
    traits.walltime = settings.walltime;
    if (settings.ssh.empty()) {
        traits.local_workdir = settings.workdir;
        traits.workdir_follows_spec = is_relative_to_spec(settings.workdir_as_written);
    }
}

PlatformFactory factory() {
    const Strings keys{"script", "args", "options", "workdir", "jobs_dir", "ssh", "walltime"};
    return {{{"slurm", keys, std::bind_front(read_section, SchedulerKind::slurm)},
             {"pbs", keys, std::bind_front(read_section, SchedulerKind::pbs)}},
            {{"ssh", "HOST", "The login host on which a batch script is submitted"},
             {"workdir", "DIR", "The folder in which a batch script is submitted"}},
            inspect};
}

} // namespace ztune::batch
