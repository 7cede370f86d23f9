#include "platform/kubernetes/manifest.hpp"

#include "core/template.hpp"
#include "util/error.hpp"
#include "util/unicode.hpp"
#include "util/yaml.hpp"

namespace ztune::kube {
namespace {

/// kubectl reads YAML 1.1, where `yes` is a boolean and `0644` is octal.
Json parse_plain_scalar(const std::string& text) {
    if (one_of(lower(text), {"yes", "on", "no", "off"})) {
        return one_of(lower(text), {"yes", "on"});
    }
    const bool octal = text.size() > 1 && text[0] == '0' && is_digits(text);
    const Value value = Value::parse_scalar(octal ? "0o" + text.substr(1) : text);
    if (value.is_integer()) {
        return value.integer();
    }
    return value.is_text() ? Json(text) : value.to_json();
}

/// These fields of jobs and pods are always integers or booleans. Templating tools and quoting can
/// turn them into strings, which the server rejects.
constexpr std::string_view typed_fields =
    "replicas parallelism completions backoffLimit backoffLimitPerIndex maxFailedIndexes "
    "activeDeadlineSeconds ttlSecondsAfterFinished suspend manualSelector minReplicas maxReplicas "
    "maxRestarts nProcPerNode rdzvPort standalone minAvailable scheduleTimeoutSeconds "
    "terminationGracePeriodSeconds tolerationSeconds priority weight maxSkew containerPort "
    "hostPort "
    "port defaultMode mode runAsUser runAsGroup fsGroup runAsNonRoot privileged readOnly "
    "readOnlyRootFilesystem allowPrivilegeEscalation optional hostNetwork hostIPC hostPID "
    "shareProcessNamespace automountServiceAccountToken enableServiceLinks stdin tty "
    "initialDelaySeconds periodSeconds timeoutSeconds successThreshold failureThreshold "
    "expirationSeconds numNodes numProcPerNode slotsPerWorker runLauncherAsWorker "
    "enableDynamicWorker enableDNSHostnames publishNotReadyAddresses jobIndex podIndex";

/// The items and map values under these fields are always strings.
constexpr std::string_view text_fields =
    "command args labels matchLabels annotations nodeSelector volumeAttributes options";

Json manifest_to_json(const Yaml& node, const std::string& file, bool as_text) {
    if (node.is_scalar()) {
        try {
            Template::parse(node.text);
        } catch (const Error& error) {
            fail("{}:{}:{}: {}", file, node.line, node.column, error.what());
        }
        return node.quoted || as_text ? Json(node.text) : parse_plain_scalar(node.text);
    }
    Json json = node.is_null() ? Json() : Json::array();
    for (const Yaml& item : node.items) {
        json.push(manifest_to_json(item, file, as_text));
    }
    if (node.is_map()) {
        json = Json::object();
    }
    for (const auto& [key, value] : node.entries) {
        const bool text = in_word_list(key.text, text_fields) ||
                          (value.is_scalar() && (as_text || in_word_list(key.text, "name value")));
        Json member = manifest_to_json(value, file, text);
        if (!text && member.is_string() && in_word_list(key.text, typed_fields)) {
            const Json typed = parse_plain_scalar(std::string(trim(member.text())));
            member = typed.is_string() || typed.is_null() ? member : typed;
        }
        json.members().push_back({key.text, std::move(member)});
    }
    return json;
}

} // namespace

Json parse_manifest(std::string_view text, const std::string& file, const JobKind* kind) {
    std::vector<Yaml> documents;
    for (const Yaml& document : parse_yaml(text, file)) {
        const bool list = document["kind"].text.ends_with("List");
        const std::vector<Yaml> items = list ? document["items"].items : std::vector{document};
        documents.insert(documents.end(), items.begin(), items.end());
    }
    std::vector<const Yaml*> jobs;
    Strings found;
    for (const Yaml& document : documents) {
        const JobKind* const known = find_kind(document["kind"].text, document["apiVersion"].text);
        if (known != nullptr && (kind == nullptr || kind->name == known->name) &&
            normalize_keyword(document["apiVersion"].text) == known->api_version) {
            jobs.push_back(&document);
        }
        if (!document["kind"].text.empty()) {
            found.push_back(
                fmt::format("{} ({})", document["kind"].text, document["apiVersion"].text));
        }
    }
    if (jobs.empty()) {
        fail("{} holds no {}{}", file, kind != nullptr ? kind->name : join_with_or(kind_names()),
             found.empty() ? "" : ", only " + join(found, ", "));
    }
    if (jobs.size() > 1) {
        fail("{}:{}:{}: this is a second job; keep one in the file, or choose with "
             "job.kubernetes.kind",
             file, jobs[1]->line, jobs[1]->column);
    }
    Json job = manifest_to_json(*jobs[0], file, false);
    job.member("kind") = kind_of(job).name;
    return job;
}

} // namespace ztune::kube
