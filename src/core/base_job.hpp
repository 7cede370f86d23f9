#pragma once

#include "util/error.hpp"
#include "util/json.hpp"

namespace ztune {

/// The job that a study tunes, as the database keeps it.
struct BaseJob {
    Json job;
    /// Where the trials run, in a form that depends on the back end. It holds no credentials.
    Json location = Json::object();
    /// The strings in `job` may contain templates.
    bool templated = false;
    /// The templates of `patch.files`, keyed by the name of the file that each produces.
    Json files = Json::object();
};

class BaseJobMissing : public Error {
public:
    using Error::Error;
};

} // namespace ztune
