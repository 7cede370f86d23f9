#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace ztune {

/// Input that cannot be used. The message says what is wrong, where, and what to do next.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Work cannot go on for now, through no fault of the input, and can be taken up again.
class Unavailable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...));
}

} // namespace ztune
