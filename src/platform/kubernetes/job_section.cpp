// Reads the spec's section for this back end.
#include "platform/kubernetes/platform.hpp"
#include "spec/readers.hpp"

namespace ztune::kube {
namespace {

void read_kubernetes_job(const SpecSection& section, const fs::path& folder, Spec& spec) {
    KubernetesSettings settings;
    read_name_or_file(section, "name a job on the cluster, or give its manifest as 'file'", folder,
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
    set_platform(spec, settings);
}

} // namespace

void set_platform(Spec& spec, const KubernetesSettings& settings) {
    spec.platform = std::make_shared<KubernetesPlatform>(settings);
    PlatformTraits& traits = spec.traits;
    traits.section = "job.kubernetes";
    traits.job_is_in_file = !settings.file.empty();
    traits.job_is_manifest = true;
    traits.manifest_file = settings.file;
    traits.container = settings.container;
    traits.has_whole_second_clock = true;
}

PlatformFactory factory() {
    const Strings keys{"name",    "file",       "kind",      "namespace", "submit_namespace",
                       "context", "kubeconfig", "container", "replicas",  "logs"};
    return {{{"kubernetes", keys, read_kubernetes_job}},
            {{"namespace", "NAME", "The job's namespace (default: the context's)", false, "-n"},
             {"kind", "KIND", "The job's kind, if two jobs have the same name"},
             {"container", "NAME", "The container that runs the program"},
             {"context", "NAME", "The kubeconfig context (default: as for kubectl)"},
             {"kubeconfig", "FILE", "The kubeconfig file (default: as for kubectl)"}},
            inspect};
}

} // namespace ztune::kube
