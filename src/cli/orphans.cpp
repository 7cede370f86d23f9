#include "cli/orphans.hpp"

#include "cli/commands.hpp"
#include "io/log.hpp"
#include "io/signals.hpp"
#include "study/jobs/job_builder.hpp"
#include "study/jobs/job_cancellation.hpp"

namespace ztune {

OrphanFinder::OrphanFinder(const Spec& spec, const BaseJob& base, const fs::path& database)
    : spec_(&spec), base_(&base), database_(fs::weakly_canonical(fs::absolute(database))) {}

std::set<std::string> OrphanFinder::known_jobs() const {
    std::error_code missing;
    return fs::exists(database_) && !fs::is_empty(database_, missing)
               ? Store(database_, Store::Open::read_only).job_names()
               : std::set<std::string>();
}

std::vector<Orphan> OrphanFinder::find() const {
    std::vector<Orphan> orphans =
        spec_->platform->find_orphans(*base_, {spec_->platform->database_origin(database_),
                                               known_jobs(), jobs_folder(database_)});
    if (!orphans.empty()) {
        // A running study may have added jobs during the search. It stores each job before it
        // submits the job, so a second read of the database finds them.
        const std::set<std::string> known = known_jobs();
        std::erase_if(orphans,
                      [&](const Orphan& orphan) { return known.contains(orphan.job.name); });
    }
    std::ranges::sort(orphans, {}, [](const Orphan& orphan) { return orphan.job.name; });
    return orphans;
}

std::vector<Orphan> OrphanFinder::warn(const std::string& command) const {
    std::vector<Orphan> orphans;
    try {
        orphans = find();
    } catch (const std::runtime_error& error) {
        log_note(fmt::format("cannot look for jobs whose database was deleted: {}", error.what()));
    }
    Strings names;
    for (const Orphan& orphan : orphans) {
        names.push_back(orphan.job.name +
                        (orphan.gpu_ids.empty() ? "" : " (on GPU " + orphan.gpu_ids + ")"));
    }
    if (!names.empty()) {
        log_warning(
            fmt::format("a database that was deleted, moved or replaced has left {} job{} "
                        "running: {}. Unless that database still needs {}, run: {} --orphans",
                        names.size(), names.size() == 1 ? "" : "s", join(names, ", "),
                        names.size() == 1 ? "it" : "them", command));
    }
    return orphans;
}

int OrphanFinder::remove() const {
    std::map<std::string, std::vector<JobRef>> by_study;
    for (const Orphan& orphan : find()) {
        by_study[orphan.study_id].push_back(orphan.job);
    }
    if (by_study.empty()) {
        log_progress("No job of a lost database is running.");
        return exit_code::success;
    }
    catch_signals();
    Strings remaining;
    for (const auto& [study_id, jobs] : by_study) {
        const auto backend =
            spec_->platform->open_backend(*spec_, *base_, study_id, jobs_folder(database_));
        const CancelResult result =
            remove_jobs(*backend, jobs, current_time, [] { return received_stop_signal() != 0; });
        if (!result.ended.empty()) {
            log_progress(fmt::format("Ended {}.", join(result.ended, ", ")));
        }
        remaining.insert(remaining.end(), result.remaining.begin(), result.remaining.end());
    }
    if (!remaining.empty()) {
        log_error("these jobs may still run: " + join(remaining, ", "));
        return received_stop_signal() != 0 ? exit_code::interrupted + received_stop_signal()
                                           : exit_code::paused;
    }
    return exit_code::success;
}

} // namespace ztune
