#include "backend/kubernetes/jobs.hpp"

#include "backend/kubernetes/clone.hpp"
#include "backend/kubernetes/config_files.hpp"
#include "util/error.hpp"
#include "util/log.hpp"

namespace ztune::kube {

std::string Jobs::path(const std::string& name) const {
    return jobs_path(*kind_, api_->connection().name_space, name);
}

std::string Jobs::core_path(std::string_view plural) const {
    return fmt::format("/api/v1/namespaces/{}/{}", url_escape(api_->connection().name_space),
                       plural);
}

bool Jobs::is_ours(const Json& job) const {
    return job["metadata"]["labels"][study_label].text() == study_id_;
}

std::optional<Fault> Jobs::fault_in(const Reply& reply) const {
    if (!reply.fault && reply.body["metadata"]["uid"].text().empty()) {
        return Fault{Fault::Kind::passing, api_->connection().server + " did not send the job"};
    }
    return reply.fault;
}

void Jobs::submit(const JobRef& job, const Submission& submission, const Answer& answer) {
    Json files = Json::object();
    for (const auto& [name, text] : submission.files) {
        files.member(name) = text;
    }
    if (const auto made = half_made_.extract(job.name)) {
        add_files({job.name, made.mapped(), job.trial}, files, answer);
        return;
    }
    Json manifest = submission.job;
    try {
        if (have_files_) {
            mount_files(*kind_, manifest, config_map_name(job.name));
        }
        manifest = with_identity(*kind_, std::move(manifest), job, study_id_,
                                 api_->connection().name_space);
        set_deadlines(*kind_, manifest, submission.timeout, allowance_);
    } catch (const Error& error) {
        answer({job.name, Fault{Fault::Kind::rejected, error.what()}});
        return;
    }
    // Without Strict, a misspelled field is dropped and every trial is the same.
    api_->send("POST", path() + "?fieldValidation=Strict", manifest,
               [this, job, files, answer](const Reply& reply) {
                   const std::string& uid = reply.body["metadata"]["uid"].text();
                   if (const auto fault = fault_in(reply)) {
                       answer({job.name, *fault});
                   } else if (!is_ours(reply.body)) {
                       answer(
                           {job.name, Fault{Fault::Kind::rejected,
                                            "the server took the label off the job " + job.name +
                                                ", so ztune cannot follow it; delete it by hand"}});
                   } else if (have_files_) {
                       add_files({job.name, uid, job.trial}, files, answer);
                   } else {
                       answer({job.name, Accepted{uid}});
                   }
               });
}

// The job comes first and owns the ConfigMap, so no moment leaves one behind. A pod waits for it.
void Jobs::add_files(const JobRef& job, const Json& files, const Answer& answer) {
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
               [this, job, answer](const Reply& reply) {
                   if (!reply.fault) {
                       answer({job.name, Accepted{job.id}});
                       return;
                   }
                   const Fault fault{reply.fault->kind,
                                     "the ConfigMap for patch.files: " + reply.fault->message};
                   if (fault.passes() || fault.kind == Fault::Kind::credentials) {
                       answer({job.name, fault});
                       return;
                   }
                   // A refused submit leaves no job.
                   erase(job, [answer, fault](Event erased) {
                       if (std::holds_alternative<Done>(erased.what)) {
                           erased.what = fault;
                       }
                       answer(std::move(erased));
                   });
               });
}

void Jobs::wait_longer_than(const std::string& pod) {
    // The mirror keeps no commands, and the account may be allowed only to list pods.
    api_->list(core_path("pods?fieldSelector=") + url_escape("metadata.name=" + pod),
               [this](const Reply& reply) {
                   if (const Json& found = reply.body.at("/items/0"); found.is_object()) {
                       allowance_.pod_that_gave_up = found;
                   }
               });
}

void Jobs::find(const JobRef& job, const Answer& answer) {
    half_made_.erase(job.name);
    api_->send("GET", path(job.name), {}, [this, job, answer](const Reply& reply) {
        const std::string uid = reply.body["metadata"]["uid"].text();
        if (reply.status == 404) {
            answer({job.name, Absent{}});
        } else if (const auto fault = fault_in(reply)) {
            answer({job.name, *fault});
        } else if (!have_files_ || !is_ours(reply.body)) {
            answer(
                {job.name, Accepted{uid}}); // one without the label is in no list, and so is lost
        } else {
            api_->send("GET", core_path("configmaps/" + config_map_name(job.name)), {},
                       [this, job, uid, answer](const Reply& files) {
                           if (files.fault && files.status != 404) {
                               answer({job.name, *files.fault});
                           } else if (files.body.at("/metadata/ownerReferences/0/uid").text() ==
                                      uid) {
                               answer({job.name, Accepted{uid}});
                           } else {
                               half_made_[job.name] = uid;
                               answer({job.name, Absent{}});
                           }
                       });
        }
    });
}

void Jobs::remove(const JobRef& job, const Answer& answer) {
    api_->send("GET", path(job.name), {}, [this, job, answer](const Reply& reply) {
        if (reply.status == 404) {
            answer({job.name, Done{}});
        } else if (const auto fault = fault_in(reply)) {
            answer({job.name, *fault});
        } else if (is_ours(reply.body)) {
            erase({job.name, reply.body["metadata"]["uid"].text(), job.trial}, answer);
        } else {
            log_warning(fmt::format(
                "the job {} does not carry this study's label, so it is left alone", job.name));
            answer({job.name, Absent{}});
        }
    });
}

void Jobs::erase(const JobRef& job, const Answer& answer) {
    // Without a policy a Job's pods are orphaned. The uid spares any other job of this name.
    const Json options = Json::object({{"apiVersion", "v1"},
                                       {"kind", "DeleteOptions"},
                                       {"propagationPolicy", "Background"},
                                       {"preconditions", Json::object({{"uid", job.id}})}});
    api_->send("DELETE", path(job.name), options, [job, answer](const Reply& reply) {
        answer(reply.fault && reply.status != 404 ? Event{job.name, *reply.fault}
                                                  : Event{job.name, Done{}});
    });
}

} // namespace ztune::kube
