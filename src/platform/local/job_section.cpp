// Reads the spec's section for this back end.
#include "platform/local/job_folder.hpp"
#include "platform/local/platform.hpp"
#include "spec/readers.hpp"
#include "util/unicode.hpp"

namespace ztune::local {
namespace {

Json to_command(const Yaml& node, const Spec& spec) {
    if (node.is_list() ? node.items.empty() : trim(to_text(node)).empty()) {
        fail("the command is empty");
    }
    if (!node.is_list()) {
        return to_template_text(node, spec);
    }
    Json words = Json::array();
    for (const Yaml& item : node.items) {
        words.push(to_template_text(item, spec));
    }
    return words;
}

Strings to_gpus(const Yaml& node) {
    if (!node.is_list()) {
        fail("expected a list of device ids, such as [0, 1], or of groups, such as ['0,1', '2,3']");
    }
    Strings groups;
    for (const Yaml& item : node.items) {
        Strings devices;
        for (const Yaml& part : to_list(item)) {
            std::ranges::move(split(to_text(part), ", "), std::back_inserter(devices));
        }
        if (devices.empty() || !std::ranges::all_of(devices, [](const std::string& device) {
                return is_digits(device) || device.starts_with("GPU-") ||
                       device.starts_with("MIG-");
            })) {
            fail("'{}' is not a device's number or UUID, or several with commas",
                 excerpt(item.text));
        }
        if (std::ranges::any_of(devices, [&](const std::string& device) {
                return std::ranges::count(devices, device) > 1;
            })) {
            fail("the group '{}' has a device twice", excerpt(join(devices, ",")));
        }
        groups.push_back(join(devices, ","));
    }
    return groups;
}

void read_section(const SpecSection& section, const fs::path& folder, Spec& spec) {
    LocalSettings settings;
    section.require("command", "the command that runs the job",
                    [&](const Yaml& node) { settings.command = to_command(node, spec); });
    section.for_each_entry("env", [&](const Yaml::Entry& entry) {
        settings.env.member(to_variable_name(entry.key)) =
            entry.value.is_null() ? Json() : Json(to_template_text(entry.value, spec));
    });
    section.read("gpus", [&](const Yaml& node) {
        settings.gpus = to_gpus(node);
        if (!settings.gpus.empty() && settings.env.has(PlatformTraits::gpus_variable)) {
            fail("it sets {}, and so does env; keep one of the two", PlatformTraits::gpus_variable);
        }
    });
    section.read_text("workdir", settings.workdir_as_written);
    settings.workdir = resolve_path(folder, settings.workdir_as_written);
    set_platform(spec, settings);
}

} // namespace

void set_platform(Spec& spec, const LocalSettings& settings) {
    spec.platform = std::make_shared<LocalPlatform>(settings);
    PlatformTraits& traits = spec.traits;
    traits.section = "job.local";
    traits.job_is_in_spec = true;
    traits.templates = Json::array({settings.command, settings.env});
    traits.runs_on_this_machine = true;
    traits.local_workdir = settings.workdir;
    traits.workdir_follows_spec = is_relative_to_spec(settings.workdir_as_written);
    traits.has_queue = false;
    traits.counts_gpus = !settings.gpus.empty();
    traits.gpu_pool = settings.gpus;
}

PlatformFactory factory() {
    return {{{"local", {"command", "env", "workdir", "gpus"}, read_section}},
            {},
            inspect,
            run_supervisor};
}

} // namespace ztune::local
