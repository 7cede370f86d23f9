#include "platform/batch/allocation.hpp"

#include "util/strings.hpp"

#include <fmt/core.h>

#include <array>

namespace ztune::batch {
namespace {

struct EnvRule {
    /// Shell patterns for the names of variables.
    std::string_view patterns;
    bool keep = false;
};

/// The first rule that matches decides. A variable that matches none is kept.
constexpr std::array<EnvRule, 5> env_rules{{
    {"PBS_O_* SBATCH_CPU_BIND* SBATCH_MEM_BIND*", false},
    // No allocation sets these, so they are the user's or the site's.
    {"SLURM_CONF SLURM_CONF_SERVER SLURM_CLUSTERS SLURM_JWT SLURM_SACK_* SLURM_ACCOUNT "
     "SLURM_PARTITION SLURM_QOS SLURM_RESERVATION SLURM_WCKEY SLURM_HINT SLURM_MPI_TYPE "
     "SLURM_KILL_BAD_EXIT SLURM_UNBUFFEREDIO SLURM_DEBUG_FLAGS SLURM_EXIT_* SLURM_TIME_FORMAT "
     "SLURM_HOME SLURM_ROOT SLURM_DIR PMI_FANOUT* PMI_TIME PMIX_MCA_* PMIX_HOME PMIX_ROOT",
     true},
    {"PBS_CONF_FILE PBS_DEFAULT PBS_SERVER PBS_PRIMARY PBS_SECONDARY PBS_HOME PBS_EXEC PBS_DPREFIX "
     "PBS_TMPDIR PBS_CP PBS_RCP PBS_SCP* PBS_*_SERVICE_* PBS_*_HOST_NAME PBS_*_METHOD* PBS_GSS_* "
     "PBS_LEAF_* PBS_USE_*",
     true},
    {"SLURM_* SLURMD_* SRUN_* PBS_* PMI_* PMI2_* PMIX_*", false},
    // The allocation's share of its node.
    {"CUDA_VISIBLE_DEVICES ROCR_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ZE_AFFINITY_MASK NCPUS", false},
}};

} // namespace

// Many sites give each job a TMPDIR with its number in the name, and delete it at the job's end.
// PBS sets OMP_NUM_THREADS to the job's NCPUS.
std::string unset_allocation_script() {
    std::string cases;
    for (const EnvRule& rule : env_rules) {
        cases += fmt::format("    {}) {};;\n", replace_all(rule.patterns, " ", " | "),
                             rule.keep ? "" : "unset \"$zt_name\" ");
    }
    return fmt::format(R"sh(zt_job=${{SLURM_JOB_ID:-${{SLURM_JOBID:-${{PBS_JOBID-}}}}}}
if [ -n "$zt_job" ]; then
  case ${{TMPDIR-}} in *[!0-9]"${{zt_job%%.*}}" | *[!0-9]"${{zt_job%%.*}}"[!0-9]*) unset TMPDIR ;; esac
  [ "${{OMP_NUM_THREADS-}}" != "${{NCPUS-}}" ] || unset OMP_NUM_THREADS
  for zt_name in $(env | LC_ALL=C sed -n 's/^\([A-Za-z_][A-Za-z0-9_]*\)=.*/\1/p'); do
    case $zt_name in
{}    esac
  done
fi </dev/null
)sh",
                       cases);
}

} // namespace ztune::batch
