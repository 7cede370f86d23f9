#pragma once

#include "patch/patch.hpp"
#include "store/study_record.hpp"
#include "study/jobs/run_isolator.hpp"

namespace ztune {

/// Returns a job's name. It is a DNS label of at most 32 characters, which is short enough for the
/// suffixes that controllers add.
std::string job_name(const std::string& study_name, const std::string& study_id, int trial,
                     int repeat, int attempt);

/// Returns the folder in which a back end keeps the files of this database's jobs.
std::filesystem::path jobs_folder(const std::filesystem::path& database);

/// Returns the input that every hook gets: `params`, `trial` and `outputs`.
Json hook_run_info(const Trial& trial, const Run& run);

/// Turns points into jobs.
class JobBuilder {
public:
    /// `spec` and `study` must outlive this object. `database` is the path of the study's database.
    JobBuilder(const Spec& spec, const StudyRecord& study, const std::filesystem::path& database);

    /// Returns the job for a point, before `patch.exec` and isolation. Throws `Error` if the patch
    /// cannot be applied. `warnings`, if given, receives the patch's warnings.
    [[nodiscard]] Submission build(const Point& point, int trial, const Run& run,
                                   Strings* warnings = nullptr) const;
    /// Returns the input for `patch.exec`.
    [[nodiscard]] Json hook_input(const Trial& trial, const Run& run, const Json& job) const;
    /// Parses the job that `patch.exec` printed to replace `given`. Throws `Error` if it is not
    /// valid.
    [[nodiscard]] Json parse_hook_job(const std::string& output, const Json& given) const;

    /// Runs `patch.exec`, if there is one, and waits for the job that it prints. `paths` may
    /// override the paths of `files.<name>`. Throws `Error`.
    [[nodiscard]] Json apply_patch_hook(const Trial& trial, const Run& run, const Json& job,
                                        const Scope& paths = {}) const;

    /// Gives the job separate output paths and prevents it from publishing. Call this after
    /// `patch.exec`. Throws `Error` if the job cannot be isolated, or `Unavailable`.
    isolation::IsolationResult isolate(Submission& submission, int trial, const Run& run) const;

    /// Builds the first trial's job, and a job for each choice of each parameter, and logs any
    /// warnings. Throws `Error` if an edit cannot be applied, or if a parameter does not change the
    /// job.
    void dry_run() const;

    [[nodiscard]] const JobFormat& format() const { return *template_.format; }
    /// Returns the point of trial 0.
    [[nodiscard]] Point first_point() const;
    /// Returns a trial's first run, as it would be if no other job were running.
    [[nodiscard]] Run first_run(int trial) const;

private:
    void check_files_are_used(const Point& point, const Json& templates) const;
    void check_scripts(const Point& point) const;
    void check_outputs(const Point& point) const;
    [[nodiscard]] Scope template_scope(const Point& point, int trial, const Run& run) const;
    [[nodiscard]] Strings dry_run_at(const Point& point) const;
    /// Checks the names used in the templates of the base job and config files, and returns those
    /// templates.
    [[nodiscard]] Json checked_templates() const;

    const Spec* spec_;
    const StudyRecord* study_;
    std::filesystem::path jobs_folder_;
    JobTemplate template_;
    mutable InputCache inputs_;
};

} // namespace ztune
