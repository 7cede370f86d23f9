#pragma once

#include "backend/batch/directives.hpp"
#include "patch/slot.hpp"

namespace ztune::batch {

/// A batch job is `{script, args, options, env}`. In `env`, false unsets a variable.
class Format : public JobFormat {
public:
    explicit Format(Kind kind) : kind_(kind) {}

    /// The script, then `options` and each directive as lists of words, for their templates' sake.
    [[nodiscard]] std::vector<Slot> slots(const Json& job) const override;
    void store(const std::vector<Slot>& slots, Json& job) const override;

private:
    Kind kind_;
};

/// Throws `Error` unless it has the shape of a batch job, and is one that can be a trial.
void check_job(Kind kind, const Json& job);

/// What runs the job's script; empty where it does not say.
Strings interpreter_of(Kind kind, const Json& job);
/// Of the variables that the job's `env` sets.
Strings exported_names(const Json& job);

/// The job's script with `first` and then its variables below the directives.
std::string script_text(Kind kind, const Json& job, const std::string& first = "");

} // namespace ztune::batch
