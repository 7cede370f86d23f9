#include "cli/commands.hpp"

namespace ztune {

int best_command(const Options& /*options*/) {
    fail("best is not built yet");
}

} // namespace ztune
