// Parses the responses of SageMaker and CloudWatch Logs.
#include "platform/cloud/sagemaker/sagemaker.hpp"
#include "platform/cloud/status.hpp"

namespace ztune::cloud::sagemaker {
namespace {

std::optional<Time> parse_epoch_time(const Json& json) {
    constexpr double latest = 1e11;
    const double seconds = json.number().value_or(0);
    if (seconds <= 0 || seconds > latest) {
        return std::nullopt;
    }
    return Time(std::chrono::round<Duration>(std::chrono::duration<double>(seconds)));
}

void count_machines(const Json& resources, JobSnapshot& snapshot) {
    const auto& groups = resources["InstanceGroups"].items();
    snapshot.ranks = 0;
    for (const Json& group : groups.empty() ? std::vector{resources} : groups) {
        const auto count_of = [&](const char* key) { return group[key].integer().value_or(0); };
        const std::int64_t count = std::clamp<std::int64_t>(
            std::max(count_of("InstanceCount"), count_of("SelectedInstanceCount")), 1,
            max_machines);
        const Json& type =
            group[group.has("SelectedInstanceType") ? "SelectedInstanceType" : "InstanceType"];
        snapshot.ranks += count;
        snapshot.gpus += static_cast<int>(count) * aws_gpu_count(type.text());
    }
}

/// Finds the run time and any interruptions. A job's start time precedes the download of its data
/// and image, which does not count as run time.
void read_transitions(const Json& job, Time now, JobSnapshot& snapshot) {
    for (const Json& step : job["SecondaryStatusTransitions"].items()) {
        const std::string& status = step["Status"].text();
        const auto start = parse_epoch_time(step["StartTime"]);
        snapshot.interrupted =
            snapshot.interrupted || in_word_list(status, "Interrupted Restarting");
        // When the service retries a job, the job goes back to `Starting`.
        snapshot.interrupted = snapshot.interrupted ||
                               (snapshot.run_time && in_word_list(status, "Starting Downloading"));
        if (status == "Training" && start) {
            const Time end =
                parse_epoch_time(step["EndTime"]).value_or(snapshot.finished.value_or(now));
            snapshot.run_time =
                snapshot.run_time.value_or(Duration()) + std::max(end - *start, Duration());
        }
        snapshot.waiting = step["StatusMessage"].text();
    }
    snapshot.interrupted = snapshot.interrupted ||
                           in_word_list(job["SecondaryStatus"].text(), "Interrupted Restarting");
}

Failure classify_failure(const Json& job, const std::string& message, const JobSnapshot& snapshot) {
    const std::string& secondary = job["SecondaryStatus"].text();
    if (secondary == "MaxRuntimeExceeded") {
        return time_limit_failure("StoppingCondition.MaxRuntimeInSeconds");
    }
    if (secondary == "MaxWaitTimeExceeded") {
        return {FailureReason::lost,
                "the job got too little spot capacity in its MaxWaitTimeInSeconds"};
    }
    if (job["TrainingJobStatus"].text() != "Failed") {
        return external_cancel_failure();
    }
    if (matches("\\A(CapacityError|InternalServerError)", message)) {
        return {FailureReason::lost, message};
    }
    const Failure crash = parse_crash(message.empty() ? "the job failed" : message);
    const bool ran = snapshot.run_time || message.starts_with("AlgorithmError") ||
                     (snapshot.started && !job.has("SecondaryStatusTransitions"));
    return ran || crash.reason == FailureReason::oom
               ? crash
               : Failure{FailureReason::cannot_start, crash.message};
}

} // namespace

std::optional<Duration> parse_time_limit(const Json& job) {
    return parse_duration(job.at("/StoppingCondition/MaxRuntimeInSeconds").text() + "s");
}

JobSnapshot parse_snapshot(const Json& job, const Credentials& credentials, Time now) {
    const std::string& status = job["TrainingJobStatus"].text();
    JobSnapshot snapshot;
    count_machines(job["ResourceConfig"], snapshot);
    snapshot.created = parse_epoch_time(job["CreationTime"]);
    snapshot.started = parse_epoch_time(job["TrainingStartTime"]);
    snapshot.time_limit = parse_time_limit(job);
    if (in_word_list(status, "Completed Failed Stopped Deleting")) {
        snapshot.phase = Phase::ended;
        snapshot.finished = parse_epoch_time(
            job[job.has("TrainingEndTime") ? "TrainingEndTime" : "LastModifiedTime"]);
    }
    read_transitions(job, now, snapshot);
    snapshot.waiting = credentials.redact(snapshot.waiting);
    if (snapshot.phase != Phase::ended) {
        const bool is_preparing =
            in_word_list(job["SecondaryStatus"].text(),
                         "Pending Starting LaunchingMLInstances PreparingTrainingStack "
                         "Downloading DownloadingTrainingImage");
        snapshot.phase = snapshot.run_time || (snapshot.started && !is_preparing) ? Phase::running
                                                                                  : Phase::queued;
    } else if (status != "Completed") {
        snapshot.failure =
            classify_failure(job, credentials.redact(job["FailureReason"].text()), snapshot);
        if (!snapshot.run_time && job["SecondaryStatus"].text() == "MaxRuntimeExceeded" &&
            job.has("SecondaryStatusTransitions")) {
            snapshot.run_time = Duration::zero(); // The download used up the time limit.
        }
    }
    return snapshot;
}

bool exceeds_total_quota(const std::string& message) {
    const auto limit = parse_integer(first_capture(R"(' is (\d+) )", message));
    return limit && *limit < parse_integer(first_capture(R"(delta of (\d+))", message)).value_or(1);
}

std::string unescape_log_message(std::string_view message) {
    std::string text;
    std::size_t copied = 0;
    for (std::size_t at = 0; (at = message.find('#', at)) != std::string_view::npos; ++at) {
        const std::string_view code = message.substr(at, 4);
        const char next = at + 4 < message.size() ? message[at + 4] : ' ';
        // The program may have printed a number, as in `Epoch #015: ...`.
        const bool is_a_count =
            at > 1 && message[at - 1] == ' ' && is_letter(message[at - 2]) && is_any(next, " :,/");
        if (code == "#033" ? next == '[' : !is_a_count && in_word_list(code, "#010 #011 #015")) {
            text += message.substr(copied, at - copied);
            text += static_cast<char>(((code[2] - '0') * 8) + (code[3] - '0'));
            copied = at + code.size();
        }
    }
    return text.append(message.substr(copied));
}

Strings streams_for_rank(const Strings& streams, const std::string& job, std::int64_t rank) {
    const std::string prefix = fmt::format("{}/algo-{}-", job, rank + 1);
    Strings matching = streams;
    std::erase_if(matching, [&](const std::string& name) { return !name.starts_with(prefix); });
    std::ranges::sort(matching, {},
                      [](const std::string& name) { return std::pair(name.size(), name); });
    return matching;
}

} // namespace ztune::cloud::sagemaker
