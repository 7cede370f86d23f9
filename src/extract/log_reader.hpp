#pragma once

#include "extract/cleaner.hpp"
#include "extract/matcher.hpp"

namespace ztune {

/// What a spec's patterns found in one log.
struct LogFindings {
    /// The log's stream: a pod's name, or empty.
    std::string stream;
    Found objective;
    /// In the spec's order.
    std::vector<Found> metrics;
    /// The last line with any text.
    std::string last_line;
    /// The log ends with a CUDA out-of-memory error.
    bool out_of_memory = false;
};

/// Reads a log of any size, in pieces of any size.
class LogReader {
public:
    explicit LogReader(const Spec& spec);

    void feed(std::string_view bytes);
    LogFindings finish();

private:
    Cleaner cleaner_;
    std::optional<Matcher> objective_;
    std::vector<Matcher> metrics_;
    std::string tail_;
};

} // namespace ztune
