"""A fake of Vertex AI's custom jobs and of Cloud Logging."""

import json
import re
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fake_cloud import FakeCloud, PerMinute, iso, iso_nanoseconds, present
from fake_cloud_http import Refusal, Reply, Request, json_reply
from fake_cloud_jobs import Job, Program
from fake_google_filter import Test, parse_filter

PROJECT, PROJECT_NUMBER, REGION = "dummy-project", "123456789012", "us-central1"
QUOTA = "aiplatform.googleapis.com/custom_model_training_nvidia_l4_gpus"
NO_CAPACITY = f"The following quota metrics exceed quota limits: {QUOTA}"
PARENT = f"projects/{PROJECT_NUMBER}/locations/{REGION}"
ROUTE = re.compile(
    rf"/v1/projects/(?:{PROJECT}|{PROJECT_NUMBER})/locations/{REGION}/customJobs"
    r"(?:/([^/:]+)(:cancel)?)?")
STATUSES = {"INVALID_ARGUMENT": 400, "FAILED_PRECONDITION": 400, "UNAUTHENTICATED": 401,
            "NOT_FOUND": 404, "RESOURCE_EXHAUSTED": 429}
JOB_FIELDS = r"labels\.[\w-]+|display_name|state|create_time"
LOG_FIELDS = (r"resource\.(type|labels\.(job_id|task_name|project_id))"
              r"|timestamp|receiveTimestamp|insertId|logName")


def error(status: str, message: str, reason: str = "") -> Reply:
    details = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason,
                "domain": "googleapis.com"}] if reason else []
    return json_reply({"error": present(
        code=STATUSES[status], message=message, status=status, details=details)}, STATUSES[status])


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refusal(error("INVALID_ARGUMENT", message))


def checked_filter(text: str, fields: str) -> Test:
    require(len(text) <= 20_000, "The filter is longer than 20000 characters.")
    try:
        return parse_filter(text, fields)
    except ValueError as fault:
        raise Refusal(error("INVALID_ARGUMENT", str(fault))) from None


def expanded(entries: list[Any]) -> dict[str, str]:
    require(len(entries) <= 100, "At most 100 environment variables are allowed.")
    env: dict[str, str] = {}
    for entry in entries:
        require(re.fullmatch(r"[A-Za-z_]\w*", entry["name"], re.A), "Invalid variable name.")
        env[entry["name"]] = re.sub(
            r"\$\$\(|\$\((\w+)\)", lambda m: env.get(m[1], m[0]) if m[1] else "$(",
            entry.get("value", ""))
    return env


def tasks(job: Job) -> list[str]:
    return [f"workerpool{i}-{n}" for i, pool in enumerate(job.request["jobSpec"]["workerPoolSpecs"])
            if pool for n in range(int(pool.get("replicaCount", 1)))]


class FakeVertex(FakeCloud):
    def __init__(self, folder: Path, speed: float) -> None:
        super().__init__(folder, speed)
        self.limits = {"write": PerMinute(60), "read": PerMinute(600), "log": PerMinute(60)}
        self.timeout_cancels = False  # whether a job over its limit is cancelled, or fails
        self.error_delay = 0.0  # from a job's end to its error code; the maker says about a minute

    def route(self, request: Request) -> Reply:
        credential = self.login.find(
            request.headers.get("authorization", "").removeprefix("Bearer "))
        if not credential or self.login.expired(credential):
            self.expired += bool(credential)
            return error("UNAUTHENTICATED", "Request had invalid authentication credentials.",
                         "ACCESS_TOKEN_EXPIRED" if credential else "")
        if (request.method, request.path) == ("POST", "/v2/entries:list"):
            self._admit(request, "log", "log")
            return self._log(request.json())
        if not (match := ROUTE.fullmatch(request.path)):
            return self.unknown(request)
        match request.method, match[1], match[2]:
            case "POST", None, _:
                self._admit(request, "create", "write")
                return self._create(request.json())
            case "GET", None, _:
                self._admit(request, "list", "read")
                return self._list(request.query)
            case "GET", key, None:
                self._admit(request, "get", "read")
                return json_reply(self.show(self._job(key)))
            case "POST", key, ":cancel":
                self._admit(request, "cancel", "read")
                if self._job(key).ended:
                    return error("FAILED_PRECONDITION", "The CustomJob has already ended.")
                self.fleet.cancel(self._job(key))
                return json_reply({})
        return self.unknown(request)

    def parse(self, name: str, body: Any) -> Job:
        require(0 < len(name) <= 128, "displayName is required, and has at most 128 characters.")
        labels, spec = body.get("labels", {}), body["jobSpec"]
        for key, value in labels.items():
            require(re.fullmatch(r"[a-z][a-z0-9_-]{0,63}=[a-z0-9_-]{0,64}", f"{key}={value}"),
                    f"Invalid label: {key}")
        programs, gpus = [], 0
        for pool in (pool for pool in spec["workerPoolSpecs"] if pool):
            require("machineSpec" in pool, "A worker pool needs a machineSpec.")
            part = pool.get("containerSpec") or pool["pythonPackageSpec"]
            words = (["python3", "-m", part["pythonModule"]] if "pythonModule" in part
                     else part.get("command", []))
            env = expanded(part.get("env", []))
            if output := spec.get("baseOutputDirectory", {}).get("outputUriPrefix"):
                env |= {"AIP_MODEL_DIR": f"{output}/model/",
                        "AIP_CHECKPOINT_DIR": f"{output}/checkpoints/"}
            replicas = int(pool.get("replicaCount", 1))
            programs += [Program(words + part.get("args", []), env)] * replicas
            gpus += replicas * int(pool["machineSpec"].get("acceleratorCount", 0))
        scheduling = spec.get("scheduling", {})
        limit = float(scheduling.get("timeout", "604800s").removesuffix("s"))
        return Job(name, str(self.chance.randrange(10**18, 2**63)), body, labels, programs, gpus,
                   limit, 0 if scheduling.get("disableRetries") else 3)

    def show(self, job: Job) -> dict[str, Any]:
        return {**job.request, **present(
            name=f"{PARENT}/customJobs/{job.key}", state=self._state(job), error=self._error(job),
            createTime=iso(job.created), startTime=job.started and iso(job.started),
            endTime=job.ended and iso(job.ended), updateTime=iso(job.updated))}

    def _admit(self, request: Request, operation: str, limit: str) -> None:
        self.admit(request, operation, limit, error(
            "RESOURCE_EXHAUSTED", "Quota exceeded for quota metric 'Read requests' and limit 'Read "
            f"requests per minute' for consumer 'project_number:{PROJECT_NUMBER}'.",
            "RATE_LIMIT_EXCEEDED"))

    def _job(self, key: str) -> Job:
        if key not in self.fleet.jobs:
            raise Refusal(error("NOT_FOUND", "The CustomJob does not exist."))
        return self.fleet.jobs[key]

    def _state(self, job: Job) -> str:
        if job.ended:
            cancelled = job.ending == "cancelled" or (
                job.ending == "timeout" and self.timeout_cancels)
            state = "SUCCEEDED" if job.ending == "success" else (
                "CANCELLED" if cancelled else "FAILED")
        elif job.stopping == "cancelled":
            state = "CANCELLING"
        else:
            runs = job.phase in ("running", "finishing") or job.in_place
            state = "RUNNING" if runs else "PENDING"
        return f"JOB_STATE_{state}"

    def _error(self, job: Job) -> dict[str, Any]:
        if not job.ended or job.ending == "success" or (
                time.time() < job.ended + self.error_delay / self.fleet.speed):
            return {}
        replica = f"The replica {tasks(job)[job.failed_machine]}"
        code, message = {
            "failure": (3, f"{replica} exited with a non-zero status of {job.code}. To find out "
                        "more about why your job exited please check the logs."),
            "cancelled": (1, "CANCELED"),
            "timeout": (1, "CANCELED") if self.timeout_cancels else (4, "Job timed out."),
            "preempted": (14, f"{replica} ran on a Spot VM that was preempted: STOCKOUT."),
            "no_capacity": (8, NO_CAPACITY)}[str(job.ending)]
        return {"code": code, "message": message}

    def _create(self, body: Any) -> Reply:
        job = self.parse(body.get("displayName", ""), body)
        if not self.fleet.has_room(job):
            self.over_quota += 1
            if self.chance.random() >= self.late_share:
                return error("RESOURCE_EXHAUSTED", NO_CAPACITY)
            job.stopping = "no_capacity"
        self.fleet.add(job)
        return json_reply(self.show(job))

    def _list(self, query: dict[str, str]) -> Reply:
        test = checked_filter(query.get("filter", ""), JOB_FIELDS)
        before = float(query.get("pageToken") or "inf")
        jobs = [job for job in self.listed() if job.created < before and test({
            "display_name": job.name, "state": self._state(job),
            "create_time": int(job.created * 1e9),
            **{f"labels.{key}": value for key, value in job.labels.items()}})]
        size = min(int(query.get("pageSize", 0)) or 100, 100)
        shown = [self.show(job) for job in jobs[:size]]
        if mask := query.get("readMask"):
            names = [path.split(".")[0].replace("_", "").lower() for path in mask.split(",")]
            shown = [{k: v for k, v in job.items() if k.lower() in names} for job in shown]
        return json_reply(present(
            customJobs=shown, nextPageToken=repr(jobs[size - 1].created) if jobs[size:] else ""))

    def _entries(self, job: Job) -> Iterator[tuple[int, str, str, int, float, str]]:
        """Yields the stamp, id, task, host, arrival time and text of each unordered entry."""
        for i, (moment, text) in enumerate([
                (job.created, "Waiting for job to be provisioned.\n"),
                (job.started, "Job is running.\n"), (job.ended, "Job has ended.\n")]):
            if moment:
                yield int(moment * 1e6) * 1000, f"s{job.key}{i}", "service", 0, moment, text
        names = tasks(job)
        for n, log in enumerate(job.logs):
            for i, chunk in enumerate(log.chunks):
                yield (chunk.nanoseconds, f"w{job.key}{n:03}{i:07}", names[log.machine],
                       1000 + 100 * log.host + log.machine,
                       chunk.visible, chunk.data.decode(errors="replace"))

    def _log(self, body: Any) -> Reply:
        require(body.get("resourceNames") in ([f"projects/{PROJECT}"],
                                              [f"projects/{PROJECT_NUMBER}"]), "Unknown resource.")
        text, order = body.get("filter", ""), body.get("orderBy", "timestamp asc")
        require(order in ("timestamp asc", "timestamp desc"), "Invalid orderBy.")
        require(0 <= body.get("pageSize", 0) <= 1000, "pageSize must be from 0 to 1000.")
        test, backwards = checked_filter(text, LOG_FIELDS), order.endswith("desc")
        query = zlib.crc32(f"{text}{order}".encode())
        asked, place = json.loads(bytes.fromhex(body["pageToken"])) if body.get("pageToken") else (
            query, None)
        require(asked == query, "page_token doesn't match arguments from the request")

        now, found = time.time(), []
        named = [job for job in self.fleet.jobs.values() if job.key in text]
        for job in named or self.fleet.jobs.values():
            for stamp, key, task, host, visible, line in self._entries(job):
                if visible > now or place and not (
                        [stamp, key] < place if backwards else [stamp, key] > place):
                    continue
                labels = {"job_id": job.key, "task_name": task, "project_id": PROJECT}
                received = max(stamp, int(visible * 1e9))
                entry = present(
                    insertId=key, logName=f"projects/{PROJECT}/logs/{task}",
                    labels={"compute.googleapis.com/resource_id": str(host)} if host else {})
                if test({**entry, "timestamp": stamp, "receiveTimestamp": received,
                         "resource.type": "ml_job",
                         **{f"resource.labels.{k}": v for k, v in labels.items()}}):
                    found.append(([stamp, key], received, labels, entry, line))
        found.sort(key=lambda one: one[0], reverse=backwards)

        size = min(body.get("pageSize") or 50, self.page)
        if found and self.chance.random() < self.empty_share:
            size = 0
        entries: list[Any] = []
        for place, received, labels, entry, line in found[:size]:
            plain = zlib.crc32(place[1].encode()) % 2 and line.splitlines()[-1]
            entries.append({
                **entry, "timestamp": iso_nanoseconds(place[0]), "severity": "INFO",
                "receiveTimestamp": iso_nanoseconds(received),
                "resource": {"type": "ml_job", "labels": labels},
                **(present(textPayload=line.removesuffix("\n")) if plain
                   else present(jsonPayload={"message": line, "levelname": "INFO"}))})
        token = json.dumps([query, place]).encode().hex() if found[size:] else ""
        return json_reply(present(entries=entries, nextPageToken=token))
