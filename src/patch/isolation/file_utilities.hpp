#pragma once

#include "patch/isolation/outputs.hpp"

namespace ztune::isolation {

/// What a utility does with its operands.
struct FileUtility {
    /// A regex for its command line.
    std::string_view command;
    PathAccess operands;
    PathAccess target;
    /// A regex whose group is the target. If it is empty, the last operand is.
    std::string_view target_regex = {}; // NOLINT(readability-redundant-member-init)
};

/// Returns the entry for a command such as `cp` or `rm`, or null.
const FileUtility* find_utility(const JobCommand& command);

/// Returns the field that a utility writes to. Unless its entry says otherwise, that is the last
/// word which is no option, nor the value of a long one.
std::size_t target_field(const JobCommand& command);

} // namespace ztune::isolation
