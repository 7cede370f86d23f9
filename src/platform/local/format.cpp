#include "platform/local/format.hpp"

#include "platform/job_fields.hpp"
#include "util/error.hpp"

namespace ztune::local {

std::vector<ProcessSpec> LocalFormat::processes(const Json& job) const {
    if (job["command"].text().empty() && job["command"].items().empty()) {
        fail("the job has no command");
    }
    ProcessSpec process;
    process.label = "the local command";
    process.is_script = job["command"].is_string();
    process.command = process.is_script ? Strings{job["command"].text()} : job["command"].texts();
    process.env = read_job_env(job);
    return {process};
}

void LocalFormat::set_processes(const std::vector<ProcessSpec>& specs, Json& job) const {
    const ProcessSpec& process = specs.at(0);
    job.member("command") = process.is_script ? Json(process.command.at(0)) : Json(process.command);
    write_job_env(process.env, job);
}

} // namespace ztune::local
