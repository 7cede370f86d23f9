#pragma once

#include "backend/factory.hpp"
#include "patch/patch.hpp"
#include "store/study_record.hpp"

namespace ztune {

/// A DNS label of at most 32 characters, which leaves room for every suffix that controllers add.
std::string job_name(const std::string& study_name, const std::string& study_id, int trial,
                     int repeat, int attempt);

/// Turns points into jobs.
class JobMaker {
public:
    /// Both must outlive this.
    JobMaker(const Spec& spec, const StudyRecord& study)
        : spec_(&spec), study_(&study), blueprint_(make_blueprint(spec, study.base)) {}

    /// Throws `Error` where the patch cannot be applied for this point.
    [[nodiscard]] Patched make(const Point& point, int trial, int repeat = 0,
                               int attempt = 0) const;

    /// Makes the first trial's job, and one for each choice of each parameter, so that an edit
    /// which cannot be placed is an `Error` before anything runs. Logs what the user should know.
    void rehearse() const;

private:
    void rehearse_with(const Point& first, const std::string& parameter, const Value& value) const;

    const Spec* spec_;
    const StudyRecord* study_;
    Blueprint blueprint_;
};

} // namespace ztune
