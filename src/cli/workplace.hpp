#pragma once

#include "study/study.hpp"
#include "util/error.hpp"

namespace ztune {

std::unique_ptr<Backend> backend_of(const Store& store, const StudyRecord& study, const Spec& spec);

/// Prints a line for each result. `spec` must outlive it.
Study::Listener progress(const Spec& spec, const fs::path& logs);

class LogsInUse : public Error {
public:
    using Error::Error;
};

/// Two studies writing the same files would read each other's numbers. The claim lasts as long as
/// the result. Throws `LogsInUse`.
File claim_logs_folder(const fs::path& logs, bool fresh);

} // namespace ztune
