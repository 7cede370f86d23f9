#pragma once

#include "report/summary.hpp"

namespace ztune {

/// The result of one `--expect` expression. Its strings are safe to display.
struct Expectation {
    /// The expression as the user typed it.
    std::string text;
    bool met = false;
    /// The values of the variables that the expression uses, with the reason for each null.
    std::string values;
};

using Expectations = std::vector<Expectation>;

/// Evaluates each expression. An expression that needs a null value or divides by zero is not met.
/// Throws `Error` for bad syntax, an unknown name or a result other than true or false.
Expectations check_expectations(const StudySummary& summary, const Strings& texts);

} // namespace ztune
