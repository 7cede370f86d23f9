#pragma once

#include "report/summary.hpp"

namespace ztune {

/// How one `--expect` came out. Its texts are `printable`.
struct Expectation {
    /// As it was typed.
    std::string text;
    bool met = false;
    /// The values that it used and, where one is null, why.
    std::string values;
};

using Expectations = std::vector<Expectation>;

/// One that meets a null, or that these values make divide by zero, is not met. Throws `Error` for
/// bad syntax, an unknown name or a result other than true or false.
Expectations check_expectations(const StudySummary& summary, const Strings& texts);

} // namespace ztune
