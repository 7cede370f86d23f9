#include "report/insights.hpp"

namespace ztune {

Insights insights_of(const Summary& /*summary*/) {
    return {};
}

} // namespace ztune
