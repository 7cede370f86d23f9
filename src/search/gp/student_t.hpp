#pragma once

namespace ztune::gp {

/// Returns the t above which the fraction `share` of Student's distribution lies. The fraction must
/// be below a half.
double student_quantile(double share, double dof);

} // namespace ztune::gp
