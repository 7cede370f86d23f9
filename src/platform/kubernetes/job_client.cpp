#include "platform/kubernetes/job_client.hpp"

#include "io/log.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/config_files.hpp"

namespace ztune::kube {

std::string JobClient::path(const std::string& name) const {
    return jobs_path(*kind_, api_->connection().name_space, name);
}

std::string JobClient::core_path(std::string_view resource) const {
    return kube::core_path(api_->connection().name_space, resource);
}

bool JobClient::has_study_label(const Json& job) const {
    return job["metadata"]["labels"][study_label].text() == study_id_;
}

std::optional<Fault> JobClient::response_fault(const KubeResponse& reply) const {
    if (!reply.fault && reply.body["metadata"]["uid"].text().empty()) {
        return Fault{Fault::Kind::transient, api_->connection().server + " did not send the job"};
    }
    return reply.fault;
}

Json JobClient::make_manifest(const JobRef& job, const Submission& submission) const {
    Json manifest = submission.job;
    if (have_files_) {
        mount_files(*kind_, manifest, config_map_name(job.name));
    }
    manifest =
        add_identity(*kind_, std::move(manifest), job, study_id_, api_->connection().name_space);
    set_deadlines(*kind_, manifest, submission.timeout, allowance_);
    return manifest;
}

void JobClient::submit(const JobRef& job, const Submission& submission, const Callback& done) {
    Json files = Json::object();
    for (const auto& [name, text] : submission.files) {
        files.member(name) = text;
    }
    if (const auto job_uid = missing_config_map_.extract(job.name)) {
        create_config_map({job.name, job_uid.mapped(), job.trial}, files, done);
        return;
    }
    Json manifest;
    try {
        manifest = make_manifest(job, submission);
    } catch (const Error& error) {
        done({job.name, Fault{Fault::Kind::rejected, error.what()}});
        return;
    }
    // Without Strict, the server would drop a misspelled field, and every trial would be the same.
    api_->send("POST", path() + "?fieldValidation=Strict", manifest,
               [this, job, files, done](const KubeResponse& reply) {
                   const std::string& uid = reply.body["metadata"]["uid"].text();
                   if (const auto fault = response_fault(reply)) {
                       done({job.name, *fault});
                   } else if (!has_study_label(reply.body)) {
                       done({job.name,
                             Fault{Fault::Kind::rejected,
                                   "the server removed the study's label from the job " + job.name +
                                       ", so ztune cannot follow it; delete it by hand"}});
                   } else if (have_files_) {
                       create_config_map({job.name, uid, job.trial}, files, done);
                   } else {
                       done({job.name, Accepted{uid}});
                   }
               });
}

// The job is created first and owns the ConfigMap, so the ConfigMap can never be left behind. The
// pods wait until it exists.
void JobClient::create_config_map(const JobRef& job, const Json& files, const Callback& done) {
    const Json owner = Json::object({{"apiVersion", kind_->api_version},
                                     {"kind", kind_->name},
                                     {"name", job.name},
                                     {"uid", job.id}});
    const Json labels = Json::object({{"app.kubernetes.io/managed-by", "ztune"},
                                      {std::string(study_label), study_id_},
                                      {"ztune/trial", std::to_string(job.trial)}});
    const Json config_map =
        Json::object({{"apiVersion", "v1"},
                      {"kind", "ConfigMap"},
                      {"metadata", Json::object({{"name", config_map_name(job.name)},
                                                 {"labels", labels},
                                                 {"ownerReferences", Json::array({owner})}})},
                      {"data", files}});
    api_->send("POST", core_path("configmaps"), config_map,
               [this, job, done](const KubeResponse& reply) {
                   if (!reply.fault) {
                       done({job.name, Accepted{job.id}});
                       return;
                   }
                   const Fault fault{reply.fault->kind,
                                     "the ConfigMap for patch.files: " + reply.fault->message};
                   if (fault.is_transient() || fault.kind == Fault::Kind::credentials) {
                       done({job.name, fault});
                       return;
                   }
                   // A refused submission must leave no job, so the job is deleted.
                   delete_by_uid(job, [done, fault](Event deleted) {
                       if (std::holds_alternative<Done>(deleted.payload)) {
                           deleted.payload = fault;
                       }
                       done(std::move(deleted));
                   });
               });
}

void JobClient::disable_leader_timeout(const std::string& pod) {
    // The informer does not cache commands, so the pod is read again. This uses a list, because the
    // account may lack `get` on pods.
    api_->list(core_path("pods?fieldSelector=") + url_escape("metadata.name=" + pod),
               [this](const KubeResponse& reply) {
                   if (const Json& found = reply.body.at("/items/0"); found.is_object()) {
                       allowance_.leader_wait_pod = found;
                   }
               });
}

void JobClient::find(const JobRef& job, const Callback& done) {
    missing_config_map_.erase(job.name);
    api_->send("GET", path(job.name), {}, [this, job, done](const KubeResponse& reply) {
        const std::string uid = reply.body["metadata"]["uid"].text();
        if (reply.status == 404) {
            done({job.name, NotFound{}});
        } else if (const auto fault = response_fault(reply)) {
            done({job.name, *fault});
        } else if (!have_files_ || !has_study_label(reply.body)) {
            // A job without the label is never listed, so it will count as lost.
            done({job.name, Accepted{uid}});
        } else {
            api_->send("GET", core_path("configmaps/" + config_map_name(job.name)), {},
                       [this, job, uid, done](const KubeResponse& files) {
                           if (files.fault && files.status != 404) {
                               done({job.name, *files.fault});
                           } else if (files.body.at("/metadata/ownerReferences/0/uid").text() ==
                                      uid) {
                               done({job.name, Accepted{uid}});
                           } else {
                               missing_config_map_[job.name] = uid;
                               done({job.name, NotFound{}});
                           }
                       });
        }
    });
}

void JobClient::remove(const JobRef& job, const Callback& done) {
    api_->send("GET", path(job.name), {}, [this, job, done](const KubeResponse& reply) {
        if (reply.status == 404) {
            done({job.name, Done{}});
        } else if (const auto fault = response_fault(reply)) {
            done({job.name, *fault});
        } else if (has_study_label(reply.body)) {
            delete_by_uid({job.name, reply.body["metadata"]["uid"].text(), job.trial}, done);
        } else {
            log_warning(fmt::format(
                "the job {} does not carry this study's label, so it is left alone", job.name));
            done({job.name, NotFound{}});
        }
    });
}

void JobClient::delete_by_uid(const JobRef& job, const Callback& done) {
    // Without a propagation policy, a Job's pods would be orphaned. The uid protects any other job
    // of this name.
    const Json options = Json::object({{"apiVersion", "v1"},
                                       {"kind", "DeleteOptions"},
                                       {"propagationPolicy", "Background"},
                                       {"preconditions", Json::object({{"uid", job.id}})}});
    api_->send("DELETE", path(job.name), options, [job, done](const KubeResponse& reply) {
        done(reply.fault && reply.status != 404 ? Event{job.name, *reply.fault}
                                                : Event{job.name, Done{}});
    });
}

} // namespace ztune::kube
