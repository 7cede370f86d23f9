#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace ztune {

/// An error in the input. The message says what is wrong, where, and what to do next.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A temporary failure that the input did not cause. The work can be resumed later.
class Unavailable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...));
}

} // namespace ztune
