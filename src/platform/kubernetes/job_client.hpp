#pragma once

#include "platform/kubernetes/client.hpp"
#include "platform/kubernetes/deadline.hpp"

namespace ztune::kube {

/// Creates, finds and deletes one study's jobs, each with the ConfigMap that holds its files.
class JobClient {
public:
    using Callback = std::function<void(Event)>;

    /// `api` and `kind` must outlive this object.
    JobClient(KubeClient& api, const JobKind& kind, std::string study_id, bool have_files)
        : api_(&api), kind_(&kind), study_id_(std::move(study_id)), have_files_(have_files) {}

    /// Returns the job as it is submitted, with its files, identity and deadlines. Throws `Error`
    /// if the files cannot be mounted.
    [[nodiscard]] Json make_manifest(const JobRef& job, const Submission& submission) const;

    /// These report the same events as the methods of `Backend`.
    void submit(const JobRef& job, const Submission& submission, const Callback& done);
    void find(const JobRef& job, const Callback& done);
    /// Reports `Done` once the server has accepted the deletion, and `NotFound` if the job is not
    /// this study's.
    void remove(const JobRef& job, const Callback& done);

    /// Gives the jobs that are submitted from now on at least this long to start.
    void raise_start_allowance(Duration time) { allowance_.time = std::max(allowance_.time, time); }
    /// Reads a pod that timed out waiting for its leader, so that later pods can wait without a
    /// limit.
    void disable_leader_timeout(const std::string& pod);

    [[nodiscard]] std::string path(const std::string& name = "") const;
    /// Returns the URL path of a core resource in the study's namespace.
    [[nodiscard]] std::string core_path(std::string_view resource) const;

private:
    [[nodiscard]] bool has_study_label(const Json& job) const;
    /// Returns a fault unless the response holds a job.
    [[nodiscard]] std::optional<Fault> response_fault(const KubeResponse& reply) const;
    void create_config_map(const JobRef& job, const Json& files, const Callback& done);
    void delete_by_uid(const JobRef& job, const Callback& done);

    KubeClient* api_;
    const JobKind* kind_;
    std::string study_id_;
    bool have_files_;
    StartAllowance allowance_;
    /// Maps the name of each job that was found without its ConfigMap to the job's uid.
    std::map<std::string, std::string> missing_config_map_;
};

} // namespace ztune::kube
