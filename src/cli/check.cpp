#include "cli/commands.hpp"

namespace ztune {

int check_command(const Options& /*options*/) {
    fail("check is not built yet");
}

} // namespace ztune
