#include "platform/local/format.hpp"

#include "platform/job_fields.hpp"
#include "util/error.hpp"

namespace ztune::local {

std::vector<ProcessSpec> LocalFormat::processes(const Json& job) const {
    if (job["command"].text().empty() && job["command"].items().empty()) {
        fail("the job has no command");
    }
    ProcessSpec slot;
    slot.label = "the local command";
    slot.is_script = job["command"].is_string();
    slot.command = slot.is_script ? Strings{job["command"].text()} : job["command"].texts();
    slot.env = read_job_env(job);
    return {slot};
}

void LocalFormat::set_processes(const std::vector<ProcessSpec>& slots, Json& job) const {
    const ProcessSpec& slot = slots.at(0);
    job.member("command") = slot.is_script ? Json(slot.command.at(0)) : Json(slot.command);
    write_job_env(slot.env, job);
}

} // namespace ztune::local
