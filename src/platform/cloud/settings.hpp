#pragma once

#include "util/json.hpp"
#include "util/time.hpp"

#include <filesystem>

namespace ztune {

/// The spec's `job` section for a managed training service.
struct CloudSettings {
    enum class Kind : std::uint8_t { vertex, azureml, sagemaker };

    /// Returns the services' keys under `job`, in the order of `Kind`.
    static const Strings& names() {
        static const Strings keys{"vertex", "azureml", "sagemaker"};
        return keys;
    }
    /// Returns the keys that say where a service's jobs are, such as `region`.
    static Strings scope_keys(Kind kind) {
        if (kind == Kind::azureml) {
            return {"subscription", "resource_group", "workspace"};
        }
        return kind == Kind::vertex ? Strings{"project", "region"} : Strings{"region"};
    }

    Kind kind = Kind::vertex;
    std::string name;
    std::filesystem::path file;
    /// The values that the spec gives for `scope_keys`.
    Json scope = Json::object();
    /// A URL that replaces all of the service's hosts.
    std::string endpoint;
    /// How long a new job may take to be listed, or a line to appear in its log.
    Duration grace = std::chrono::seconds(30);

    [[nodiscard]] const std::string& service() const {
        return names().at(static_cast<std::size_t>(kind));
    }
    [[nodiscard]] std::string key() const { return "job." + service(); }
};

} // namespace ztune
