"""A fake of SageMaker's training jobs and of CloudWatch Logs."""

import re
from pathlib import Path
from typing import Any

from fake_cloud import Bucket, FakeCloud, present
from fake_cloud_http import Refusal, Reply, Request, json_reply
from fake_cloud_jobs import Job, Log, Program

# This region has the lower of the limits on GetLogEvents.
REGION, ACCOUNT = "us-west-2", "123456789012"
ARN = f"arn:aws:sagemaker:{REGION}:{ACCOUNT}:training-job/"
GROUP = "/aws/sagemaker/TrainingJobs"
QUOTA = "ml.g5.xlarge for training job usage"
ENDINGS = {"success": ("Completed", "Completed"), "failure": ("Failed", "Failed"),
           "cancelled": ("Stopped", "Stopped"), "timeout": ("Stopped", "MaxRuntimeExceeded"),
           "preempted": ("Stopped", "MaxWaitTimeExceeded")}
PHASES = {"queued": "Pending", "starting": "Starting", "running": "Training",
          "interrupted": "Interrupted", "finishing": "Uploading"}


def answer(value: Any, status: int = 200) -> Reply:
    return json_reply(value, status, "application/x-amz-json-1.1")


def error(kind: str, message: str, key: str = "message") -> Reply:
    return answer({"__type": kind, key: message}, 400)


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refusal(error("ValidationException", message))


def require_lengths(name: str, texts: list[Any], longest: int) -> None:
    short = all(isinstance(one, str) and len(one) <= longest for one in texts)
    require(short and len(texts) <= 100,
            f"1 validation error detected: Value at '{name}' failed to satisfy constraint: "
            f"at most 100 members, each must have length less than or equal to {longest}")


def statuses(job: Job) -> tuple[str, str]:
    if job.ended:
        return ENDINGS[str(job.ending)]
    return ("Stopping", "Stopping") if job.stopping else ("InProgress", PHASES[job.phase])


def streams(job: Job) -> dict[str, Log]:
    """Returns a job's log streams. A machine gets a new stream each time that it restarts."""
    found: dict[str, Log] = {}
    for log in job.logs:
        epoch = int(log.opened)
        while (name := f"{job.name}/algo-{log.machine + 1}-{epoch}") in found:
            epoch += 1
        found[name] = log
    return {name: log for name, log in found.items() if log.chunks and log.arrived()}


class FakeSageMaker(FakeCloud):
    """A fake SageMaker, in which each instance has one GPU."""

    def __init__(self, folder: Path, speed: float) -> None:
        super().__init__(folder, speed)
        self.limits = {"create": Bucket(4, 1), "streams": Bucket(25, 25), "log": Bucket(10, 10)}
        self.fleet.kill_delay = 120

    def route(self, request: Request) -> Reply:
        calls = {
            "SageMaker.CreateTrainingJob": ("create", self._create),
            "SageMaker.DescribeTrainingJob": ("get", self._describe),
            "SageMaker.ListTrainingJobs": ("list", self._list),
            "SageMaker.StopTrainingJob": ("cancel", self._stop),
            "SageMaker.ListTags": ("tags", self._tags),
            "Logs_20140328.DescribeLogStreams": ("streams", self._streams),
            "Logs_20140328.GetLogEvents": ("log", self._events)}
        target = request.headers.get("x-amz-target", "")
        if (request.method, request.path) != ("POST", "/") or target not in calls:
            request.path += f" {target}"
            return self.unknown(request)
        service = "logs" if target.startswith("Logs") else "sagemaker"
        scope = re.match(rf"AWS4-HMAC-SHA256 Credential=(\w+)/\d{{8}}/{REGION}/{service}/",
                         request.headers.get("authorization", ""))
        credential = self.login.find(scope[1]) if scope else None
        if not credential or credential.session != request.headers.get("x-amz-security-token", ""):
            return error("UnrecognizedClientException",
                         "The security token included in the request is invalid.")
        if self.login.expired(credential):
            self.expired += 1
            return error("ExpiredTokenException",
                         "The security token included in the request is expired")
        operation, call = calls[target]
        self.admit(request, operation, operation, error("ThrottlingException", "Rate exceeded"))
        return call(request.json())

    def parse(self, name: str, body: Any) -> Job:
        require(len(name) <= 63 and re.fullmatch(r"[a-zA-Z0-9](-*[a-zA-Z0-9])*", name),
                "Value at 'trainingJobName' failed to satisfy constraint")
        for member in ("AlgorithmSpecification", "RoleArn", "OutputDataConfig", "ResourceConfig"):
            require(member in body, f"Value null at '{member}' failed to satisfy constraint")
        require(not any(key.startswith("Selected") for key in body["ResourceConfig"]),
                "SelectedInstanceType and SelectedInstanceCount cannot be set.")
        algorithm, words = body["AlgorithmSpecification"], []
        for member in ("ContainerEntrypoint", "ContainerArguments"):
            require(algorithm.get(member) != [], f"'{member}' must have at least 1 member")
            require_lengths(member, algorithm.get(member, []), 256)
            words += algorithm.get(member, [])
        env, hyper = body.get("Environment", {}), body.get("HyperParameters", {})
        require_lengths("Environment", list(env.values()), 512)
        require_lengths("HyperParameters", list(hyper.values()), 2500)
        require("\n" not in "".join([*words, *hyper.values()]),
                "1 validation error detected: Member must satisfy regular expression pattern: .*")
        require(all(re.fullmatch(r"[a-zA-Z_]\w*", key, re.A) for key in env), "Invalid variable")
        tags = {tag["Key"]: tag["Value"] for tag in body.get("Tags", [])}
        require(len(tags) == len(body.get("Tags", [])) <= 50, "Too many tags, or a key twice")
        require(not any(key.startswith("aws:") for key in tags), "The prefix aws: is reserved")
        env = {**env, "TRAINING_JOB_NAME": name,
               **{f"SM_HP_{key.upper().replace('-', '_')}": value for key, value in hyper.items()}}
        count = body["ResourceConfig"].get("InstanceCount", 1)
        return Job(name, name, body, tags, [Program(words, env)] * count, count,
                   body.get("StoppingCondition", {}).get("MaxRuntimeInSeconds", 86400))

    def show(self, job: Job) -> dict[str, Any]:
        shown: dict[str, Any] = {
            "StoppingCondition": {"MaxRuntimeInSeconds": 86400}, **job.request,
            **self._summary(job)}
        shown.pop("Tags", None)
        resources = shown["ResourceConfig"]
        starts = [log.opened for log in job.logs if log.machine == 0]
        steps = sorted([(job.created, "Starting"), *((start, "Training") for start in starts),
                        *((moment, "Starting" if job.in_place else "Interrupted")
                          for moment in job.interruptions)])
        if steps[-1][1] != statuses(job)[1]:
            steps.append((job.ended or steps[-1][0], statuses(job)[1]))
        failed = job.ended and job.ending == "failure"
        output = shown["OutputDataConfig"]["S3OutputPath"].rstrip("/")
        return {**shown, **present(
            ResourceConfig={**resources, **present(
                SelectedInstanceType=resources.get("InstanceType"),
                SelectedInstanceCount=resources.get("InstanceCount"))},
            ModelArtifacts={"S3ModelArtifacts": f"{output}/{job.name}/output/model.tar.gz"},
            SecondaryStatusTransitions=[
                {"Status": status, "StartTime": round(moment, 3)} for moment, status in steps],
            TrainingStartTime=job.started and round(job.started, 3),
            FailureReason=f"AlgorithmError: , exit code: {job.code}" if failed else "")}

    def _summary(self, job: Job) -> dict[str, Any]:
        return present(
            TrainingJobName=job.name, TrainingJobArn=ARN + job.name,
            TrainingJobStatus=statuses(job)[0], SecondaryStatus=statuses(job)[1],
            CreationTime=round(job.created, 3), TrainingEndTime=job.ended and round(job.ended, 3),
            LastModifiedTime=round(job.updated, 3))

    def _job(self, name: str) -> Job:
        require(name in self.fleet.jobs, "Requested resource not found.")
        return self.fleet.jobs[name]

    def _create(self, body: Any) -> Reply:
        job = self.parse(body["TrainingJobName"], body)
        if job.name in self.fleet.jobs:
            return error("ResourceInUse", "Training job names must be unique within an AWS account "
                         "and region, and a training job with this name already exists "
                         f"({ARN}{job.name})", "Message")
        if not self.fleet.has_room(job):
            self.over_quota += 1
            return error(
                "ResourceLimitExceeded", f"The account-level service limit '{QUOTA}' is "
                f"{self.fleet.quota} Instances, with current utilization of {self.fleet.in_use()} "
                f"Instances and a request delta of {job.gpus} Instances. Please use AWS Service "
                "Quotas to request an increase for this quota.", "Message")
        self.fleet.add(job)
        return answer({"TrainingJobArn": ARN + job.name})

    def _describe(self, body: Any) -> Reply:
        return answer(self.show(self._job(body["TrainingJobName"])))

    def _stop(self, body: Any) -> Reply:
        job = self._job(body["TrainingJobName"])
        require(not job.ended and not job.stopping, "The request was rejected because the "
                f"training job is in status {statuses(job)[0]}.")
        self.fleet.cancel(job)
        return Reply(200, headers={"content-type": "application/x-amz-json-1.1"})

    def _tags(self, body: Any) -> Reply:
        job = self._job(body["ResourceArn"].removeprefix(ARN))
        return answer({"Tags": [{"Key": k, "Value": v} for k, v in job.labels.items()]})

    def _list(self, body: Any) -> Reply:
        size = body.get("MaxResults", 10)
        require(1 <= size <= 100, "MaxResults must be from 1 to 100")
        jobs = [job for job in self.listed() if body.get("NameContains", "") in job.name
                and job.created > body.get("CreationTimeAfter", 0)
                and job.updated > body.get("LastModifiedTimeAfter", 0)]
        if body.get("SortOrder") == "Ascending":
            jobs.reverse()
        if token := body.get("NextToken"):
            jobs = jobs[jobs.index(self._job(token)):]
        page = [self._summary(job) for job in jobs[:size]
                if body.get("StatusEquals") in (None, statuses(job)[0])]
        return answer({"TrainingJobSummaries": page,
                       **present(NextToken=jobs[size:] and jobs[size].name)})

    def _streams(self, body: Any) -> Reply:
        if body.get("logGroupName") != GROUP or not any(map(streams, self.fleet.jobs.values())):
            return error("ResourceNotFoundException", "The specified log group does not exist.")
        prefix, size = body.get("logStreamNamePrefix", ""), body.get("limit", 50)
        found = sorted(
            (name, log.opened) for job in self.fleet.jobs.values()
            if f"{job.name}/".startswith(prefix[:len(job.name) + 1])
            for name, log in streams(job).items()
            if name.startswith(prefix) and name >= body.get("nextToken", ""))
        return answer({"logStreams": [{"logStreamName": name, "creationTime": int(opened * 1000)}
                                      for name, opened in found[:size]],
                       **present(nextToken=found[size:] and found[size][0])})

    def _events(self, body: Any) -> Reply:
        job = self.fleet.jobs.get(body["logStreamName"].split("/")[0])
        log = streams(job).get(body["logStreamName"]) if job else None
        if body.get("logGroupName") != GROUP or not log:
            return error("ResourceNotFoundException", "The specified log stream does not exist.")
        events = [
            {"timestamp": chunk.nanoseconds // 10**6, "message": line,
             "ingestionTime": max(chunk.nanoseconds // 10**6, int(chunk.visible * 1000))}
            for chunk in log.arrived() for line in chunk.data.decode(errors="replace").split("\n")
            if line and chunk.nanoseconds // 10**6 >= body.get("startTime", 0)]
        size, token = min(body.get("limit", 10_000), self.page), body.get("nextToken", "f/0/0")
        if not (match := re.fullmatch(r"f/(\d+)/(\d+)", token)):
            return error("InvalidParameterException", "The specified nextToken is invalid.")
        first, blanks = int(match[1]), int(match[2])
        if not body.get("startFromHead"):
            first = max(first, len(events) - size)
        page, room = [], 1 << 20
        if first < len(events) and self.chance.random() < self.empty_share:
            blanks += 1
        else:
            for event in events[first:first + size]:
                room -= len(str(event["message"]).encode()) + 26
                if room < 0:
                    break
                page.append(event)
        return answer({"events": page, "nextForwardToken": f"f/{first + len(page)}/{blanks}",
                       "nextBackwardToken": f"b/{first}"})
