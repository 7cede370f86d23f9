#include "report/writers.hpp"
#include "util/error.hpp"

namespace ztune {

std::string write_html(const Summary& /*summary*/) {
    fail("html is not built yet");
}

} // namespace ztune
