#include "backend/kubernetes/own_logs.hpp"

#include "backend/kubernetes/await.hpp"
#include "backend/kubernetes/status.hpp"

#include <fmt/core.h>

namespace ztune::kube {
namespace {

/// From each end of the ranks.
constexpr std::ptrdiff_t pods_read = 2;
/// Of a longer log, only about this much of the end is kept.
constexpr std::size_t longest_log = std::size_t{32} << 20U;

void keep_end(std::string& text, std::string_view bytes) {
    text += bytes;
    if (text.size() > 2 * longest_log) {
        const std::size_t from = text.size() - longest_log;
        const std::size_t line = text.find('\n', from);
        text.erase(0, line == std::string::npos ? from : line + 1);
    }
}

std::vector<Stream> worth_reading(const Sighting& sighting) {
    std::vector<Stream> streams = sighting.status.streams;
    std::erase_if(streams, [&](const Stream& stream) {
        return stream.superseded || !sighting.containers.at(stream.name).has_run;
    });
    if (std::ssize(streams) > 2 * pods_read) {
        streams.erase(streams.begin() + pods_read, streams.end() - pods_read);
    }
    return streams;
}

} // namespace

void read_own_logs(const Connection& connection, const std::string& container, Original& original) {
    Api api(connection);
    const Kind& kind = kind_of(original.job);
    const std::string path = "/api/v1/namespaces/" + url_escape(connection.name_space) + "/pods";
    const std::string selector = kind.job_label + "=" + original.job["metadata"]["name"].text();
    const Reply listed = await_answer(api, [&](Api::Callback done) {
        api.list(path + "?labelSelector=" + url_escape(selector), std::move(done), "managedFields");
    });
    std::vector<const Json*> pods;
    for (const Json& pod : listed.body["items"].items()) {
        pods.push_back(&pod);
    }
    const Sighting sighting = sight(kind, original.job, pods, container, "", listed.date);
    std::optional<Fault> fault = listed.fault;
    for (const Stream& stream : worth_reading(sighting)) {
        Original::Log log{stream.name, ""};
        const std::string query = fmt::format("{}/{}/log?container={}", path,
                                              url_escape(sighting.containers.at(stream.name).pod),
                                              url_escape(sighting.containers.at(stream.name).name));
        const Reply reply = await_reply(api, [&](Api::Callback done) {
            api.stream(
                query, [&](std::string_view bytes) { keep_end(log.text, bytes); }, std::move(done));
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
        original.no_logs = fault ? "the base job's log cannot be read: " + fault->message
                                 : "the base job has no pod that has run";
    }
}

} // namespace ztune::kube
