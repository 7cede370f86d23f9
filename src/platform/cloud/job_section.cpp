// Reads the spec's `job.vertex`, `job.azureml` and `job.sagemaker` sections.
#include "platform/cloud/platform.hpp"
#include "spec/readers.hpp"

namespace ztune::cloud {
namespace {

void read_cloud_section(CloudSettings::Kind kind, const SpecSection& section,
                        const fs::path& folder, Spec& spec) {
    CloudSettings settings;
    settings.kind = kind;
    read_name_or_file(section, "name a job that has run, or give its description as 'file'", folder,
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
    set_platform(spec, settings);
}

} // namespace

void set_platform(Spec& spec, const CloudSettings& settings) {
    spec.platform = std::make_shared<CloudPlatform>(settings);
    PlatformTraits& traits = spec.traits;
    traits.section = settings.key();
    traits.job_is_in_file = !settings.file.empty();
    traits.job_is_manifest = true;
    traits.manifest_file = settings.file;
    traits.accepts_files = false;
    traits.has_hyperparameters = true;
    traits.has_whole_second_clock = true;
    traits.keeps_ended_jobs = true;
}

PlatformFactory factory() {
    PlatformFactory result{{}, {}, inspect};
    for (const std::string& name : CloudSettings::names()) {
        const auto kind = static_cast<CloudSettings::Kind>(result.sections.size());
        Strings keys = CloudSettings::scope_keys(kind);
        keys.insert(keys.end(), {"name", "file", "endpoint", "grace", "logs"});
        result.sections.push_back({name, keys, std::bind_front(read_cloud_section, kind)});
        result.init_options.push_back(
            {name, "FILE", "A job of this service, as the vendor's own command printed it", true});
    }
    for (const std::string key :
         {"project", "region", "subscription", "resource_group", "workspace"}) {
        result.init_options.push_back(
            {key, "NAME", "The " + replace_all(key, "_", " ") + " of a managed service's job"});
    }
    result.init_options.push_back(
        {"endpoint", "URL", "A URL to use in place of all the service's hosts"});
    return result;
}

} // namespace ztune::cloud
