"""A fake of Azure ML's command jobs, with its run history, blobs and sign-in."""

import re
import time
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

from fake_cloud import Bucket, FakeCloud, iso, present
from fake_cloud_http import Refusal, Reply, Request, json_reply
from fake_cloud_jobs import Job, Program
from fake_cloud_login import secret

SUBSCRIPTION, GROUP, WORKSPACE = "00000000-0000-0000-0000-000000000001", "dummy-group", "dummy-ws"
TENANT, CLIENT = "00000000-0000-0000-0000-000000000002", "00000000-0000-0000-0000-000000000003"
KIND = "Microsoft.MachineLearningServices/workspaces"
W = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{GROUP}/providers/{KIND}/{WORKSPACE}"
QUOTA = "Standard NCASv3_T4 family vCPU quota"
MUTABLE = ("description", "tags", "displayName", "properties", "isArchived")
QUEUE_SETTINGS_SINCE = "2024-04-01"
SYSTEM_LOG = "system_logs/lifecycler/lifecycler.log"
STATUSES = {"no_capacity": "Failed",
            "queued": "Queued", "starting": "Preparing", "running": "Running",
            "interrupted": "Queued", "finishing": "Finalizing", "success": "Completed",
            "failure": "Failed", "cancelled": "Canceled", "timeout": "Canceled",
            "preempted": "Failed"}


def error(status: int, code: str, message: str, inner: str = "") -> Reply:
    more = [{"type": "InnerError", "info": {"value": {
        "code": "BadArgument", "innerError": {"code": inner}}}}] if inner else []
    return json_reply({"error": present(code=code, message=message, additionalInfo=more)}, status)


def blob_error(status: int, code: str) -> Reply:
    text = f'<?xml version="1.0" encoding="utf-8"?><Error><Code>{code}</Code></Error>'
    return Reply(status, text.encode(),
                 {"content-type": "application/xml", "x-ms-error-code": code})


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refusal(error(400, "UserError", message))


def seconds(duration: str) -> float:
    match = re.fullmatch(r"P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?", duration)
    require(match, f"Invalid duration: {duration}")
    assert match
    return sum(float(n or 0) * unit for n, unit in zip(match.groups(), (86400, 3600, 60, 1)))


def status(job: Job) -> str:
    if job.ended:
        return STATUSES[str(job.ending)]
    if job.in_place and job.phase == "interrupted":
        return "Running"
    return "CancelRequested" if job.stopping in ("cancelled", "timeout") else STATUSES[job.phase]


def files(job: Job) -> dict[str, bytes]:
    """Returns a job's log files. An upload may end mid-line, and each retry has a new folder."""
    found = {SYSTEM_LOG: b"lifecycler: value: 123456\n"} if job.started else {}
    for number, log in enumerate(job.logs):
        rank = f"_process_{log.machine}" if len(job.programs) > 1 else ""
        attempt, arrived = number // len(job.programs), log.arrived()
        folder = f"user_logs/retry_{attempt:03}" if attempt else "user_logs"
        if arrived or job.ended and not log.chunks:
            cut = b"".join(chunk.data[:-2] for chunk in log.chunks[len(arrived):][:1])
            found[f"{folder}/std_log{rank}.txt"] = b"".join(chunk.data for chunk in arrived) + cut
    return found


class FakeAzureMl(FakeCloud):
    """A fake Azure ML. Each machine has one GPU, and the quota is the cluster's size."""

    def __init__(self, folder: Path, speed: float) -> None:
        super().__init__(folder, speed)
        self.limits = {"read": Bucket(250, 25), "write": Bucket(200, 10)}
        self.url_lifetime = 600.0
        self.versions: dict[str, list[str]] = {}  # of environments and data assets, oldest first
        self.client_secret = secret("client~+&")
        self.other_secrets.append(self.client_secret)
        self._signed: dict[str, tuple[str, float]] = {}

    def route(self, request: Request) -> Reply:
        method, path = request.method, request.path
        if (method, path) == ("POST", f"/{TENANT}/oauth2/v2.0/token"):
            return self._sign_in(request)
        blob = re.fullmatch(r"/azureml/ExperimentRun/dcid\.([^/]+)/(.+)", path)
        if blob or path == "/discovery":
            if "authorization" in request.headers:
                self.complaints.append(f"a token was sent to {path}")
                return blob_error(403, "AuthenticationFailed")
            return self._blob(request, *blob.groups()) if blob else json_reply(
                {"api": self.url, "history": self.url})
        credential = self.login.find(
            request.headers.get("authorization", "").removeprefix("Bearer "))
        if not credential:
            return error(401, "InvalidAuthenticationToken", "The access token is invalid.")
        if self.login.expired(credential):
            self.expired += 1
            return error(401, "ExpiredAuthenticationToken", "The access token has expired.")
        match = re.fullmatch(rf"/history/v1\.0{W}/runs/([^/]+)/details", path)
        if match and method == "GET":
            self._admit(request, "details", "")
            return self._details(self._job(match[1]))
        if not path.startswith(W):
            return self.unknown(request)
        if "api-version" not in request.query:
            return error(400, "MissingApiVersionParameter", "The api-version is required.")
        match method, path.removeprefix(W).split("/")[1:]:
            case "GET", []:
                self._admit(request, "workspace", "read")
                return json_reply({
                    "id": W, "name": WORKSPACE, "type": KIND, "location": "eastus", "properties": {
                        "discoveryUrl": f"{self.url}/discovery", "provisioningState": "Succeeded"}})
            case "GET", ["computes", name]:
                self._admit(request, "compute", "read")
                return json_reply({
                    "id": f"{W}/computes/{name}", "name": name, "type": f"{KIND}/computes",
                    "properties": {"computeType": "AmlCompute", "properties": {
                        "vmSize": "STANDARD_NC4AS_T4_V3",
                        "vmPriority": "LowPriority" if name == "spot" else "Dedicated"}}})
            case "GET", ["environments" | "data" as kind, name, "versions"]:
                self._admit(request, "versions", "read")
                return self._versions(kind, name, request.query)
            case "GET", ["jobs"]:
                self._admit(request, "list", "read")
                return self._list(request.query)
            case "GET", ["jobs", name]:
                self._admit(request, "get", "read")
                shown = self.show(self._job(name))
                if request.query["api-version"] < QUEUE_SETTINGS_SINCE:
                    del shown["properties"]["queueSettings"]
                return json_reply(shown)
            case "PUT", ["jobs", name]:
                self._admit(request, "create", "write")
                require(request.query["api-version"] >= QUEUE_SETTINGS_SINCE
                        or "queueSettings" not in request.json()["properties"],
                        "Could not find member 'queueSettings'.")
                return self._put(name, request.json())
            case "POST", ["jobs", name, "cancel"]:
                self._admit(request, "cancel", "write")
                require(not self._job(name).ended, "The job is in a terminal state.")
                self.fleet.cancel(self._job(name))
                return Reply(202, headers={
                    "location": f"{self.url}{W}/jobs/{name}?{urlencode(request.query)}"})
        return self.unknown(request)

    def parse(self, name: str, body: Any) -> Job:
        require(re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_-]{0,254}", name), "Invalid job name.")
        job = body["properties"]
        require(job.get("jobType") == "Command" and job.get("command") and job.get("environmentId"),
                "jobType, command and environmentId are required.")
        for key in ("environmentId", "computeId", "codeId"):
            require((job.get(key) or W).startswith(("/subscriptions/", "azureml://registries/")),
                    f"{key} is not a valid resource id.")
        require("/labels/" not in str([job["environmentId"], job.get("inputs")]),
                "A label is not supported here.")

        def substitute(match: re.Match[str]) -> str:
            item = (job.get(match[1]) or {}).get(match[2])
            require(item, f"The command refers to {match[1]}.{match[2]}, which does not exist.")
            assert item
            return str(item.get("value", f"/mnt/azureml/{match[1]}/{match[2]}"))

        command = re.sub(r"\$\{\{\s*(inputs|outputs)\.(\w+)\s*\}\}", substitute, job["command"])
        count = (job.get("resources") or {}).get("instanceCount", 1)
        env = {**(job.get("environmentVariables") or {}), "AZUREML_RUN_ID": name}
        limit = (job.get("limits") or {}).get("timeout")
        return Job(name, name, body, job.get("tags") or {},
                   [Program(["sh", "-c", command], env)] * count, count, limit and seconds(limit))

    def show(self, job: Job) -> dict[str, Any]:
        given = job.request["properties"]
        times = {key: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(moment)) for key, moment in
                 (("StartTimeUtc", job.started), ("EndTimeUtc", job.ended)) if moment}
        artifacts = f"azureml://datastores/workspaceartifactstore/ExperimentRun/dcid.{job.name}"
        return {
            "id": f"{W}/jobs/{job.name}", "name": job.name, "type": f"{KIND}/jobs",
            "systemData": {"createdAt": iso(job.created).replace("Z", "+00:00"),
                           "createdBy": "Dummy User", "createdByType": "User"},
            "properties": {
                "description": None, "displayName": job.name, "experimentName": "Default",
                "isArchived": False, "identity": None, "distribution": None, "limits": None,
                "queueSettings": {"jobTier": "Null"},
                **given, "status": status(job), "parameters": {}, "tags": job.labels,
                "properties": {
                    **(given.get("properties") or {}), "_azureml.ComputeTargetType": "amlctrain",
                    "ContentSnapshotId": f"snapshot-of-{job.name}",
                    "ProcessInfoFile": "azureml-logs/process_info.json",
                    "ProcessStatusFile": "azureml-logs/process_status.json", **times},
                "outputs": {"default": {"jobOutputType": "uri_folder", "mode": "ReadWriteMount",
                                        "uri": artifacts}, **(given.get("outputs") or {})},
                "services": {**(given.get("services") or {}), **{
                    kind: {"jobServiceType": kind, "endpoint": f"{self.url}/{kind}/{job.name}"}
                    for kind in ("Studio", "Tracking")}}}}

    def _admit(self, request: Request, operation: str, limit: str) -> None:
        refusal = error(429, "TooManyRequests", "The number of requests exceeded the limit.")
        refusal.headers["retry-after"] = "1"
        self.admit(request, operation, limit, refusal)

    def _job(self, name: str) -> Job:
        if name not in self.fleet.jobs:
            raise Refusal(error(404, "UserError", f"Job {name} not found.", "JobNotFound"))
        return self.fleet.jobs[name]

    def _sign_in(self, request: Request) -> Reply:
        self._admit(request, "token", "")
        if dict(parse_qsl(request.body.decode())) != {
                "grant_type": "client_credentials", "client_id": CLIENT,
                "client_secret": self.client_secret,
                "scope": "https://management.azure.com/.default"}:
            return json_reply({"error": "invalid_client", "error_description":
                               "AADSTS7000215: Invalid client secret provided."}, 401)
        new = self.login.issue()
        return json_reply({"token_type": "Bearer", "access_token": new.name,
                           "expires_in": int(new.expires - time.time())})

    def _put(self, name: str, body: Any) -> Reply:
        job = self.parse(name, body)
        if old := self.fleet.jobs.get(name):
            before, after = ({k: v for k, v in one.request["properties"].items()
                              if k not in MUTABLE} for one in (old, job))
            # Even the same body can be taken for a change.
            if before != after or self.chance.random() < 0.5:
                return error(400, "UserError", "A job with this name already exists. If you are "
                             "trying to create a new job, use a different name.",
                             "JobPropertyImmutable")
            old.request, old.labels = body, job.labels
            return json_reply(self.show(old))
        self.over_quota += not self.fleet.has_room(job)
        if not self.fleet.has_room(job) and self.chance.random() < self.late_share:
            job.stopping = "no_capacity"
        elif job.gpus > self.fleet.quota:
            return error(400, "UserError", self._no_quota(job), "JobNodeCountExceedsCoreQuota")
        self.fleet.add(job)
        return json_reply(self.show(job), 201)

    def _no_quota(self, job: Job) -> str:
        return (f"The specified subscription has a {QUOTA} of {self.fleet.quota * 4} and cannot "
                f"accommodate {job.gpus} requested managed compute nodes, which map to "
                f"{job.gpus * 4} vCPUs.")

    def _list(self, query: dict[str, str]) -> Reply:
        before = float(query.get("$skip", "inf"))
        jobs = [job for job in self.listed()
                if job.created < before and ("tag" not in query or query["tag"] in job.labels)]
        link = jobs[50:] and f"{self.url}{W}/jobs?" + urlencode(
            {**query, "$skip": repr(jobs[49].created)}, safe="$")
        return json_reply({"value": [self.show(job) for job in jobs[:50]],
                           **present(nextLink=link)})

    def _versions(self, kind: str, name: str, query: dict[str, str]) -> Reply:
        if name not in self.versions:
            return error(404, "UserError", f"No asset exists for name: {name}.", "NotFoundError")
        order = -1 if query.get("$orderBy") == "createdtime desc" else 1
        properties = {"dataType": "uri_folder", "dataUri": "azureml://d"} if kind == "data" else {}
        return json_reply({"value": [
            {"id": f"{W}/{kind}/{name}/versions/{version}", "name": version,
             "properties": properties}
            for version in self.versions[name][::order][:int(query.get("$top", 100))]]})

    def _details(self, job: Job) -> Reply:
        faults = {
            "failure": ("UserError", "Execution failed. User process 'sh' exited with status code "
                        f"{job.code}. Please check log file 'user_logs/std_log.txt' for details."),
            "no_capacity": ("UserError", self._no_quota(job)),
            "preempted": ("ServiceError", "The job's low priority node was preempted.")}
        fault = faults.get(str(job.ending)) if job.ended else None
        warnings = [{"message": "The run was canceled, as it exceeded its maximum run duration."}]
        return json_reply({"logFiles": {path: self._sign(job, path) for path in files(job)},
                           **present(
            runId=job.name, status=status(job), startTimeUtc=job.started and iso(job.started),
            endTimeUtc=job.ended and iso(job.ended),
            error=fault and {"error": {"code": fault[0], "message": fault[1]}},
            warnings=warnings if job.ending == "timeout" else [])})

    def _sign(self, job: Job, file: str) -> str:
        path, signature = f"/azureml/ExperimentRun/dcid.{job.name}/{file}", secret("sig+/") + "="
        expires = time.time() + self.url_lifetime / self.fleet.speed
        self._signed[signature] = path, expires
        self.other_secrets.append(signature)
        return (f"{self.url}{path}?sv=2019-07-07&sr=b&sig={quote(signature, safe='')}"
                f"&se={quote(iso(int(expires)))}&sp=r")

    def _blob(self, request: Request, name: str, file: str) -> Reply:
        self._admit(request, "log", "")
        path, expires = self._signed.get(request.query.get("sig", ""), ("", 0))
        if path != request.path or time.time() > expires:
            return blob_error(403, "AuthenticationFailed")
        data = files(self.fleet.jobs[name])[file]
        headers = {"content-type": "text/plain", "accept-ranges": "bytes"}
        wanted = request.headers.get("x-ms-range") or request.headers.get("range") or ""
        if not (match := re.fullmatch(r"bytes=(\d+)-(\d*)", wanted)):
            return Reply(200, data, headers)
        first, last = int(match[1]), min(int(match[2] or len(data)), len(data) - 1)
        if first >= len(data):
            refusal = blob_error(416, "InvalidRange")
            refusal.headers["content-range"] = f"bytes */{len(data)}"
            return refusal
        return Reply(206, data[first:last + 1],
                     {**headers, "content-range": f"bytes {first}-{last}/{len(data)}"})
