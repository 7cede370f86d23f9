#pragma once

namespace ztune::gp {

/// The t above which this share, below a half, of Student's distribution lies.
double student_quantile(double share, double dof);

} // namespace ztune::gp
