#include "backend/kubernetes/base_job.hpp"

#include "backend/kubernetes/api.hpp"
#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/manifest.hpp"
#include "util/files.hpp"
#include "util/yaml.hpp"

namespace ztune::kube {
namespace {

Json read_from_file(const fs::path& file, const Kind* kind) {
    if (std::error_code ignored; !fs::exists(file, ignored)) {
        throw BaseJobMissing(
            fmt::format("job.kubernetes.file: {} does not exist", display_path(file)));
    }
    return parse_manifest(read_yaml_text(file), display_path(file), kind);
}

Json read_from_cluster(const Connection& connection, const std::string& name, const Kind* only) {
    Api api(connection);
    std::vector<Json> found;
    Strings tried;
    Strings forbidden;
    for (const Kind& kind : known_kinds()) {
        if (only != nullptr && only != &kind) {
            continue;
        }
        Reply reply = api.get_now(jobs_path(kind, connection.name_space, name));
        tried.push_back(kind.name);
        if (!reply.fault) {
            reply.body.member("apiVersion") = kind.api_version;
            reply.body.member("kind") = kind.name;
            found.push_back(std::move(reply.body));
        } else if (reply.status == 403) {
            forbidden.push_back(kind.name);
        } else if (reply.fault->passes() || reply.fault->kind == Fault::Kind::credentials) {
            throw Unavailable(reply.fault->message);
        } else if (reply.status != 404) {
            throw Error(reply.fault->message);
        }
    }
    if (found.empty()) {
        throw BaseJobMissing(fmt::format(
            "there is no {} named '{}' in the namespace '{}'{}{}", join(tried, " or "), name,
            connection.name_space,
            connection.context.empty() ? "" : " of context '" + connection.context + "'",
            forbidden.empty() ? ""
                              : " that this account may read; reading is forbidden for " +
                                    join(forbidden, " and ")));
    }
    if (found.size() > 1) {
        fail("both a {} and a {} are named '{}'; choose with job.kubernetes.kind",
             found[0]["kind"].text(), found[1]["kind"].text(), name);
    }
    return found[0];
}

} // namespace

BaseJob load_base_job(const KubernetesSettings& settings) {
    const Kind* const kind = find_kind(settings.kind);
    if (kind == nullptr && !settings.kind.empty()) {
        fail("job.kubernetes.kind: '{}' is not known{}", settings.kind,
             suggestion(settings.kind, kind_names()));
    }
    const bool from_file = !settings.file.empty();
    Json job = from_file ? read_from_file(settings.file, kind) : Json();
    Connection connection = connect(settings.kubeconfig, settings.context);
    const Strings name_spaces{settings.name_space, job["metadata"]["namespace"].text(),
                              connection.name_space, "default"};
    connection.name_space = *std::ranges::find_if_not(name_spaces, &std::string::empty);
    if (!from_file) {
        job = read_from_cluster(connection, settings.name, kind);
    }
    if (!settings.submit_name_space.empty()) {
        connection.name_space = settings.submit_name_space;
    }
    return {without_identity(kind_of(job), job), connection.place(), from_file};
}

} // namespace ztune::kube
