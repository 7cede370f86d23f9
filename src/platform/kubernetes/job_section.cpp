// Reads the spec's `job.kubernetes` section, and drafts one for `ztune init`.

#include "platform/kubernetes/base_job.hpp"
#include "platform/kubernetes/kinds.hpp"
#include "platform/kubernetes/platform.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

namespace ztune::kube {
namespace {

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

void read_job_section(const SpecSection& section, const fs::path& folder, Spec& spec) {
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

InspectedJob inspect_with_settings(KubernetesSettings settings, bool with_logs,
                                   const InitRequest& request) {
    InspectedJob job;
    job.source = read_source_job(settings, with_logs);
    const Json& manifest = job.source.job;
    const bool on_cluster = settings.file.empty();
    if (on_cluster) {
        settings.kind = manifest["kind"].text();
        settings.name_space = manifest["metadata"]["namespace"].text();
    }
    set_platform(job.spec, settings);
    // A job on the cluster is loaded again, because a TrainJob's command may be in its runtime.
    job.base =
        on_cluster ? job.spec.platform->load_base_job() : BaseJob{manifest, Json::object(), true};
    job.name =
        manifest["metadata"][manifest["metadata"].has("name") ? "name" : "generateName"].text();
    const auto path_in_spec = [&](const fs::path& path) {
        return path.empty() ? "" : request.path_in_spec(path);
    };
    const Json keys = Json::object({{"name", settings.name},
                                    {"file", path_in_spec(settings.file)},
                                    {"kind", settings.kind},
                                    {"namespace", settings.name_space},
                                    {"container", settings.container},
                                    {"context", settings.context},
                                    {"kubeconfig", path_in_spec(settings.kubeconfig)}});
    job.job_section = format_job_section("kubernetes", keys);
    return job;
}

/// Finds the manifest or the job on the cluster that `ztune init` was given.
std::optional<InspectedJob> inspect(const InitRequest& request) {
    const std::string& source = request.source;
    if (source.empty()) {
        return std::nullopt;
    }
    KubernetesSettings settings;
    settings.kind = request.options["kind"].text();
    settings.name_space = request.options["namespace"].text();
    settings.container = request.options["container"].text();
    settings.context = request.options["context"].text();
    settings.kubeconfig = request.options["kubeconfig"].text();
    const std::string extension = lower(fs::path(source).extension().string());
    const bool has_manifest_name = in_word_list(extension, ".yaml .yml .json");
    std::error_code ignored;
    const fs::file_status status = fs::status(source, ignored);
    if (fs::is_regular_file(status)) {
        const std::string text = read_yaml_text(source);
        if (looks_like_script(source, text) ||
            !(has_manifest_name || contains(text, "apiVersion"))) {
            return std::nullopt;
        }
        settings.file = source;
        return inspect_with_settings(settings, false, request);
    }
    if (source == "-" || (fs::exists(status) && !fs::is_directory(status))) {
        fail("{} is not a regular file, so ztune cannot read it again; save it to a file first",
             source);
    }
    settings.name = source;
    // kubectl also names a job as `pytorchjob/my-job` or `job.batch/my-job`.
    const std::string kind = source.substr(0, source.find_first_of("./"));
    if (std::ranges::count(source, '/') == 1 && find_kind(kind) != nullptr) {
        settings.kind = kind;
        settings.name = base_name(source);
    }
    if (contains(settings.name, "/") || has_manifest_name || looks_like_script(source, "") ||
        extension == ".py") {
        fail("{} {}", source, fs::exists(status) ? "is a folder" : "does not exist");
    }
    if (settings.name.empty() || contains_any(source, " \t\n")) {
        fail("'{}' is not a file and cannot be a job's name; a command goes after '--'",
             excerpt(source.substr(0, source.find_first_of(" \t\n"))) + "...");
    }
    return inspect_with_settings(settings, request.wants_logs, request);
}

} // namespace

PlatformFactory factory() {
    const Strings keys{"name",    "file",       "kind",      "namespace", "submit_namespace",
                       "context", "kubeconfig", "container", "replicas",  "logs"};
    return {{{"kubernetes", keys, read_job_section}},
            {{"namespace", "NAME", "The job's namespace (default: the context's)", false, "-n"},
             {"kind", "KIND", "The job's kind, if two jobs have the same name"},
             {"container", "NAME", "The container that runs the program"},
             {"context", "NAME", "The kubeconfig context (default: as for kubectl)"},
             {"kubeconfig", "FILE", "The kubeconfig file (default: as for kubectl)"}},
            inspect};
}

} // namespace ztune::kube
