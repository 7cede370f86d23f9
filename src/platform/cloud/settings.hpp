#pragma once

#include "util/json.hpp"
#include "util/time.hpp"

#include <filesystem>

namespace ztune {

/// For a managed training service.
struct CloudSettings {
    enum class Kind : std::uint8_t { vertex, azureml, sagemaker };

    /// Their keys under `job`, in the order of `Kind`.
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
    /// Those of `place_keys` that are given.
    Json scope = Json::object();
    /// A URL in place of all the service's hosts.
    std::string endpoint;
    /// How late a new job may be listed, or a line reach its log.
    Duration grace = std::chrono::seconds(30);

    [[nodiscard]] const std::string& service() const {
        return names().at(static_cast<std::size_t>(kind));
    }
    [[nodiscard]] std::string key() const { return "job." + service(); }
};

} // namespace ztune
