#include "spec/parts.hpp"
#include "util/files.hpp"
#include "util/unicode.hpp"

namespace ztune {
namespace {

/// The text as written, once its templates are known to be sound.
std::string to_template_text(const Yaml& node, const Spec& spec) {
    to_template(node, spec);
    return to_text(node);
}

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

void read_local(const Section& section, const fs::path& folder, Spec& spec) {
    LocalSettings local;
    section.require("command", "the command that runs the job",
                    [&](const Yaml& node) { local.command = to_command(node, spec); });
    section.each("env", [&](const Yaml::Entry& entry) {
        local.env.member(to_variable_name(entry.key)) =
            entry.value.is_null() ? Json() : Json(to_template_text(entry.value, spec));
    });
    section.read("gpus", [&](const Yaml& node) {
        local.gpus = to_gpus(node);
        if (!local.gpus.empty() && local.env.has(LocalSettings::gpus_variable)) {
            fail("it sets {}, and so does env; keep one of the two", LocalSettings::gpus_variable);
        }
    });
    section.read_text("workdir", local.workdir_as_written);
    local.workdir = resolve_path(folder, local.workdir_as_written);
    spec.job = local;
}

void read_kubernetes(const Section& section, const fs::path& folder, Spec& spec) {
    KubernetesSettings settings;
    if (section.find("file") == nullptr) {
        section.require("name", "name a job on the cluster, or give its manifest as 'file'",
                        [&](const Yaml& node) {
                            settings.name = to_text(node);
                            if (settings.name.empty()) {
                                fail("the name is empty");
                            }
                        });
    } else if (section.find("name") != nullptr) {
        section.complain("file", "job.kubernetes has both name and file; keep one");
    }
    section.read("file",
                 [&](const Yaml& node) { settings.file = resolve_path(folder, to_text(node)); });
    section.read("kubeconfig", [&](const Yaml& node) {
        settings.kubeconfig = resolve_path(folder, to_text(node));
    });
    section.read_text("kind", settings.kind);
    section.read_text("namespace", settings.name_space);
    section.read_text("submit_namespace", settings.submit_name_space);
    section.read_text("context", settings.context);
    section.read_text("container", settings.container);
    section.read("replicas", [&](const Yaml& node) {
        for (const Yaml& item : to_list(node)) {
            spec.patch.replicas.push_back(lower(to_text(item)));
        }
    });
    section.read_word("logs", {"auto", "first", "last"}, spec.logs);
    spec.job = settings;
}

} // namespace

void read_job(const Section& top, const std::filesystem::path& folder, Spec& spec) {
    top.require("job", "the job to tune, under 'local' or 'kubernetes'", [&](const Yaml& node) {
        const std::size_t mistakes_before = top.mistakes().count();
        const Section job(node, "job", {"local", "kubernetes"}, top.mistakes());
        const Yaml* const local = job.find("local");
        const Yaml* const kubernetes = job.find("kubernetes");
        if (local != nullptr) {
            read_local(
                Section(*local, "job.local", {"command", "env", "workdir", "gpus"}, top.mistakes()),
                folder, spec);
        }
        if (kubernetes != nullptr) {
            read_kubernetes(Section(*kubernetes, "job.kubernetes",
                                    {"name", "file", "kind", "namespace", "submit_namespace",
                                     "context", "kubeconfig", "container", "replicas", "logs"},
                                    top.mistakes()),
                            folder, spec);
        }
        if (local != nullptr && kubernetes != nullptr) {
            fail("it has both local and kubernetes; keep exactly one back end");
        }
        if (local == nullptr && kubernetes == nullptr &&
            top.mistakes().count() == mistakes_before) {
            fail("it needs one back end: local with a command, or kubernetes with a name or file");
        }
    });
}

} // namespace ztune
