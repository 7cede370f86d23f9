#pragma once

#include "util/error.hpp"
#include "util/json.hpp"

namespace ztune {

/// The job that a study tunes, as the database keeps it.
struct BaseJob {
    Json job;
    /// Where its trials run, in the back end's own terms. It holds no credentials.
    Json place = Json::object();
    /// Its texts may hold templates.
    bool templated = false;
};

class BaseJobMissing : public Error {
public:
    using Error::Error;
};

} // namespace ztune
