#pragma once

#include "platform/batch/job_folder.hpp"
#include "platform/registry.hpp"

namespace ztune::batch {

struct BatchSettings {
    SchedulerKind kind = SchedulerKind::slurm;
    fs::path script;
    std::string script_as_written;
    /// The script's arguments and the scheduler's options. Both may contain templates.
    Json args = Json::array();
    Json options = Json::array();
    /// The folder in which jobs are submitted. With `ssh`, it is on that host and may be relative
    /// to the home folder.
    std::string workdir;
    std::string workdir_as_written = ".";
    /// Where the job folders are created, written like `workdir`. If empty, `workdir` is used.
    std::string jobs_dir;
    std::string ssh;
    /// Replaces the script's time limit.
    std::optional<Duration> walltime;
    bool auto_walltime = false;

    [[nodiscard]] std::string key() const {
        return kind == SchedulerKind::slurm ? "job.slurm" : "job.pbs";
    }
    [[nodiscard]] LoginShell& shell() const { return LoginShell::for_host(ssh); }
};

/// Runs jobs under Slurm or PBS, on this machine or through ssh.
class BatchPlatform : public Platform {
public:
    explicit BatchPlatform(BatchSettings settings) : settings_(std::move(settings)) {}

    [[nodiscard]] BaseJob load_base_job() const override;
    [[nodiscard]] Strings identity() const override;
    void make_comparable(Json& job) const override;
    [[nodiscard]] std::vector<std::pair<fs::path, std::string>> named_files() const override;
    [[nodiscard]] JobTemplate make_job_template(const Spec& spec,
                                                const BaseJob& base) const override;
    void check_job(const Json& job) const override;
    void finalize_job(const BaseJob& base, const std::string& name, Json& job) const override;
    [[nodiscard]] fs::path files_folder(const BaseJob& base, const fs::path& jobs_folder,
                                        const std::string& job_name) const override;
    [[nodiscard]] JobWalltime walltime(const Json& job) const override;
    std::string export_job(const BaseJob& base, const std::string& name,
                           const Submission& submission, Strings& warnings) const override;
    [[nodiscard]] InputLocation input_location(const BaseJob& base) const override;
    [[nodiscard]] isolation::JobHost job_host(const Json& job, const std::string& name,
                                              InputCache& inputs) const override;
    [[nodiscard]] std::map<std::string, std::string>
    inherited_variables(const Json& job, InputCache& inputs) const override;
    [[nodiscard]] PreflightResult preflight(const Spec& spec, const BaseJob& base,
                                            const std::string& study_id, const JobRef& job,
                                            const Submission& submission) const override;
    void check_can_run(const BaseJob& base) const override;
    [[nodiscard]] std::unique_ptr<Backend> open_backend(const Spec& spec, const BaseJob& base,
                                                        const std::string& study_id,
                                                        const fs::path& jobs_folder) const override;
    [[nodiscard]] std::string database_origin(const fs::path& database) const override;
    [[nodiscard]] std::vector<Orphan> find_orphans(const BaseJob& base,
                                                   const OrphanQuery& query) const override;

private:
    BatchSettings settings_;
};

/// Sets the spec's platform and traits.
void set_platform(Spec& spec, const BatchSettings& settings);

/// Reads the batch script from this machine, or else from the login host. Throws `BaseJobMissing`
/// if it is on neither.
std::string read_script(const BatchSettings& settings);

/// Returns the job that runs a script. Throws `Error` if the script cannot run as a trial.
Json job_from_script(const BatchSettings& settings, std::string_view bytes);

JobFolders job_folders(const BatchSettings& settings, const BaseJob& base);

/// Returns a reader for files on a login host. It uses the study's one ssh connection.
std::unique_ptr<InputReader> remote_input_reader(const std::string& host);

std::optional<InspectedJob> inspect(const InitRequest& request);

PlatformFactory factory();

} // namespace ztune::batch
