#include "cli/commands.hpp"

namespace ztune {

int rescore_command(const Options& /*options*/) {
    fail("rescore is not built yet");
}

} // namespace ztune
