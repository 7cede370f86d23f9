#include "platform/batch/platform.hpp"

namespace ztune::batch {
namespace {

/// Prints a line `folder NAME own` or `folder NAME other` for each job folder. `own` means that the
/// folder has the requested origin, and is followed by the job's ids.
constexpr std::string_view list_folders_script = R"sh(
for zt_dir in *; do
  if [ "$(cat "./$zt_dir/origin" 2>/dev/null)" = "$zt_origin" ]; then
    echo "folder $zt_dir own"
    cat "./$zt_dir/id" 2>/dev/null
  else
    echo "folder $zt_dir other"
  fi
done
exit 0)sh";

struct FolderListing {
    /// Whether each folder has the requested origin, by job name.
    std::map<std::string, bool> has_origin;
    /// The ids of the jobs that have that origin but are not in the database.
    Strings ids;
};

FolderListing list_folders(LoginShell& shell, const Scheduler& scheduler, const std::string& parent,
                           const OrphanQuery& query) {
    const ShellResult reply = shell.run_sync(
        fmt::format("cd {} 2>/dev/null || exit 0\nzt_origin={}{}", shell_word(parent),
                    shell_word(query.origin), list_folders_script));
    FolderListing folders;
    bool wanted = false;
    for (const std::string& line : split(reply.output, "\n")) {
        if (const Strings words = split(line, " "); words.size() == 3 && words[0] == "folder") {
            folders.has_origin[words[1]] = words[2] == "own";
            wanted = words[2] == "own" && !query.known_jobs.contains(words[1]);
        } else if (wanted) {
            std::ranges::copy(scheduler.parse_ids(line), std::back_inserter(folders.ids));
        }
    }
    return folders;
}

/// A job's name ends with the study's id, the trial's number, and possibly a repeat and attempt.
std::string study_id_from_name(const std::string& name) {
    Strings parts = split(name, "-");
    if (!parts.empty() && !is_digits(parts.back())) {
        parts.pop_back();
    }
    return parts.size() > 2 ? parts[parts.size() - 2] : name;
}

} // namespace

std::vector<Orphan> BatchPlatform::find_orphans(const BaseJob& base,
                                                const OrphanQuery& query) const {
    LoginShell& shell = settings_.shell();
    const Scheduler& scheduler = scheduler_of(settings_.kind);
    const std::string parent = job_folders(settings_, base).path("");
    Strings ids = list_folders(shell, scheduler, parent, query).ids;
    shell.run_async(":", [](const ShellResult& /*reply*/) {}, scheduler.setup_script());
    // Slurm lists each job's output file, so it also shows a job whose folder was deleted.
    // `list_script` queries the cluster of each id, and the dummy id adds the base job's cluster.
    if (settings_.kind == SchedulerKind::slurm) {
        ids.emplace_back("0");
    }
    const ShellResult reply = shell.run_sync(
        scheduler.list_script(JobOptions(settings_.kind, base.job), parent, ids, false));
    auto jobs = scheduler.parse_queue(reply);
    if (!jobs) {
        throw Unavailable(scheduler.to_fault(reply).message);
    }
    std::erase_if(*jobs, [&](const QueueEntry& job) {
        return job.phase >= QueueEntry::Phase::completing || query.known_jobs.contains(job.name);
    });
    // The folders are read again, since another study may have submitted a job meanwhile.
    const FolderListing folders =
        jobs->empty() ? FolderListing{} : list_folders(shell, scheduler, parent, query);
    std::vector<Orphan> orphans;
    for (const QueueEntry& job : *jobs) {
        const auto folder = folders.has_origin.find(job.name);
        const bool has_lost_folder =
            folder == folders.has_origin.end() && settings_.kind == SchedulerKind::slurm;
        if (has_lost_folder || (folder != folders.has_origin.end() && folder->second)) {
            orphans.push_back({{job.name, job.id}, study_id_from_name(job.name)});
        }
    }
    return orphans;
}

} // namespace ztune::batch
