#include "platform/input_reader.hpp"

#include "platform/batch/directives.hpp"
#include "platform/batch/remote_inputs.hpp"
#include "platform/kubernetes/config_maps.hpp"
#include "util/files.hpp"

#include <sys/stat.h>

#include <cstdlib>

namespace ztune {
namespace {

class LocalInputReader : public InputReader {
public:
    Files read(const Strings& paths) override {
        Files files;
        for (const std::string& path : paths) {
            files[path] = read_one(path);
        }
        return files;
    }

    std::string version(const std::string& path) override {
        struct stat info{};
        if (::stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode) ||
            std::cmp_greater(info.st_size, max_file_size)) {
            return "";
        }
#ifdef __APPLE__
        const timespec written = info.st_mtimespec;
#else
        const timespec written = info.st_mtim;
#endif
        return fmt::format("{},{},{}.{}", info.st_size, info.st_ino, written.tv_sec,
                           written.tv_nsec);
    }

    [[nodiscard]] std::string describe(const std::string& path) const override {
        return display_path(path);
    }

    std::optional<std::string> inherited_variable(const std::string& name) override {
        const char* const value = std::getenv(name.c_str());
        return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
    }

private:
    std::optional<InputFile> read_one(const std::string& path) {
        // The stamp is taken first, so that a write during the read shows at the next look.
        std::string before = version(path);
        if (before.empty()) {
            return std::nullopt;
        }
        try {
            return InputFile{std::move(before), read_file(path, max_file_size)};
        } catch (const Error&) {
            return std::nullopt;
        }
    }
};

InputLocation batch_input_location(const BatchSettings& settings, const BaseJob& base) {
    // PBS starts a job in the home folder, and Slurm where it was submitted.
    const std::string start =
        settings.kind == BatchSettings::Kind::pbs
            ? "~"
            : batch::JobOptions(settings.kind, base.job).last_value("--chdir", "-D").value_or(".");
    return {settings.ssh.empty() ? local_input_reader() : batch::remote_input_reader(settings.ssh),
            base.location["workdir"].text(), start};
}

} // namespace

InputLocation open_input_location(const Spec& spec, const BaseJob& base) {
    if (const auto* const settings = std::get_if<BatchSettings>(&spec.job)) {
        return batch_input_location(*settings, base);
    }
    if (const auto* const settings = std::get_if<KubernetesSettings>(&spec.job)) {
        return {kube::config_map_reader(*settings, base), "", ""};
    }
    if (std::holds_alternative<LocalSettings>(spec.job)) {
        return {local_input_reader(),
                Template::parse(base.job["workdir"].text()).evaluate({}).text(), "."};
    }
    return {};
}

std::unique_ptr<InputReader> local_input_reader() {
    return std::make_unique<LocalInputReader>();
}

} // namespace ztune
