#pragma once

#include "patch/patch.hpp"
#include "store/study_record.hpp"
#include "study/run_isolator.hpp"

namespace ztune {

/// A DNS label of at most 32 characters, which leaves room for every suffix that controllers add.
std::string job_name(const std::string& study_name, const std::string& study_id, int trial,
                     int repeat, int attempt);

/// Where a back end that needs files keeps those of the database's jobs.
std::filesystem::path jobs_folder(const std::filesystem::path& database);

/// What every hook is told: `params`, `trial` and `outputs`.
Json hook_run_info(const Trial& trial, const Run& run);

/// Turns points into jobs.
class JobBuilder {
public:
    /// Both must outlive this. `database` is where the study is kept.
    JobBuilder(const Spec& spec, const StudyRecord& study, const std::filesystem::path& database);

    /// Throws `Error` where the patch cannot be applied for this point. It leaves out `patch.exec`
    /// and isolation.
    [[nodiscard]] Submission build(const Point& point, int trial, const Run& run,
                                   Strings* warnings = nullptr) const;
    /// What `patch.exec` is given.
    [[nodiscard]] Json hook_input(const Trial& trial, const Run& run, const Json& job) const;
    /// The job that `patch.exec` has printed in place of `given`. Throws `Error` if it is none.
    [[nodiscard]] Json parse_hook_job(const std::string& output, const Json& given) const;

    /// The job after `patch.exec`, if there is one, which it waits for. `paths` may give other
    /// places for `files.<name>`. Throws `Error`.
    [[nodiscard]] Json apply_patch_hook(const Trial& trial, const Run& run, const Json& job,
                                        const Scope& paths = {}) const;

    /// Gives a job that has been through `patch.exec` its own output paths, and keeps it from
    /// publishing. Throws `Error` where that cannot be done, or `Unavailable`.
    isolation::IsolationResult isolate(Submission& submission, int trial, const Run& run) const;

    /// Makes the first trial's job, and one for each choice of each parameter, so that an edit
    /// which cannot be placed is an `Error` before anything runs. So is a parameter that changes
    /// nothing in the job. Logs what the user should know.
    void dry_run() const;

    [[nodiscard]] const JobFormat& format() const { return *template_.format; }
    /// Trial 0's.
    [[nodiscard]] Point first_point() const;
    /// A trial's first run, as it would be if it were alone.
    [[nodiscard]] Run first_run(int trial) const;

private:
    void check_files_are_used(const Point& point, const Json& templates) const;
    void check_scripts(const Point& point) const;
    void check_outputs(const Point& point) const;
    [[nodiscard]] Scope template_scope(const Point& point, int trial, const Run& run) const;
    [[nodiscard]] Strings dry_run_at(const Point& point) const;
    /// The base job's templates and the config files', once their names are checked.
    [[nodiscard]] Json checked_templates() const;

    const Spec* spec_;
    const StudyRecord* study_;
    std::filesystem::path jobs_folder_;
    JobTemplate template_;
    RunIsolator isolator_;
};

} // namespace ztune
