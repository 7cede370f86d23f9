// The format of a SageMaker training job.
#include "platform/cloud/job_schema.hpp"
#include "platform/cloud/sagemaker/sagemaker.hpp"
#include "util/unicode.hpp"

namespace ztune::cloud {
namespace {

constexpr std::string_view sagemaker_copied_keys =
    "HyperParameters AlgorithmSpecification RoleArn InputDataConfig OutputDataConfig "
    "ResourceConfig VpcConfig StoppingCondition Tags Environment RetryStrategy "
    "EnableNetworkIsolation EnableInterContainerTrafficEncryption EnableManagedSpotTraining "
    "CheckpointConfig DebugHookConfig DebugRuleConfigurations TensorBoardOutputConfig "
    "ExperimentConfig ProfilerConfig ProfilerRuleConfigurations RemoteDebugConfig InfraCheckConfig "
    "SessionChainingConfig ServerlessJobConfig MlflowConfig ModelPackageConfig";
constexpr std::string_view warm_pool_pointer = "/ResourceConfig/KeepAlivePeriodInSeconds";
constexpr std::size_t max_entries = 100;
constexpr std::size_t max_user_tags = 46;

void check_string_limits(const Json& parent, std::string_view key, std::ptrdiff_t max_length) {
    const Json& entries = parent[key];
    if (entries.items().size() + entries.members().size() > max_entries) {
        fail("{} has more than the {} entries that SageMaker takes", key, max_entries);
    }
    const auto check = [&](const std::string& what, const Json& value) {
        const auto length = std::ranges::count_if(value.text(), std::not_fn(is_utf8_continuation));
        if (length > max_length) {
            fail("{} has {} characters, and SageMaker takes {}", what, length, max_length);
        }
        if (key != "Environment" && contains_any(value.text(), "\r\n")) {
            fail("{} has a line break, which SageMaker takes only in a variable", what);
        }
    };
    for (std::size_t i = 0; i < entries.items().size(); ++i) {
        check(fmt::format("word {} of {}", i + 1, key), entries.items()[i]);
    }
    for (const auto& [name, value] : entries.members()) {
        check(fmt::format("{}.{}", key, excerpt(name, 60)), value);
    }
}

/// Returns a hyperparameter's content if its value is a quoted JSON string.
std::optional<std::string> unquote_hyperparameter(const Json& value) {
    const Json inner = value.text().starts_with('"') ? json_or_null(value.text()) : Json();
    return inner.is_string() ? std::optional(inner.text()) : std::nullopt;
}

class SageMakerSchema : public JobSchema {
public:
    [[nodiscard]] std::string resource_name(const Json& description) const override {
        return description["TrainingJobArn"].text();
    }

    [[nodiscard]] std::string display_name(const Json& description) const override {
        return description["TrainingJobName"].text();
    }

    [[nodiscard]] Json to_create_request(const Json& description,
                                         const Json& /*location*/) const override {
        Json job = select_keys(description, sagemaker_copied_keys);
        if (!job.has("RoleArn")) {
            fail("it is not a training job, as it has no RoleArn; save what 'aws sagemaker "
                 "describe-training-job' prints");
        }
        job.erase_at("/ResourceConfig/SelectedInstanceType");
        job.erase_at("/ResourceConfig/SelectedInstanceCount");
        job.erase_at("/HyperParameters/_tuning_objective_metric");
        if (job["ResourceConfig"]["InstanceCount"].integer() == 0) {
            job.erase_at("/ResourceConfig/InstanceCount");
        }
        if (!job["AlgorithmSpecification"]["AlgorithmName"].text().empty()) {
            job.erase_at("/AlgorithmSpecification/TrainingImage");
        }
        std::erase_if(job.member("Tags").items(), [](const Json& tag) {
            const std::string& key = tag["Key"].text();
            return key.starts_with("aws:") ||
                   one_of(key, {study_label, trial_label, job_label, origin_label});
        });
        std::erase_if(job.members(), [](const Json::Member& member) {
            return member.value.is_null() || member.value == Json::array();
        });
        return job;
    }

    Strings make_trial_safe(Json& job) const override {
        job.erase("RetryStrategy"); // ztune itself runs the job again, under a new name.
        if (one_of(job.at(warm_pool_pointer).text(), {"", "0"})) {
            return {};
        }
        job.erase_at(warm_pool_pointer);
        return {"a warm pool is paid for after its job has ended, so trials keep none "
                "(patch.fields can set /ResourceConfig/KeepAlivePeriodInSeconds back)"};
    }

    [[nodiscard]] Json hyperparameters(const Json& job) const override {
        Json settings = Json::object();
        for (const auto& [name, value] : job["HyperParameters"].members()) {
            if (!name.starts_with("sagemaker_") && name != "model_dir") {
                settings.member(child_pointer("/HyperParameters", name)) =
                    unquote_hyperparameter(value).value_or(value.text());
            }
        }
        return settings;
    }

    [[nodiscard]] std::vector<SharedField> shared_fields(const Json& job) const override {
        std::vector<SharedField> fields{
            {"/CheckpointConfig/S3Uri", "CheckpointConfig"},
            {"/TensorBoardOutputConfig/S3OutputPath", "TensorBoardOutputConfig"},
            {"/DebugHookConfig/S3OutputPath", "DebugHookConfig"},
            {"/ProfilerConfig/S3OutputPath", "ProfilerConfig"},
            {"/ExperimentConfig/RunName", "ExperimentConfig.RunName", FieldUse::run_name},
            {"/MlflowConfig/MlflowRunName", "MlflowConfig.MlflowRunName", FieldUse::run_name}};
        for (const std::string rules : {"DebugRuleConfigurations", "ProfilerRuleConfigurations"}) {
            for (std::size_t i = 0; i < job[rules].items().size(); ++i) {
                fields.push_back({fmt::format("/{}/{}/S3OutputPath", rules, i), rules});
            }
        }
        if (contains(job["HyperParameters"]["model_dir"].text(), "s3://")) {
            fields.push_back({"/HyperParameters/model_dir", "model_dir"});
        }
        // A job that starts from a model package, or is serverless, may need the group.
        const bool needs_group = job.has("ServerlessJobConfig") ||
                                 job["ModelPackageConfig"].has("SourceModelPackageArn");
        if (!needs_group) {
            fields.push_back({"/ModelPackageConfig", "ModelPackageConfig", FieldUse::publishing});
        } else {
            fields.push_back(
                {"/ModelPackageConfig", "ModelPackageConfig", FieldUse::inseparable,
                 "every trial would register its model in the group that ModelPackageConfig names",
                 "Name a group for the trials under patch.fields, as "
                 "/ModelPackageConfig/ModelPackageGroupArn, and then share that."});
        }
        return fields;
    }

    [[nodiscard]] Strings shared_mounts(const Json& job) const override {
        Strings mounts;
        for (const Json& channel : job["InputDataConfig"].items()) {
            if (channel.at("/DataSource/FileSystemDataSource/FileSystemAccessMode").text() ==
                "rw") {
                mounts.push_back("/opt/ml/input/data/" + channel["ChannelName"].text());
            }
        }
        return mounts;
    }

    [[nodiscard]] std::vector<ProcessSpec> processes(const Json& job) const override {
        ProcessSpec process;
        process.label = "the training job";
        process.command = string_list_at(job["AlgorithmSpecification"], "ContainerEntrypoint");
        process.args = string_list_at(job["AlgorithmSpecification"], "ContainerArguments");
        process.env = env_from_map(job, "Environment");
        return {process};
    }

    void set_processes(const std::vector<ProcessSpec>& patched, Json& job) const override {
        const ProcessSpec& process = patched.at(0);
        if (job["AlgorithmSpecification"].is_object()) {
            set_or_erase(job.member("AlgorithmSpecification"), "ContainerEntrypoint",
                         process.command);
            set_or_erase(job.member("AlgorithmSpecification"), "ContainerArguments", process.args);
        }
        set_or_erase(job, "Environment", env_to_map(process.env));
    }

    void normalize_patched(const BaseJob& base, Json& job) const override {
        for (const auto& [name, base_value] : base.job["HyperParameters"].members()) {
            if (const Json value = job["HyperParameters"][name];
                unquote_hyperparameter(base_value) && !value.is_null() &&
                !unquote_hyperparameter(value)) {
                job.member("HyperParameters").member(name) = Json(value.text()).dump();
            }
        }
    }

    void finalize(const std::string& name, Json& job) const override {
        check_keys(job, "TrainingJobName " + std::string(sagemaker_copied_keys), "a training job");
        coerce_types(job,
                     "InstanceCount VolumeSizeInGB KeepAlivePeriodInSeconds MaxRuntimeInSeconds "
                     "MaxWaitTimeInSeconds MaxPendingTimeInSeconds MaximumRetryAttempts");
        job.member("TrainingJobName") = name;
        // The Python SDK passes this name as a quoted JSON string.
        if (job["HyperParameters"].has("sagemaker_job_name")) {
            job.ensure("/HyperParameters/sagemaker_job_name") = Json(name).dump();
        }
        std::ignore = env_from_map(job, "HyperParameters");
        for (const ProcessSpec::EnvVar& variable : env_from_map(job, "Environment")) {
            if (!is_identifier(variable.name)) {
                fail("SageMaker does not accept the variable '{}': a name has only letters, digits "
                     "and _",
                     excerpt(variable.name));
            }
        }
        check_string_limits(job["AlgorithmSpecification"], "ContainerEntrypoint", 256);
        check_string_limits(job["AlgorithmSpecification"], "ContainerArguments", 256);
        check_string_limits(job, "Environment", 512);
        check_string_limits(job, "HyperParameters", 2500);
        if (job["Tags"].items().size() > max_user_tags) {
            fail("the job has more than {} tags, which leaves no room for ztune's", max_user_tags);
        }
    }

    [[nodiscard]] std::optional<Duration> time_limit(const Json& job) const override {
        constexpr std::chrono::days default_limit(1);
        return sagemaker::parse_time_limit(job).value_or(default_limit);
    }

    void set_time_limit(std::chrono::seconds limit, Json& job) const override {
        job.ensure("/StoppingCondition/MaxRuntimeInSeconds") = std::int64_t{limit.count()};
    }

    [[nodiscard]] Duration startup_overhead() const override { return std::chrono::minutes(10); }
};

} // namespace

std::unique_ptr<JobSchema> make_sagemaker_schema() {
    return std::make_unique<SageMakerSchema>();
}

} // namespace ztune::cloud
