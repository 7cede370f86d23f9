#include "platform/local/platform.hpp"

#include "platform/local/format.hpp"
#include "platform/local/job_folder.hpp"
#include "util/environment.hpp"
#include "util/yaml.hpp"

namespace ztune::local {

BaseJob LocalPlatform::load_base_job() const {
    std::error_code error;
    const fs::path workdir = fs::canonical(settings_.workdir, error);
    if (error || !fs::is_directory(workdir)) {
        fail("job.local.workdir: {} is not a folder", settings_.workdir.string());
    }
    return {Json::object({{"command", settings_.command},
                          {"env", settings_.env},
                          {"workdir", replace_all(workdir.string(), "${{", "$${{")}}),
            Json::object(), true};
}

void LocalPlatform::make_comparable(Json& job) const {
    // A copy of the project in another folder still counts as the same job.
    job.member("workdir") = settings_.workdir_as_written;
}

JobTemplate LocalPlatform::make_job_template(const Spec& /*spec*/, const BaseJob& base) const {
    return {base.job, std::make_unique<LocalFormat>(), {}, {}};
}

void LocalPlatform::check_job(const Json& job) const {
    for (const auto& [key, value] : job.members()) {
        if (!one_of(key, {"command", "env", "workdir"})) {
            fail("a local job has only command, env and workdir, not '{}'", key);
        }
    }
    if (std::ranges::any_of(job["command"].items(), [](const Json& word) {
            return word.is_container() || word.is_null();
        })) {
        fail("the command must be text or a list of words");
    }
    if (!(job["env"].is_object() || job["env"].is_null()) ||
        std::ranges::any_of(job["env"].members(), &Json::is_container, &Json::Member::value)) {
        fail("the env must be a map of names to values");
    }
}

std::string LocalPlatform::export_job(const BaseJob& /*base*/, const std::string& /*name*/,
                                      const Submission& submission, Strings& /*warnings*/) const {
    // The result is written as in a spec, where null unsets a variable.
    Json job = submission.job;
    for (auto& [name, value] : job.member("env").members()) {
        value = value == Json(false) ? Json() : value;
    }
    if (job["env"].members().empty()) {
        job.erase("env");
    }
    return to_yaml(job);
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

void LocalPlatform::check_can_run(const BaseJob& base) const {
    const std::string workdir = Template::parse(base.job["workdir"].text()).evaluate({}).text();
    if (std::error_code ignored; !fs::is_directory(workdir, ignored)) {
        fail("the study's jobs run in {}, which is gone; if it was moved, continue with 'ztune run "
             "SPEC'",
             workdir);
    }
}

std::string LocalPlatform::database_origin(const fs::path& database) const {
    return database.string();
}

std::vector<Orphan> LocalPlatform::find_orphans(const BaseJob& /*base*/,
                                                const OrphanQuery& query) const {
    std::vector<Orphan> orphans;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(query.jobs_folder, ignored)) {
        const std::string name = entry.path().filename();
        const JobFolder folder(entry.path());
        // Folders that belong to other users are skipped.
        if (query.known_jobs.contains(name) || !folder.is_owned_by_user()) {
            continue;
        }
        const fs::path database = folder.database();
        const bool has_other_owner =
            fs::exists(database, ignored) && !fs::equivalent(database, query.origin, ignored);
        if (!has_other_owner && folder.has_processes()) {
            orphans.push_back({{name, folder.path().string()},
                               "",
                               folder.variable(PlatformTraits::gpus_variable)});
        }
    }
    return orphans;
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
