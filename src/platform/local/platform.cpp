#include "platform/local/platform.hpp"

#include "platform/local/format.hpp"
#include "platform/local/job_folder.hpp"
#include "util/environment.hpp"
#include "util/yaml_writer.hpp"

namespace ztune::local {

void LocalPlatform::make_comparable(Json& job) const {
    // A checkout in another folder runs the same job.
    job.member("workdir") = settings_.workdir_as_written;
}

JobTemplate LocalPlatform::make_job_template(const Spec& /*spec*/, const BaseJob& base) const {
    return {base.job, std::make_unique<LocalFormat>(), {}, {}};
}

fs::path LocalPlatform::files_folder(const BaseJob& /*base*/, const fs::path& jobs_folder,
                                     const std::string& job_name) const {
    return JobFolder(jobs_folder / job_name).files_dir();
}

std::string LocalPlatform::export_job(const BaseJob& /*base*/, const std::string& /*name*/,
                                      const Submission& submission, Strings& /*warnings*/) const {
    return to_yaml(to_spec_form(submission.job));
}

InputLocation LocalPlatform::input_location(const BaseJob& base) const {
    return {local_input_reader(), Template::parse(base.job["workdir"].text()).evaluate({}).text(),
            "."};
}

isolation::JobHost LocalPlatform::job_host(const Json& job, const std::string& /*name*/,
                                           InputCache& inputs) const {
    isolation::JobHost host = shared_file_system_host(job["workdir"].text(), inputs);
    host.runs_locally = true;
    return host;
}

std::map<std::string, std::string>
LocalPlatform::inherited_variables(const Json& /*job*/, InputCache& /*inputs*/) const {
    return environment_variables();
}

std::string LocalPlatform::database_origin(const fs::path& database) const {
    return database.string();
}

std::optional<Time> LocalPlatform::submitter_time(const fs::path& job_folder) const {
    return JobFolder(job_folder).submitter_time();
}

bool LocalPlatform::has_end_record(const fs::path& job_folder) const {
    return JobFolder(job_folder).has_end_record();
}

void LocalPlatform::erase_job_folder(const fs::path& job_folder) const {
    JobFolder(job_folder).erase();
}

} // namespace ztune::local
