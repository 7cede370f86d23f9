#pragma once

#include "util/json.hpp"
#include "util/time.hpp"

#include <filesystem>
#include <optional>

namespace ztune {

struct BatchSettings {
    enum class Kind : std::uint8_t { slurm, pbs };

    Kind kind = Kind::slurm;
    std::filesystem::path script;
    std::string script_as_written;
    /// Lists of texts, which may hold templates.
    Json args = Json::array();
    Json options = Json::array();
    /// Where jobs are submitted. With `ssh` it is on that host, and may be relative to the home.
    std::string workdir;
    std::string workdir_as_written = ".";
    /// The same for the jobs' own folders; empty for `workdir`.
    std::string jobs_dir;
    std::string ssh;
    /// In place of the script's own time limit.
    std::optional<Duration> walltime;
    bool auto_walltime = false;

    [[nodiscard]] std::string key() const { return kind == Kind::slurm ? "job.slurm" : "job.pbs"; }
};

} // namespace ztune
