#pragma once

#include "platform/cloud/service.hpp"
#include "platform/job_fields.hpp"

namespace ztune::cloud {

enum class FieldUse : std::uint8_t { folder, file, run_name, publishing, inseparable };

/// A field of a job through which a trial could touch what the base job has written.
struct SharedField {
    /// The job need not have it.
    std::string pointer;
    /// What the spec's `shared` calls it.
    std::string name;
    FieldUse use = FieldUse::folder;
    /// For one that is inseparable: what is wrong, and a sentence that says what to change.
    std::string problem = {}; // NOLINT(readability-redundant-member-init)
    std::string remedy = {};  // NOLINT(readability-redundant-member-init)
};

/// How one service writes its jobs. A job is kept as the body of a request to create it.
class JobSchema : public JobFormat {
public:
    // `described` is a job as the service or its vendor's command gives it.

    /// Its full name or ARN, if it says.
    [[nodiscard]] virtual std::string resource_name(const Json& description) const = 0;
    /// What its owner calls it.
    [[nodiscard]] virtual std::string display_name(const Json& description) const = 0;
    /// Without its name, or anything that the service filled in. Throws `Error` if it is no job.
    [[nodiscard]] virtual Json to_create_request(const Json& description,
                                                 const Json& location) const = 0;

    /// Takes out what would cost money after a trial has ended or mix the readings of two attempts,
    /// and says what that was.
    virtual Strings make_trial_safe(Json& /*job*/) const { return {}; }
    /// The values that it gives its program outside the command and the variables, by pointer.
    [[nodiscard]] virtual Json hyperparameters(const Json& /*job*/) const { return Json::object(); }
    /// The service itself keeps all other fields' outputs apart, by the job's name.
    [[nodiscard]] virtual std::vector<SharedField> shared_fields(const Json& job) const = 0;
    /// The folders in its containers whose files other jobs see. A `*` stands for any one folder.
    [[nodiscard]] virtual Strings shared_mounts(const Json& /*job*/) const { return {}; }
    /// Writes the values that a patch has set as the base job's own are written. Throws `Error` for
    /// one that would not reach the program as it is.
    virtual void normalize_patched(const BaseJob& /*base*/, Json& /*job*/) const {}
    /// Gives it this name and the types that the service wants. It
    /// can be repeated. Throws `Error` for what the service would refuse or ignore.
    virtual void finalize(const std::string& name, Json& job) const = 0;

    // These take a finished job.

    /// How long the service lets it run. Nothing if there is no limit.
    [[nodiscard]] virtual std::optional<Duration> time_limit(const Json& job) const = 0;
    virtual void set_time_limit(std::chrono::seconds limit, Json& job) const = 0;
    /// How much of that limit the service may spend before the program starts, or after it ends.
    [[nodiscard]] virtual Duration startup_overhead() const { return std::chrono::minutes(1); }
    /// Where the service hides restarts, makes the job print `start_line` at each start, if it can.
    virtual void add_start_marker(Json& /*job*/) const {}
};

std::unique_ptr<JobSchema> make_schema(Kind kind);

// Each service's folder has one of these.
std::unique_ptr<JobSchema> make_vertex_schema();
std::unique_ptr<JobSchema> make_azureml_schema();
std::unique_ptr<JobSchema> make_sagemaker_schema();

// What they share. Lists of keys have single spaces between them.

/// Whether all that stands under this key is text, whatever it spells.
bool is_string_field(std::string_view key);
/// Makes such values text, and whole numbers of those under the keys `numbers`.
void coerce_types(Json& job, std::string_view numbers);

/// `worker_pool_specs` as `workerPoolSpecs`.
std::string camel_case(std::string key);
/// Those of its members that are there and not null.
Json select_keys(const Json& object, std::string_view keys);
/// Warns of each other member that looks like one of them misspelled, as it is left out.
void warn_misspelled_keys(const Json& object, std::string_view keys);
/// Throws `Error` for any other member.
void check_keys(const Json& object, std::string_view keys, std::string_view where);
/// Takes ztune's own out of a map of labels or tags.
void drop_ztune_labels(Json& parent, std::string_view key);

/// For an environment that is a map.
std::vector<ProcessSpec::EnvVar> env_from_map(const Json& parent, std::string_view key);
Json env_to_map(const std::vector<ProcessSpec::EnvVar>& variables);

} // namespace ztune::cloud
