#pragma once

#include "spec/spec.hpp"
#include "util/error.hpp"

#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace ztune {

/// Each target defines this. An `Error` from it is a clean refusal; anything else is a finding.
void fuzz(std::string_view input);

inline void insist(bool holds, const char* promise) {
    if (!holds) {
        std::fprintf(stderr, "broken: %s\n", promise);
        std::abort();
    }
}

/// Runs `step`, which must not refuse its input.
template <typename Step> auto unrefused(const char* promise, Step step) {
    try {
        return step();
    } catch (const Error& error) {
        std::fprintf(stderr, "broken: %s: %s\n", promise, error.what());
        std::abort();
    }
}

} // namespace ztune

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's entry
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    try {
        ztune::fuzz({data, size});
    } catch (const ztune::Error& error) {
        ztune::insist(*error.what() != '\0', "a refusal says why");
    }
    return 0;
}
