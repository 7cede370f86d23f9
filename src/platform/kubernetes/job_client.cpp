#include "platform/kubernetes/job_client.hpp"

#include "io/log.hpp"
#include "platform/kubernetes/clone.hpp"
#include "platform/kubernetes/config_files.hpp"

namespace ztune::kube {

std::string JobClient::path(const std::string& name) const {
    return jobs_path(*kind_, api_->connection().name_space, name);
}

std::string JobClient::core_path(std::string_view plural) const {
    return kube::core_path(api_->connection().name_space, plural);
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

void JobClient::submit(const JobRef& job, const Submission& submission, const Callback& answer) {
    Json files = Json::object();
    for (const auto& [name, text] : submission.files) {
        files.member(name) = text;
    }
    if (const auto made = missing_config_map_.extract(job.name)) {
        create_config_map({job.name, made.mapped(), job.trial}, files, answer);
        return;
    }
    Json manifest;
    try {
        manifest = make_manifest(job, submission);
    } catch (const Error& error) {
        answer({job.name, Fault{Fault::Kind::rejected, error.what()}});
        return;
    }
    // Without Strict, a misspelled field is dropped and every trial is the same.
    api_->send("POST", path() + "?fieldValidation=Strict", manifest,
               [this, job, files, answer](const KubeResponse& reply) {
                   const std::string& uid = reply.body["metadata"]["uid"].text();
                   if (const auto fault = response_fault(reply)) {
                       answer({job.name, *fault});
                   } else if (!has_study_label(reply.body)) {
                       answer(
                           {job.name, Fault{Fault::Kind::rejected,
                                            "the server took the label off the job " + job.name +
                                                ", so ztune cannot follow it; delete it by hand"}});
                   } else if (have_files_) {
                       create_config_map({job.name, uid, job.trial}, files, answer);
                   } else {
                       answer({job.name, Accepted{uid}});
                   }
               });
}

// The job comes first and owns the ConfigMap, so no moment leaves one behind. A pod waits for it.
void JobClient::create_config_map(const JobRef& job, const Json& files, const Callback& answer) {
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
               [this, job, answer](const KubeResponse& reply) {
                   if (!reply.fault) {
                       answer({job.name, Accepted{job.id}});
                       return;
                   }
                   const Fault fault{reply.fault->kind,
                                     "the ConfigMap for patch.files: " + reply.fault->message};
                   if (fault.is_transient() || fault.kind == Fault::Kind::credentials) {
                       answer({job.name, fault});
                       return;
                   }
                   // A refused submit leaves no job.
                   delete_by_uid(job, [answer, fault](Event erased) {
                       if (std::holds_alternative<Done>(erased.payload)) {
                           erased.payload = fault;
                       }
                       answer(std::move(erased));
                   });
               });
}

void JobClient::disable_leader_timeout(const std::string& pod) {
    // The mirror keeps no commands, and the account may be allowed only to list pods.
    api_->list(core_path("pods?fieldSelector=") + url_escape("metadata.name=" + pod),
               [this](const KubeResponse& reply) {
                   if (const Json& found = reply.body.at("/items/0"); found.is_object()) {
                       allowance_.leader_wait_pod = found;
                   }
               });
}

void JobClient::find(const JobRef& job, const Callback& answer) {
    missing_config_map_.erase(job.name);
    api_->send("GET", path(job.name), {}, [this, job, answer](const KubeResponse& reply) {
        const std::string uid = reply.body["metadata"]["uid"].text();
        if (reply.status == 404) {
            answer({job.name, NotFound{}});
        } else if (const auto fault = response_fault(reply)) {
            answer({job.name, *fault});
        } else if (!have_files_ || !has_study_label(reply.body)) {
            answer(
                {job.name, Accepted{uid}}); // one without the label is in no list, and so is lost
        } else {
            api_->send("GET", core_path("configmaps/" + config_map_name(job.name)), {},
                       [this, job, uid, answer](const KubeResponse& files) {
                           if (files.fault && files.status != 404) {
                               answer({job.name, *files.fault});
                           } else if (files.body.at("/metadata/ownerReferences/0/uid").text() ==
                                      uid) {
                               answer({job.name, Accepted{uid}});
                           } else {
                               missing_config_map_[job.name] = uid;
                               answer({job.name, NotFound{}});
                           }
                       });
        }
    });
}

void JobClient::remove(const JobRef& job, const Callback& answer) {
    api_->send("GET", path(job.name), {}, [this, job, answer](const KubeResponse& reply) {
        if (reply.status == 404) {
            answer({job.name, Done{}});
        } else if (const auto fault = response_fault(reply)) {
            answer({job.name, *fault});
        } else if (has_study_label(reply.body)) {
            delete_by_uid({job.name, reply.body["metadata"]["uid"].text(), job.trial}, answer);
        } else {
            log_warning(fmt::format(
                "the job {} does not carry this study's label, so it is left alone", job.name));
            answer({job.name, NotFound{}});
        }
    });
}

void JobClient::delete_by_uid(const JobRef& job, const Callback& answer) {
    // Without a policy a Job's pods are orphaned. The uid spares any other job of this name.
    const Json options = Json::object({{"apiVersion", "v1"},
                                       {"kind", "DeleteOptions"},
                                       {"propagationPolicy", "Background"},
                                       {"preconditions", Json::object({{"uid", job.id}})}});
    api_->send("DELETE", path(job.name), options, [job, answer](const KubeResponse& reply) {
        answer(reply.fault && reply.status != 404 ? Event{job.name, *reply.fault}
                                                  : Event{job.name, Done{}});
    });
}

} // namespace ztune::kube
