#include "cli/commands.hpp"

namespace ztune {

int init_command(const Options& /*options*/) {
    fail("init is not built yet");
}

} // namespace ztune
