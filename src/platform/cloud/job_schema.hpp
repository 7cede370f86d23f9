#pragma once

#include "platform/cloud/service.hpp"
#include "platform/job_fields.hpp"

namespace ztune::cloud {

enum class FieldUse : std::uint8_t { folder, file, run_name, publishing, inseparable };

/// A job field through which a trial could overwrite the base job's outputs.
struct SharedField {
    /// The field's JSON pointer. The job may lack the field.
    std::string pointer;
    /// The field's name in the spec's `shared` list.
    std::string name;
    FieldUse use = FieldUse::folder;
    /// For an inseparable field, these say what is wrong and what the user should change.
    std::string problem = {}; // NOLINT(readability-redundant-member-init)
    std::string remedy = {};  // NOLINT(readability-redundant-member-init)
};

/// The format of one service's jobs. ztune stores a job as the body of the request that creates it.
class JobSchema : public JobFormat {
public:
    // `description` is a job as the service or its CLI prints it.

    /// Returns the job's resource name or ARN, or an empty string.
    [[nodiscard]] virtual std::string resource_name(const Json& description) const = 0;
    [[nodiscard]] virtual std::string display_name(const Json& description) const = 0;
    /// Drops the job's name and the fields that the service added. Throws `Error` for a non-job.
    [[nodiscard]] virtual Json to_create_request(const Json& description,
                                                 const Json& location) const = 0;

    /// Removes the settings that would cost money after a trial has ended, or mix the readings of
    /// two attempts. Returns notes for the user.
    virtual Strings make_trial_safe(Json& /*job*/) const { return {}; }
    /// Returns the values that the job passes outside its command and environment, by JSON pointer.
    [[nodiscard]] virtual Json hyperparameters(const Json& /*job*/) const { return Json::object(); }
    /// The service separates the outputs of all other fields by job name.
    [[nodiscard]] virtual std::vector<SharedField> shared_fields(const Json& job) const = 0;
    /// Returns the container folders that other jobs can also see. `*` matches one path component.
    [[nodiscard]] virtual Strings shared_mounts(const Json& /*job*/) const { return {}; }
    /// Rewrites patched values in the base job's notation. Throws `Error` for a value that would
    /// not reach the program unchanged.
    virtual void normalize_patched(const BaseJob& /*base*/, Json& /*job*/) const {}
    /// Names the job and converts its values to the types that the service expects. This is
    /// idempotent. Throws `Error` for anything that the service would reject or ignore.
    virtual void finalize(const std::string& name, Json& job) const = 0;

    // The following methods take a finalized job.

    /// Returns how long the service lets the job run, or nothing if there is no limit.
    [[nodiscard]] virtual std::optional<Duration> time_limit(const Json& job) const = 0;
    virtual void set_time_limit(std::chrono::seconds limit, Json& job) const = 0;
    /// Returns how much of the limit the service may use before and after the program runs.
    [[nodiscard]] virtual Duration startup_overhead() const { return std::chrono::minutes(1); }
    /// Tries to make the job print `start_marker_line` at each start, to reveal hidden restarts.
    virtual void add_start_marker(Json& /*job*/) const {}
};

std::unique_ptr<JobSchema> make_schema(Kind kind);

// Each service's folder defines one of these.
std::unique_ptr<JobSchema> make_vertex_schema();
std::unique_ptr<JobSchema> make_azureml_schema();
std::unique_ptr<JobSchema> make_sagemaker_schema();

// Helpers for the schemas. A list of keys is separated by single spaces.

/// Returns whether every value under this key is a string, even if it looks like a number.
bool is_string_field(std::string_view key);
/// Converts string fields to strings, and the values of the keys in `numbers` to integers.
void coerce_types(Json& job, std::string_view numbers);

/// Converts `worker_pool_specs` to `workerPoolSpecs`.
std::string camel_case(std::string key);
/// Returns the listed members that are present and not null.
Json select_keys(const Json& object, std::string_view keys);
/// Warns about each unlisted member whose key looks like a misspelling of a listed key.
void warn_misspelled_keys(const Json& object, std::string_view keys);
/// Throws `Error` if the object has an unlisted member.
void check_keys(const Json& object, std::string_view keys, std::string_view where);
/// Removes ztune's labels from a map of labels or tags.
void drop_ztune_labels(Json& parent, std::string_view key);

/// These convert between environment variables and a JSON map of names to values.
std::vector<ProcessSpec::EnvVar> env_from_map(const Json& parent, std::string_view key);
Json env_to_map(const std::vector<ProcessSpec::EnvVar>& variables);

} // namespace ztune::cloud
