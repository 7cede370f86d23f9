#pragma once

#include <string>

namespace ztune::batch {

/// Shell text that unsets the variables of the Slurm or PBS job in which the shell runs, if it runs
/// in one. A trial would take them for its own: `srun` binds its tasks by `SLURM_CPU_BIND`, say.
std::string unset_allocation_script();

} // namespace ztune::batch
