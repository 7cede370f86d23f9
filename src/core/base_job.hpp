#pragma once

#include "util/error.hpp"
#include "util/json.hpp"

namespace ztune {

/// The job that a study tunes, as the database keeps it.
struct BaseJob {
    Json job;
    /// Where its trials run, in the back end's own terms. It holds no credentials.
    Json location = Json::object();
    /// Its texts may hold templates.
    bool templated = false;
    /// The templates of `patch.files`, by the names of the files that they make.
    Json files = Json::object();
};

class BaseJobMissing : public Error {
public:
    using Error::Error;
};

} // namespace ztune
