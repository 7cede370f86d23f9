#include "spec/readers.hpp"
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

void read_local_job(const SpecSection& section, const fs::path& folder, Spec& spec) {
    LocalSettings local;
    section.require("command", "the command that runs the job",
                    [&](const Yaml& node) { local.command = to_command(node, spec); });
    section.for_each_entry("env", [&](const Yaml::Entry& entry) {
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

void read_name_or_file(const SpecSection& section, const std::string& key, std::string_view advice,
                       const fs::path& folder, std::string& name, fs::path& file) {
    if (section.find("file") == nullptr) {
        section.require("name", advice, [&](const Yaml& node) {
            name = to_text(node);
            if (name.empty()) {
                fail("the name is empty");
            }
        });
    } else if (section.find("name") != nullptr) {
        section.add_error("file", key + " has both name and file; keep one");
    }
    section.read("file", [&](const Yaml& node) { file = resolve_path(folder, to_text(node)); });
}

void read_kubernetes_job(const SpecSection& section, const fs::path& folder, Spec& spec) {
    KubernetesSettings settings;
    read_name_or_file(section, "job.kubernetes",
                      "name a job on the cluster, or give its manifest as 'file'", folder,
                      settings.name, settings.file);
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
    section.read_enum("logs", {"auto", "first", "last"}, spec.logs);
    spec.job = settings;
}

/// One text is split at blanks, as on a command line.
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

void read_batch_job(const SpecSection& section, BatchSettings::Kind kind, const fs::path& folder,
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
        const auto fits = [](char c) { return is_name_char(c) || is_any(c, ".-@:/[]%+"); };
        if (settings.ssh.empty() || settings.ssh[0] == '-' ||
            !std::ranges::all_of(settings.ssh, fits)) {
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
    spec.job = settings;
}

void read_cloud_job(const SpecSection& section, CloudSettings::Kind kind, const fs::path& folder,
                    Spec& spec) {
    CloudSettings settings;
    settings.kind = kind;
    read_name_or_file(section, settings.key(),
                      "name a job that has run, or give its description as 'file'", folder,
                      settings.name, settings.file);
    for (const std::string& key : CloudSettings::scope_keys(kind)) {
        section.read(key, [&](const Yaml& node) { settings.scope.member(key) = to_text(node); });
    }
    section.read_text("endpoint", settings.endpoint);
    section.read("grace", [&](const Yaml& node) {
        settings.grace = to_duration(node);
        if (settings.grace > std::chrono::hours(1)) {
            fail("it must be at most 1h");
        }
    });
    section.read_enum("logs", {"auto", "first", "last"}, spec.logs);
    spec.job = settings;
}

void read_platform(const std::string& name, const Yaml& node, Diagnostics& mistakes,
                   const fs::path& folder, Spec& spec) {
    const auto section = [&](const Strings& keys) {
        return SpecSection(node, "job." + name, keys, mistakes);
    };
    if (name == "local") {
        read_local_job(section({"command", "env", "workdir", "gpus"}), folder, spec);
    } else if (name == "kubernetes") {
        read_kubernetes_job(section({"name", "file", "kind", "namespace", "submit_namespace",
                                     "context", "kubeconfig", "container", "replicas", "logs"}),
                            folder, spec);
    } else if (const Strings& clouds = CloudSettings::names(); has(clouds, name)) {
        const auto kind =
            static_cast<CloudSettings::Kind>(std::ranges::find(clouds, name) - clouds.begin());
        Strings keys = CloudSettings::scope_keys(kind);
        keys.insert(keys.end(), {"name", "file", "endpoint", "grace", "logs"});
        read_cloud_job(section(keys), kind, folder, spec);
    } else {
        read_batch_job(
            section({"script", "args", "options", "workdir", "jobs_dir", "ssh", "walltime"}),
            name == "slurm" ? BatchSettings::Kind::slurm : BatchSettings::Kind::pbs, folder, spec);
    }
}

} // namespace

const Strings& CloudSettings::names() {
    static const Strings names{"vertex", "azureml", "sagemaker"};
    return names;
}

Strings CloudSettings::scope_keys(Kind kind) {
    if (kind == Kind::azureml) {
        return {"subscription", "resource_group", "workspace"};
    }
    return kind == Kind::vertex ? Strings{"project", "region"} : Strings{"region"};
}

bool job_is_a_file(const Spec& spec) {
    if (const auto* const cloud = std::get_if<CloudSettings>(&spec.job)) {
        return !cloud->file.empty();
    }
    const auto* const kubernetes = std::get_if<KubernetesSettings>(&spec.job);
    return kubernetes != nullptr ? !kubernetes->file.empty()
                                 : std::holds_alternative<BatchSettings>(spec.job);
}

void read_job(const SpecSection& top, const std::filesystem::path& folder, Spec& spec) {
    Strings back_ends{"local", "kubernetes", "slurm", "pbs"};
    std::ranges::copy(CloudSettings::names(), std::back_inserter(back_ends));
    const std::string advice = "the job to tune, under one of " + join(back_ends, ", ");
    top.require("job", advice, [&](const Yaml& node) {
        const std::size_t mistakes_before = top.diagnostics().error_count();
        const SpecSection job(node, "job", back_ends, top.diagnostics());
        Strings given;
        for (const std::string& name : back_ends) {
            if (const Yaml* const settings = job.find(name)) {
                read_platform(name, *settings, top.diagnostics(), folder, spec);
                given.push_back(name);
            }
        }
        if (given.size() > 1) {
            fail("it has both {} and {}; keep exactly one back end", given[0], given[1]);
        }
        if (given.empty() && top.diagnostics().error_count() == mistakes_before) {
            fail("it needs one back end: local with a command, slurm or pbs with a script, or "
                 "kubernetes, vertex, azureml or sagemaker with a name or file");
        }
    });
}

} // namespace ztune
