#include "platform/kubernetes/config_maps.hpp"

#include "platform/kubernetes/client.hpp"
#include "platform/kubernetes/format.hpp"

namespace ztune::kube {
namespace {

/// A placeholder for all the keys of a ConfigMap that has not been read yet.
constexpr std::string_view all_keys = "*";

std::string config_map_of(const std::string& path) {
    return path.substr(0, path.find('/'));
}

/// Finds the ConfigMap entries that a job's program receives. Entries that only a sidecar uses are
/// left out.
class ConfigMapReferences {
public:
    ConfigMapReferences(const Json& job, std::string container)
        : kind_(&kind_of(job)), container_(std::move(container)) {
        add_variables(job["spec"]["trainer"]);
        find_pods(job["spec"]);
    }

    [[nodiscard]] const std::set<std::string>& paths() const { return paths_; }

private:
    void add(const Json& reference, std::string_view key) {
        if (const std::string& name = reference["name"].text(); !name.empty()) {
            paths_.insert(key.empty() ? name : fmt::format("{}/{}", name, key));
        }
    }

    void find_pods(const Json& json) {
        if (json["containers"].is_array()) {
            add_pod(json);
            return;
        }
        std::ranges::for_each(json.items(), [&](const Json& item) { find_pods(item); });
        std::ranges::for_each(json.members(), [&](const auto& one) { find_pods(one.value); });
    }

    void add_pod(const Json& pod) {
        const std::string main = main_container(*kind_, Json::object({{"spec", pod}}), container_);
        for (const Json& container : pod["containers"].items()) {
            if (main.empty() || container["name"].text() == main) {
                add_container(pod, container);
            }
        }
        for (const Json& container : pod["initContainers"].items()) {
            if (container["restartPolicy"].text() != "Always") {
                add_container(pod, container);
            }
        }
    }

    void add_variables(const Json& container) {
        for (const Json& source : container["envFrom"].items()) {
            add(source["configMapRef"], "");
        }
        for (const Json& variable : container["env"].items()) {
            const Json& reference = variable["valueFrom"]["configMapKeyRef"];
            add(reference, reference["key"].text());
        }
    }

    void add_container(const Json& pod, const Json& container) {
        add_variables(container);
        for (const Json& mount : container["volumeMounts"].items()) {
            for (const Json& volume : pod["volumes"].items()) {
                if (volume["name"] != mount["name"]) {
                    continue;
                }
                add_mount(volume["configMap"], mount["subPath"].text());
                for (const Json& source : volume["projected"]["sources"].items()) {
                    add_mount(source["configMap"], mount["subPath"].text());
                }
            }
        }
    }

    void add_mount(const Json& source, const std::string& sub_path) {
        if (source["items"].items().empty()) {
            add(source, sub_path.empty() ? all_keys : sub_path);
        }
        for (const Json& item : source["items"].items()) {
            if (item["path"].text().starts_with(sub_path)) {
                add(source, item["key"].text());
            }
        }
    }

    const JobKind* kind_;
    std::string container_;
    std::set<std::string> paths_;
};

/// Certificates are not tracked as inputs, because a cluster renews them and they do not affect
/// results.
bool is_certificate(std::string_view path) {
    return path.ends_with(".crt") || path.ends_with(".pem");
}

class ConfigMapReader : public InputReader {
public:
    ConfigMapReader(KubernetesSettings settings, Json location)
        : settings_(std::move(settings)), location_(std::move(location)) {}

    Files read(const Strings& paths) override {
        for (const std::string& name : config_maps_of(paths)) {
            fetch(name);
        }
        Files files;
        for (const std::string& path : paths) {
            if (maps_.contains(config_map_of(path))) {
                files[path] = file_at(path);
            }
        }
        return files;
    }

    std::string version(const std::string& path) override {
        return file_at(path).value_or(InputFile{}).version;
    }

    void poll(const Strings& paths) override {
        if (in_flight_ > 0) {
            api().poll({});
        }
        if (!api_ || in_flight_ > 0 || Clock::now() < polled_at_ + poll_interval) {
            return;
        }
        polled_at_ = Clock::now();
        for (const std::string& name : config_maps_of(paths)) {
            if (!forbidden_.contains(name)) {
                ++in_flight_;
                api().send("GET", url_of(name), {}, [this, name](const KubeResponse& reply) {
                    --in_flight_;
                    store_response(name, reply);
                });
            }
        }
    }

    [[nodiscard]] bool is_remote() const override { return true; }

    [[nodiscard]] std::string describe(const std::string& path) const override {
        return contains(path, "/")
                   ? fmt::format("{} in the ConfigMap {}", base_name(path), config_map_of(path))
                   : "the ConfigMap " + path;
    }

    Strings declared_inputs(const Json& job) override {
        Strings paths;
        for (const ConfigMapReferences references(job, settings_.container);
             const std::string& path : references.paths()) {
            const std::string name = config_map_of(path);
            if (base_name(path) != all_keys) {
                paths.push_back(path);
                continue;
            }
            fetch(name);
            for (const auto& entry : maps_.contains(name) ? maps_[name] : Entries()) {
                paths.push_back(name + "/" + entry.first);
            }
        }
        std::erase_if(paths, is_certificate);
        return paths;
    }

private:
    using Entries = std::map<std::string, std::string>;

    static std::set<std::string> config_maps_of(const Strings& paths) {
        std::set<std::string> names;
        std::ranges::transform(paths, std::inserter(names, names.end()), config_map_of);
        return names;
    }

    KubeClient& api() {
        if (!api_) {
            api_ = std::make_unique<KubeClient>(reconnect(settings_.kubeconfig, location_));
        }
        return *api_;
    }

    [[nodiscard]] std::string url_of(const std::string& name) const {
        return core_path(location_["namespace"].text(), "configmaps/" + url_escape(name));
    }

    void fetch(const std::string& name) {
        store_response(name, send_and_await(api(), "GET", url_of(name)));
    }

    void store_response(const std::string& name, const KubeResponse& reply) {
        if (reply.status == 403) {
            forbidden_.insert(name);
        }
        if (reply.fault && reply.status != 404) {
            return;
        }
        Entries& entries = maps_[name] = {};
        for (const std::string_view field : {"data", "binaryData"}) {
            for (const auto& [key, value] : reply.body[field].members()) {
                entries[key] = value.text();
            }
        }
    }

    [[nodiscard]] std::optional<InputFile> file_at(const std::string& path) const {
        const auto map = maps_.find(config_map_of(path));
        if (map == maps_.end()) {
            return std::nullopt;
        }
        Json content;
        for (const auto& [key, value] : map->second) {
            if (!contains(path, "/") || key == base_name(path)) {
                content.member(key) = value;
            }
        }
        const std::string bytes = content.dump();
        return content.is_null()
                   ? std::nullopt
                   : std::optional(InputFile{std::to_string(stable_hash(bytes)), bytes});
    }

    KubernetesSettings settings_;
    Json location_;
    /// The last known content of each ConfigMap. A ConfigMap that does not exist has no entries.
    std::map<std::string, Entries> maps_;
    std::set<std::string> forbidden_;
    int in_flight_ = 0;
    Clock::time_point polled_at_ = Clock::now();
    std::unique_ptr<KubeClient> api_;
};

} // namespace

std::unique_ptr<InputReader> config_map_reader(const KubernetesSettings& settings,
                                               const BaseJob& base) {
    return std::make_unique<ConfigMapReader>(settings, base.location);
}

} // namespace ztune::kube
