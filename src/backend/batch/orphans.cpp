#include "backend/batch/orphans.hpp"

#include "backend/batch/base_job.hpp"
#include "util/error.hpp"

namespace ztune::batch {
namespace {

/// For each job's folder, this prints its name on a line that starts with `folder`. Where the
/// folder has the origin, it adds the word `own` and the job's ids.
constexpr std::string_view listing = R"sh(
for zt_dir in *; do
  if [ "$(cat "./$zt_dir/origin" 2>/dev/null)" = "$zt_origin" ]; then
    echo "folder $zt_dir own"
    cat "./$zt_dir/id" 2>/dev/null
  else
    echo "folder $zt_dir other"
  fi
done
exit 0)sh";

struct Folders {
    /// Whether each has the origin, by name.
    std::map<std::string, bool> is_own;
    /// The ids of the jobs that have the origin and are not known.
    Strings ids;
};

Folders read_folders(LoginShell& shell, const Scheduler& scheduler, const std::string& parent,
                     const OrphanQuery& query) {
    const Reply reply = shell.call(fmt::format("cd {} 2>/dev/null || exit 0\nzt_origin={}{}",
                                               word(parent), word(query.origin), listing));
    Folders folders;
    bool wanted = false;
    for (const std::string& line : split(reply.output, "\n")) {
        if (const Strings words = split(line, " "); words.size() == 3 && words[0] == "folder") {
            folders.is_own[words[1]] = words[2] == "own";
            wanted = words[2] == "own" && !query.known.contains(words[1]);
        } else if (wanted) {
            std::ranges::copy(scheduler.read_ids(line), std::back_inserter(folders.ids));
        }
    }
    return folders;
}

/// A job's name ends with the id, the trial's number, and perhaps its repeat and attempt.
std::string id_in(const std::string& name) {
    Strings parts = split(name, "-");
    if (!parts.empty() && !is_digits(parts.back())) {
        parts.pop_back();
    }
    return parts.size() > 2 ? parts[parts.size() - 2] : name;
}

} // namespace

std::vector<Orphan> find_orphans(const BatchSettings& settings, const BaseJob& base,
                                 const OrphanQuery& query) {
    LoginShell& shell = LoginShell::on(settings.ssh);
    const Scheduler& scheduler = scheduler_of(settings.kind);
    const std::string parent = folders_of(settings, base).path("");
    Strings ids = read_folders(shell, scheduler, parent, query).ids;
    shell.run(":", [](const Reply& /*reply*/) {}, scheduler.setup());
    // Slurm lists each job's output file, so it also shows a job whose folder was deleted. It asks
    // the cluster of each id, and an id that names none stands for the base job's.
    if (settings.kind == Kind::slurm) {
        ids.emplace_back("0");
    }
    const Reply reply =
        shell.call(scheduler.list(Asked(settings.kind, base.job), parent, ids, false));
    auto jobs = scheduler.read_list(reply);
    if (!jobs) {
        throw Unavailable(scheduler.fault_of(reply).message);
    }
    std::erase_if(*jobs, [&](const Listed& job) {
        return job.phase >= Listed::Phase::finishing || query.known.contains(job.name);
    });
    // The folders are read again, since another study may have submitted a job meanwhile.
    const Folders folders =
        jobs->empty() ? Folders{} : read_folders(shell, scheduler, parent, query);
    std::vector<Orphan> orphans;
    for (const Listed& job : *jobs) {
        const auto folder = folders.is_own.find(job.name);
        const bool has_lost_folder = folder == folders.is_own.end() && settings.kind == Kind::slurm;
        if (has_lost_folder || (folder != folders.is_own.end() && folder->second)) {
            orphans.push_back({{job.name, job.id}, id_in(job.name)});
        }
    }
    return orphans;
}

} // namespace ztune::batch
