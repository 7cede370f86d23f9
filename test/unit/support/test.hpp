#pragma once

#if ZTUNE_CATCH_VERSION < 3
#include <catch2/catch.hpp>
#else
#include <catch2/catch_test_macros.hpp>
#endif

#include "platform/registry.hpp"
#include "search/random.hpp"
#include "spec/spec.hpp"
#include "support/temporary_folder.hpp"
#include "util/error.hpp"

namespace ztune {

/// A table of inputs and what each gives.
using Cases = std::vector<std::pair<std::string, std::string>>;

/// The message of the `Error` that `step` throws, or empty.
template <typename Step> std::string error_of(Step step) {
    try {
        step();
    } catch (const Error& error) {
        return error.what();
    }
    return "";
}

inline void check_contains(const std::string& text, const std::string& part) {
    CAPTURE(text, part);
    CHECK(contains(text, part));
}

inline Spec spec_from(const std::string& text) {
    return parse_spec({fs::current_path() / "spec.yaml", text});
}

/// Up to `most` of the pieces, in random order.
inline std::string random_text(Random& random, const Strings& pieces, std::size_t most) {
    std::string text;
    for (std::size_t left = random.below(most + 1); left > 0; --left) {
        text += pieces[random.below(pieces.size())];
    }
    return text;
}

/// `text` with a few random spans replaced by random pieces.
inline std::string mutated(Random& random, std::string text, const Strings& pieces) {
    for (std::size_t left = 1 + random.below(3); left > 0; --left) {
        const std::size_t at = random.below(text.size() + 1);
        const std::size_t length = random.below(4);
        text.replace(at, length, random_text(random, pieces, 2));
    }
    return text;
}

} // namespace ztune
