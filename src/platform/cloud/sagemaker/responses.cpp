// What SageMaker's and CloudWatch's answers mean.
#include "platform/cloud/gpus.hpp"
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

void count_machines(const Json& resources, JobSnapshot& seen) {
    const auto& groups = resources["InstanceGroups"].items();
    seen.ranks = 0;
    for (const Json& group : groups.empty() ? std::vector{resources} : groups) {
        const auto count_of = [&](const char* key) { return group[key].integer().value_or(0); };
        const std::int64_t count = std::clamp<std::int64_t>(
            std::max(count_of("InstanceCount"), count_of("SelectedInstanceCount")), 1,
            max_machines);
        const Json& type =
            group[group.has("SelectedInstanceType") ? "SelectedInstanceType" : "InstanceType"];
        seen.ranks += count;
        seen.gpus += static_cast<int>(count) * aws_gpu_count(type.text());
    }
}

/// Its start comes before its data and image are fetched, which is no part of its program's time.
void read_transitions(const Json& job, Time now, JobSnapshot& seen) {
    for (const Json& step : job["SecondaryStatusTransitions"].items()) {
        const std::string& status = step["Status"].text();
        const auto start = parse_epoch_time(step["StartTime"]);
        seen.interrupted = seen.interrupted || in_word_list(status, "Interrupted Restarting");
        // A retry of the service's own goes back to `Starting`.
        seen.interrupted =
            seen.interrupted || (seen.run_time && in_word_list(status, "Starting Downloading"));
        if (status == "Training" && start) {
            const Time end =
                parse_epoch_time(step["EndTime"]).value_or(seen.finished.value_or(now));
            seen.run_time = seen.run_time.value_or(Duration()) + std::max(end - *start, Duration());
        }
        seen.waiting = step["StatusMessage"].text();
    }
    seen.interrupted =
        seen.interrupted || in_word_list(job["SecondaryStatus"].text(), "Interrupted Restarting");
}

Failure classify_failure(const Json& job, const std::string& words, const JobSnapshot& seen) {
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
    if (matches("\\A(CapacityError|InternalServerError)", words)) {
        return {FailureReason::lost, words};
    }
    const Failure crash = parse_crash(words.empty() ? "the job failed" : words);
    const bool ran = seen.run_time || words.starts_with("AlgorithmError") ||
                     (seen.started && !job.has("SecondaryStatusTransitions"));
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
    JobSnapshot seen;
    count_machines(job["ResourceConfig"], seen);
    seen.created = parse_epoch_time(job["CreationTime"]);
    seen.started = parse_epoch_time(job["TrainingStartTime"]);
    seen.time_limit = parse_time_limit(job);
    if (in_word_list(status, "Completed Failed Stopped Deleting")) {
        seen.phase = Phase::ended;
        seen.finished = parse_epoch_time(
            job[job.has("TrainingEndTime") ? "TrainingEndTime" : "LastModifiedTime"]);
    }
    read_transitions(job, now, seen);
    seen.waiting = credentials.redact(seen.waiting);
    if (seen.phase != Phase::ended) {
        const bool prepares =
            in_word_list(job["SecondaryStatus"].text(),
                         "Pending Starting LaunchingMLInstances PreparingTrainingStack "
                         "Downloading DownloadingTrainingImage");
        seen.phase = seen.run_time || (seen.started && !prepares) ? Phase::running : Phase::queued;
    } else if (status != "Completed") {
        seen.failure = classify_failure(job, credentials.redact(job["FailureReason"].text()), seen);
        if (!seen.run_time && job["SecondaryStatus"].text() == "MaxRuntimeExceeded" &&
            job.has("SecondaryStatusTransitions")) {
            seen.run_time = Duration::zero(); // The download took all of its time.
        }
    }
    return seen;
}

bool exceeds_total_quota(const std::string& words) {
    const auto limit = parse_integer(first_capture(R"(' is (\d+) )", words));
    return limit && *limit < parse_integer(first_capture(R"(delta of (\d+))", words)).value_or(1);
}

std::string unescape_log_message(std::string_view message) {
    std::string text;
    std::size_t copied = 0;
    for (std::size_t at = 0; (at = message.find('#', at)) != std::string_view::npos; ++at) {
        const std::string_view code = message.substr(at, 4);
        const char next = at + 4 < message.size() ? message[at + 4] : ' ';
        // As in `Epoch #015: ...`.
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
    Strings own = streams;
    std::erase_if(own, [&](const std::string& name) { return !name.starts_with(prefix); });
    std::ranges::sort(own, {},
                      [](const std::string& name) { return std::pair(name.size(), name); });
    return own;
}

} // namespace ztune::cloud::sagemaker
