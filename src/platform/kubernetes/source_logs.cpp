#include "platform/kubernetes/source_logs.hpp"

#include "platform/kubernetes/await.hpp"
#include "platform/kubernetes/status.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

/// From each end of the ranks.
constexpr std::ptrdiff_t pods_per_end = 2;
/// Of a longer log, only about this much of the end is kept.
constexpr std::size_t max_log_size = std::size_t{32} << 20U;

void append_keeping_tail(std::string& text, std::string_view bytes) {
    text += bytes;
    if (text.size() > 2 * max_log_size) {
        const std::size_t from = text.size() - max_log_size;
        const std::size_t line = text.find('\n', from);
        text.erase(0, line == std::string::npos ? from : line + 1);
    }
}

std::vector<LogStream> streams_to_read(const KubeJobSnapshot& sighting) {
    std::vector<LogStream> streams = sighting.status.streams;
    std::erase_if(streams, [&](const LogStream& stream) {
        return stream.superseded || !sighting.containers.at(stream.name).has_run;
    });
    if (std::ssize(streams) > 2 * pods_per_end) {
        streams.erase(streams.begin() + pods_per_end, streams.end() - pods_per_end);
    }
    return streams;
}

} // namespace

void read_source_logs(const Connection& connection, const std::string& container,
                      SourceJob& original) {
    KubeClient api(connection);
    const JobKind& kind = kind_of(original.job);
    const std::string path = "/api/v1/namespaces/" + url_escape(connection.name_space) + "/pods";
    const std::string selector = kind.job_label + "=" + original.job["metadata"]["name"].text();
    const KubeResponse listed = await_with_retries(api, [&](KubeClient::Callback done) {
        api.list(path + "?labelSelector=" + url_escape(selector), std::move(done), "managedFields");
    });
    std::vector<const Json*> pods;
    for (const Json& pod : listed.body["items"].items()) {
        pods.push_back(&pod);
    }
    const KubeJobSnapshot sighting =
        take_snapshot(kind, original.job, pods, container, "", listed.date);
    std::optional<Fault> fault = listed.fault;
    for (const LogStream& stream : streams_to_read(sighting)) {
        SourceJob::Log log{stream.name, ""};
        const std::string query = fmt::format("{}/{}/log?container={}", path,
                                              url_escape(sighting.containers.at(stream.name).pod),
                                              url_escape(sighting.containers.at(stream.name).name));
        const KubeResponse reply = await_response(api, [&](KubeClient::Callback done) {
            api.stream(
                query, [&](std::string_view bytes) { append_keeping_tail(log.text, bytes); },
                std::move(done));
        });
        if (reply.fault) {
            fault = reply.fault;
        } else {
            original.logs.push_back(std::move(log));
        }
    }
    const JobStatus& status = sighting.status;
    original.succeeded = status.phase == JobStatus::Phase::ended && !status.failure &&
                         !status.logs_missing && !fault;
    if (original.logs.empty()) {
        original.no_logs_reason = fault ? "the base job's log cannot be read: " + fault->message
                                        : "the base job has no pod that has run";
    }
}

} // namespace ztune::kube
