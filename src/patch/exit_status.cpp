#include "patch/exit_status.hpp"

namespace ztune {

bool capture_exit_status(const JobFormat& /*format*/, Json& /*job*/) {
    return false;
}

} // namespace ztune
