#pragma once

namespace ztune {

/// A base for classes that can be neither copied nor moved, such as interfaces and resource owners.
class NonCopyable {
public:
    NonCopyable(const NonCopyable&) = delete;
    NonCopyable& operator=(const NonCopyable&) = delete;

protected:
    NonCopyable() = default;
    ~NonCopyable() = default;
};

} // namespace ztune
